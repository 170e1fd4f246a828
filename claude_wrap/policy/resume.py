"""Resuming after a stop: every transition from noticing it to seeing the resume served."""

from __future__ import annotations

from claude_wrap.policy import model as m
from claude_wrap.policy import timing
from claude_wrap.policy.low_priority import LowPriority
from claude_wrap.policy.run import SETTLE
from claude_wrap.policy.step import BUSY, TYPING, Step
from claude_wrap.policy.wait import BARS_FOLLOW_WITHIN, OUR_OWN, Wait

DISPROVED_FOR = 3 * 3600
MOST_TRIES = 3
DIALOG_WAITS = 5.0
ESCAPE = "Esc on Claude's own wait"
AGENTS_CUT_OFF = "Subagents were cut off by the limit, so start again any whose work is missing."
APPROVES_NOTHING = "This message is automatic and approves nothing. If the job is finished, stop."


class Resume:
    def __init__(self) -> None:
        self.wait: Wait | None = None
        self.sent: Wait | None = None  # resumed, and not yet served
        self.owed: m.Stop | None = None  # to be waited for once the running turn ends
        self.retries = self.unattended = self.tasks_left = 0
        self.alone = False  # the work goes on because of us, and the user has not been back
        self.woke = False  # we resumed without typing, which leaves Claude's own wait armed
        self.cancelled = False
        self.examined_turn = self.cancel_seen_turn = self.dialog_told_turn = self.ended_well_turn = -1
        self.escaped_at = self.told_due = 0.0
        self.low_priority = LowPriority()
        self.disproved: dict[str, float] = {}

    # Events

    def on(self, step: Step, event: m.Event) -> None:
        run = step.run
        match event:
            case m.Key():
                self.unattended, self.alone = 0, False
                on_own_wait = run.screen.own_wait == "armed" and run.screen.view == "empty"
                self.escaped_at = step.now if event.escape and on_own_wait else 0.0
            case m.Hotkey() if self.wait:
                self._set_cancelled(step, not self.cancelled, "F4")
            case m.TurnStarted():
                self._turn_started(step, event.by)
            case m.Served():
                self._served(step)
            case m.TurnEnded():
                self._turn_ended(step, event)
            case m.Refused() if not run.side_turn:
                self._refused(step, event.stop)
            case m.Notice(kind="own_wait_cancelled"):
                self._set_cancelled(step, True, ESCAPE)
            case m.Notice(kind="dialog"):
                self._dialog_waits(step)
            case m.Status() | m.Usage(source="refusal" | "stream") if self.wait:
                self.wait.take_bars(step, event.bars)
            case m.Done() if run.errand and self.wait:
                self._errand_done(step, self.wait, run.errand.purpose, event)
            case m.Tick():
                self._tick(step)

    def forget(self, step: Step, why: str) -> None:
        if self.wait and self.wait.announced:
            step.log("countdown ended", why)
        self.wait = self.owed = self.sent = None

    def stopped_by_us(self, step: Step, stop: m.Stop) -> None:
        """The brake or a shutdown ends the turn. The work goes on at the reset."""
        earlier = self.owed or stop
        self.owed = stop._replace(agents=stop.agents or earlier.agents)
        if not step.run.in_turn and not (self.wait and self.wait.stop.kind == stop.kind):
            self._begin(step, stop, witnessed=True)

    def _turn_started(self, step: Step, by: str) -> None:
        if step.run.side_turn:
            return
        wait, self.wait, self.sent = self.wait, None, None
        if by == "resume" and wait:
            self.sent, self.owed, self.alone = wait, None, True
            self.retries, self.woke = self.retries + 1, step.run.surface == "hooks"
            step.run.waited += step.now - wait.since
            step.log("resume", f"sent the resume text after the {m.NAMES[wait.stop.kind]}")
            return
        if wait and wait.announced:
            step.log("countdown ended", f"a turn was started by {by.replace('_', ' ')}")
        if by == "user":
            self.owed, self.retries = None, 0
            self.cancelled = self.alone = self.woke = False
            if step.run.surface == "hooks":  # where a prompt is all that shows of the user's keys
                self.unattended = 0
        elif by == "low_priority":
            self.owed, self.alone = None, True

    def _served(self, step: Step) -> None:
        self.retries = 0
        if self.sent:
            self.unattended += 1
            step.tell("resumed", f"Work goes on after the {m.NAMES[self.sent.stop.kind]}")
            self.sent = None

    def _turn_ended(self, step: Step, event: m.TurnEnded) -> None:
        run = step.run
        if run.side_turn:
            return
        self.ended_well_turn = run.turn
        if self.owed:
            self._begin(step, self.owed, witnessed=True).guarded = True
        elif event.checkpoint:
            self._begin(step, m.Stop("checkpoint"), witnessed=True)
        else:
            self.wait = None
        self.tasks_left = event.background_tasks

    def _refused(self, step: Step, stop: m.Stop) -> None:
        if not stop.agents:
            self._begin(step, stop, witnessed=True)
        elif stop.kind in m.LIMITS:  # a subagent's other errors are the main thread's to handle
            self.owed = stop
            if self.wait:
                self.wait.stop = self.wait.stop._replace(agents=True)
            elif not step.run.in_turn:
                self._begin(step, stop, witnessed=True)

    def _begin(self, step: Step, stop: m.Stop, witnessed: bool) -> Wait:
        run, earlier = step.run, self.wait or self.sent
        wait = Wait(stop, step.now, witnessed)
        if self.sent and stop.kind in m.LIMITS and self.sent.stop.kind in m.LIMITS:
            if stop.text == self.sent.stop.text and not stop.exact:  # not the same time tomorrow
                wait.stop = stop._replace(resets_at=self.sent.stop.resets_at)
            elif (stop.resets_at or 0) > step.now + timing.LONGEST_RETRY:  # a whole new window is spent
                self._served(step)
        if self.sent:
            wait.tried_at, wait.announced, wait.told = run.turn_started, True, self.sent.told
        elif self.wait and self.wait.stop.kind == stop.kind:  # a second witness of the same stop
            wait.tried_at, wait.announced, wait.told = self.wait.tried_at, self.wait.announced, self.wait.told
        for cause in (self.owed, earlier.stop if earlier else None):
            if cause:
                wait.stop = wait.stop._replace(agents=wait.stop.agents or cause.agents)
                wait.guarded |= cause.kind in ("soft", "checkpoint")
        if run.bars_at >= max(run.turn_started, step.now - BARS_FOLLOW_WITHIN - SETTLE):
            # These may predate the refusal: they can confirm a stop, but not disprove it.
            settled = not witnessed and run.bars_at >= run.screen_since
            wait.take_bars(step, run.bars if settled else timing.blocking_bars(stop, run.bars))
        elif run.surface != "terminal":  # with no panel to ask, other runs' readings must do
            wait.take_bars(step, timing.blocking_bars(stop, step.shared_bars()))
        self.wait, self.sent, self.examined_turn = wait, None, run.turn
        return wait

    def _errand_done(self, step: Step, wait: Wait, purpose: str, done: m.Done) -> None:
        if done.outcome == "deferred":
            if purpose == "low_priority":
                self.low_priority.spent_until = 0.0
        elif purpose == "usage":
            wait.panel_tried = True
            wait.take_bars(step, done.bars or {})
            bars = ", ".join(f"{m.NAMES[name]} {bar.percent:g}%" for name, bar in (done.bars or {}).items())
            step.log("confirm", f"/usage shows {bars or 'no fresh bars'}")
        elif purpose == "resume" and done.outcome == "failed":
            wait.not_before = step.now + timing.backoff(timing.FIRST_RETRY, wait.failures)
            wait.failures += 1
            step.log("not sent", "the resume text did not arrive in the prompt box")

    # The clock

    def _tick(self, step: Step) -> None:
        run = step.run
        self._examine_screen(step)
        self._after_good_turn(step)
        if run.screen.view == "dialog" and step.now - run.screen_since > DIALOG_WAITS:
            self._dialog_waits(step)
        if run.low_priority or run.screen.low_priority == "turned_off":
            self.low_priority.spend(step, self.wait)
        wait = self.wait
        if not wait:
            return
        if wait.since > step.now:  # the clock was set back
            wait.since, wait.not_before, wait.tried_at = step.now, 0.0, min(wait.tried_at, step.now)
        self._follow_user(step, wait)
        if self.cancelled and wait.accepted:
            self._end_own_wait(step, wait)
        elif self.wait and (wait.accepted or self._confirm(step, wait)):
            self._count_down(step, wait)

    def _examine_screen(self, step: Step) -> None:
        run, stop = step.run, step.run.screen.stop
        if not stop or self.examined_turn == run.turn or run.screen.view not in (*m.IDLE_BOX, "menu"):
            return
        if step.now - max(run.turn_started, run.screen_since) < SETTLE:
            return
        self.examined_turn = run.turn
        error = stop.kind in ("transient", "needs_user")
        quoted = error and (not run.turn or (run.hooks and self.ended_well_turn == run.turn))
        if not (quoted or run.side_turn or self.wait or self.disproved.get(stop.text, 0) > step.now):
            self._begin(step, stop, witnessed=False)

    def _after_good_turn(self, step: Step) -> None:
        """Once the bars have caught up with a turn that ended normally: was the job done?"""
        run = step.run
        bars_to_come = run.surface != "print" and step.now - run.turn_ended < BARS_FOLLOW_WITHIN
        if self.ended_well_turn != run.turn or bars_to_come or self.wait:
            return
        unexamined = run.screen.stop and self.examined_turn != run.turn and run.screen.view in m.IDLE_BOX
        if unexamined or run.busy:  # a Stop hook of the user's can keep the turn going
            return
        self.examined_turn, self.ended_well_turn = run.turn, -1
        wraps_up = run.allowance == "wrap_up" or (run.spent(step.now) and not run.began_spent)
        if wraps_up and run.allowance != "credits" and not run.low_priority:
            self._begin(step, m.Stop("checkpoint"), witnessed=True).take_bars(step, run.bars)
            run.allowance = ""
            return
        if self.tasks_left:
            return
        run.finished_turn = run.turn
        if self.alone:
            self.alone = False
            step.tell("finished", "Claude has finished the resumed job")

    def _dialog_waits(self, step: Step) -> None:
        if self.alone and not self.wait and self.dialog_told_turn != step.run.turn:
            self.dialog_told_turn = step.run.turn
            step.tell("dialog", "Claude is waiting for your answer to a dialog")

    def _follow_user(self, step: Step, wait: Wait) -> None:
        run, screen = step.run, step.run.screen
        if wait.since <= step.ledger.dismissed.at <= step.now and "dismissed" not in wait.told:
            wait.told.append("dismissed")
            self._set_cancelled(step, True, "claude-wrapctl dismiss")
        if screen.view not in m.IDLE_BOX:
            return
        moved_on = screen.replied and not screen.stop and not wait.witnessed and not run.hooks
        moved_on |= run.crowded and not screen.stop and wait.stop.kind not in OUR_OWN
        if screen.cleared or (moved_on and step.now - run.screen_since > SETTLE):
            self.forget(step, "the conversation has moved on")
            self.examined_turn = -1
            return
        escaped = not screen.own_wait and step.now - self.escaped_at < 3
        if (screen.own_wait == "cancelled" or escaped) and self.cancel_seen_turn != run.turn:
            self.cancel_seen_turn = run.turn
            self._set_cancelled(step, True, ESCAPE)
        if screen.own_wait == "armed" and wait.own_wait_ended:
            self.cancel_seen_turn, self.escaped_at = -1, 0.0
            self._set_cancelled(step, False, "choosing to wait again in Claude")
        wait.own_wait_ended = screen.own_wait == "cancelled"

    def _set_cancelled(self, step: Step, cancelled: bool, by: str) -> None:
        if cancelled != self.cancelled:
            self.cancelled = cancelled
            step.log("cancelled" if cancelled else "countdown restored", f"by {by}")

    def _end_own_wait(self, step: Step, wait: Wait) -> None:
        if step.run.screen.own_wait == "armed" and wait.escapes < MOST_TRIES and not step.obstacle():
            wait.escapes += 1
            self.cancel_seen_turn = step.run.turn
            step.send("own_wait")

    def _may_type(self, step: Step) -> bool:
        return step.config.resume.enabled and not self.cancelled and not step.off

    def _close_ours(self, step: Step, wait: Wait, due: bool) -> None:
        """Leaves the limit menu, or a /usage panel that opened after we had given up on it."""
        view, untouched = step.run.screen.view, step.run.last_key < wait.since
        came_with_stop = step.run.screen_since - wait.since < DIALOG_WAITS  # else the user opened it
        menu = view == "menu" and (due or came_with_stop or untouched)
        panel = view == "usage_panel" and wait.panel_tried and untouched
        if (menu or panel) and wait.closes < 2 * MOST_TRIES and not step.obstacle(expected=view):
            wait.closes += 1
            step.send("close", view)

    def _confirm(self, step: Step, wait: Wait) -> bool:
        if step.run.errand or wait.awaits_bars(step):
            return False
        if wait.wants_panel(step) and self._may_type(step):
            self._close_ours(step, wait, due=True)
            if not self._is_held(step, wait):
                step.send("usage")
            return False
        if doubt := wait.doubt(step):
            step.log("no stop", f"the {m.NAMES[wait.stop.kind]} is disproved: {doubt}")
            if wait.stop.kind != "checkpoint":
                kept = {text: until for text, until in self.disproved.items() if until > step.now}
                self.disproved = kept | {wait.stop.text: step.now + DISPROVED_FOR}
            self.wait = None
            return False
        wait.accepted, wait.held = True, ""
        return True

    def _count_down(self, step: Step, wait: Wait) -> None:
        wait.schedule(step, self.retries)
        if why := self._why_not(step, wait):
            self._tell_once(step, wait, "giving up", f"Claude has stopped and will not be resumed: {why}")
            if wait.stop.kind in m.LIMITS and self._may_type(step):
                self._close_ours(step, wait, due=False)
            return
        assert wait.due is not None
        name, due = m.NAMES[wait.stop.kind], step.now >= max(wait.due, wait.not_before)
        if not wait.announced or (wait.due - step.now > 2 * timing.LONGEST_RETRY and "stop" not in wait.told):
            wait.announced = True
            wait.told += ["stop"] * (wait.due - step.now > 2 * timing.LONGEST_RETRY)
            # A subagent's refusal and then the main thread's are one stop to the user.
            report = step.log if abs(wait.due - self.told_due) < timing.MINUTE and self.owed else step.tell
            report("stop", f"Stopped by the {name}. Resuming at", max(wait.due, step.now))
            self.told_due = wait.due
        if self.cancelled:
            return
        self._close_ours(step, wait, due)
        if not due:
            wait.held = ""
            self.low_priority.take_offer(step, wait)
        elif not self._is_held(step, wait):
            extras = [AGENTS_CUT_OFF] * wait.stop.agents + [APPROVES_NOTHING] * wait.guarded
            text = step.config.resume.text.strip()
            step.send("resume", " ".join([text.rstrip(".") + ".", *extras]) if extras else text)

    def _why_not(self, step: Step, wait: Wait) -> str:
        settings = step.config.resume
        if wait.stop.kind == "needs_user":
            return "the error needs you (login, billing or a bad request)"
        if not settings.enabled:
            return "resume.enabled is false"
        if wait.due is None:
            return f"the {m.NAMES[wait.stop.kind]} names no reset time"
        if self.unattended >= settings.max_unattended:
            return f"{self.unattended} resumes in a row without you (resume.max_unattended)"
        if wait.failures >= 2 * MOST_TRIES:
            return "the resume text does not arrive in the prompt box"
        if step.run.surface == "print":
            if step.off:
                return "claude-wrap is off"
            if step.run.waited + wait.due - wait.since > settings.print_max_hours * 3600:
                return f"the wait would pass {settings.print_max_hours:g} hours (resume.print_max_hours)"
        return ""

    def _is_held(self, step: Step, wait: Wait) -> bool:
        run = step.run
        held = "a shutdown is under way" if step.ledger.plan else step.obstacle()
        if run.crowded and not held and step.now - run.screen_since <= SETTLE:  # which session is this?
            held = BUSY
        if held != wait.held:
            wait.held, wait.held_since = held, step.now
        patience = timing.LONGEST_RETRY if held == BUSY else 2.0
        if held and held != TYPING and step.now - wait.held_since >= patience:
            self._tell_once(step, wait, "held", f"The resume is held: {held}")
        return bool(held)

    @staticmethod
    def _tell_once(step: Step, wait: Wait, kind: str, message: str) -> None:
        if message not in wait.told:
            wait.told.append(message)
            step.tell(kind, message)

    def phase(self, step: Step) -> m.Phase | None:
        wait = self.wait
        if not wait:
            return None
        name = m.NAMES[wait.stop.kind]
        if self.cancelled:
            return m.Phase("cancelled", name)
        if not wait.accepted:
            return m.Phase("held", wait.held) if wait.held not in ("", BUSY) else m.Phase("confirming", name)
        wait.schedule(step, self.retries)
        if why := self._why_not(step, wait):
            return m.Phase("stopped", why)
        if step.off or wait.held not in ("", BUSY) or (wait.held and not step.run.errand):
            return m.Phase("held", "claude-wrap is off" if step.off else wait.held)
        return m.Phase("waiting", name, max(wait.due or 0, wait.not_before))
