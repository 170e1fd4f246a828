"""One stop, from its first report to its resume: whether it is real, and when it ends."""

from __future__ import annotations

from claude_wrap.policy import model as m
from claude_wrap.policy import timing
from claude_wrap.policy.step import Step

BARS_FOLLOW_WITHIN = 2.0  # the status line runs about 0.3 s after a response
OUR_OWN = ("soft", "brake", "shutdown")


class Wait:
    def __init__(self, stop: m.Stop | None = None, since: float = 0, witnessed: bool = False) -> None:
        self.stop = stop or m.Stop("transient")
        self.since = since
        self.witnessed = witnessed  # a hook reported it, or we caused it
        self.guarded = self.stop.kind in ("checkpoint", "soft")
        self.tried_at = 0.0  # when we sent the resume that ended in this stop
        self.bars: dict[str, m.Bar] = {}
        self.blocking: dict[str, m.Bar] = {}
        self.panel_tried = False
        self.accepted = self.announced = False
        self.due: float | None = None
        self.held, self.held_since = "", 0.0
        self.told: list[str] = []
        self.failures, self.not_before = 0, 0.0
        self.closes = self.escapes = 0
        self.own_wait_ended = False

    @property
    def confirmed_window(self) -> str | None:
        """The window that is certainly spent, which alone may power the machine off."""
        stop = self.stop
        if not self.accepted or stop.kind not in m.WINDOWS:
            return None
        return stop.kind if stop.kind in self.blocking or (self.witnessed and stop.named) else None

    def take_bars(self, step: Step, bars: dict[str, m.Bar]) -> None:
        """A window vanishes from the status line at its reset, so what was seen is kept."""
        if self.stop.kind in (*OUR_OWN, "needs_user"):
            return
        self.bars |= bars
        if self.stop.kind == "transient":
            # A limit takes precedence, unless something is paying for work past it.
            bars = {window: bar for window, bar in bars.items() if (bar.resets_at or 0) > step.now}
            if step.run.low_priority or step.run.allowance == "credits":
                return
        for window, bar in timing.blocking_bars(self.stop, bars).items():
            if bar.exact or window not in self.blocking:
                self.blocking[window] = bar
        if self.blocking and (self.stop.kind == "transient" or not self.stop.named):
            window = max(self.blocking, key=lambda each: self.blocking[each].resets_at or 0)
            self.stop = self.stop._replace(kind=window, named=False)
        self.stop = timing.sharpened(self.stop, bars)

    def wants_panel(self, step: Step) -> bool:
        if self.panel_tried or self.tried_at or step.run.surface != "terminal":
            return False
        if self.stop.kind not in (*m.LIMITS, "checkpoint"):
            return False
        refused = self.witnessed and self.stop.kind != "checkpoint"
        timed = self.stop.resets_at is not None
        return step.config.resume.confirm == "always" or not (self.bars or (refused and timed))

    def awaits_bars(self, step: Step) -> bool:
        settling = 0 <= step.now - self.since < BARS_FOLLOW_WITHIN
        has_status_line = step.run.hooks and step.run.surface != "print"
        return settling and has_status_line and self.stop.kind not in OUR_OWN and not self.blocking

    def doubt(self, step: Step) -> str:
        """Why this is no stop after all, or ""."""
        stop = self.stop
        if self.blocking:
            return ""
        if stop.kind == "checkpoint":
            return "no usage bar is near its limit"
        if self.witnessed or self.tried_at:
            return ""
        if not step.run.turn:
            return "it is from an earlier run, and no usage bar is spent"
        # Once the named time has begun, low bars may only mean that the window has reset.
        still_ahead = stop.resets_at is None or stop.resets_at > step.now
        if stop.kind in m.WINDOWS and stop.named and still_ahead and len(self.bars) == len(m.WINDOWS):
            return "both usage bars are below 100%"
        return ""

    def schedule(self, step: Step, retries: int) -> None:
        settings = step.config.resume
        if self.stop.kind == "needs_user":
            return
        if self.stop.kind == "transient":
            self.due = self.since + timing.backoff(settings.error_wait_seconds, retries)
        elif reset := timing.reset_time(self.stop, self.blocking, self.tried_at):
            self.due = reset + settings.margin_seconds
        elif self.tried_at:
            self.due = self.since + timing.backoff(timing.FIRST_RETRY, max(0, retries - 1))
        if self.due and (hard := step.brake("hard")):
            self.due = max(self.due, hard.reading.resets_at + settings.margin_seconds)
