"""The idle handoff: one wake-up before the prompt cache expires."""

from __future__ import annotations

from claude_wrap.policy import model as m
from claude_wrap.policy.resume import Resume
from claude_wrap.policy.step import Step

BEFORE_EXPIRY = 600
CACHE_LIFE = 3600
PROMPT = (
    "Automatic request, approving nothing: write a handoff for a fresh conversation. Answer in text only, "
    "with no tools. Say what the job is for, what is known to work, what was chosen and why, "
    "the dead ends, and the next step."
)


class Idle:
    def __init__(self) -> None:
        self.since = 0.0  # 0 while disarmed
        self.warned = False
        self.context_tokens: int | None = None
        self.cache_expires_at: float | None = None
        self.short_cache = False

    def on(self, step: Step, event: m.Event, resume: Resume) -> None:
        run, settings = step.run, step.config.handoff
        match event:
            case m.Status():
                self.context_tokens = event.context_tokens
                self.cache_expires_at, self.short_cache = event.cache_expires_at, event.short_cache
            case m.Context():
                if self.cache_expires_at is None and event.tokens is not None:
                    self.context_tokens, self.short_cache = event.tokens, event.short_cache
                if event.others_active_at > self.since:
                    self._disarm(step, "another conversation is active in this folder")
            case m.TurnEnded() if run.turn_by == "handoff":
                if event.message and not settings.skill:
                    step.actions.append(m.SaveHandoff("idle", event.message))
            case m.TurnEnded() if (
                settings.idle and run.hooks and run.surface != "print" and not run.side_turn
            ):
                self.since, self.warned = step.now, False
            case m.Done(outcome="failed") if run.errand and run.errand.purpose == "handoff":
                step.tell("no handoff", "The handoff request did not arrive in the prompt box")
            case m.Key() | m.TurnStarted() | m.Session() | m.Refused():
                self._disarm(step, "there was activity")
            case m.Tick() if self.since:
                self._tick(step, resume)

    def due(self, step: Step) -> float | None:
        settings = step.config.handoff
        small = (self.context_tokens or 0) < settings.min_context_tokens
        if not self.since or not settings.idle or small or self.short_cache or step.off:
            return None
        if settings.after_seconds:
            return self.since + settings.after_seconds
        return self._expiry() - BEFORE_EXPIRY

    def _expiry(self) -> float:
        told = self.cache_expires_at
        return told if told and told > self.since else self.since + CACHE_LIFE

    def _tick(self, step: Step, resume: Resume) -> None:
        run, settings, due = step.run, step.config.handoff, self.due(step)
        others = [each for each in step.other_runs() if each.folder == run.folder]
        if any(each.active_at > self.since for each in others):
            self._disarm(step, "another conversation is active in this folder")
        elif due is None or step.now < due - settings.warn_seconds or step.now - self.since < 1:
            return
        elif (
            resume.wait or run.spent(step.now) or step.brake("soft") or step.brake("hard") or step.ledger.plan
        ):
            if step.now >= due:
                self._disarm(step, "usage is at a limit or under the brake")
        elif step.now > max(self._expiry(), due + BEFORE_EXPIRY):
            self._disarm(step, "the cache has expired, so a handoff would cost a full read")
        elif not self.warned and settings.warn_seconds and step.now < due:
            self.warned = True
            step.tell("idle", "The conversation is idle. Unless you return, Claude writes a handoff at", due)
        elif step.now >= due and not step.obstacle():
            self.since = 0.0
            step.log("idle handoff", "asking Claude for a handoff")
            skill = settings.skill.lstrip("/")
            by_skill = (
                f"/{skill}" if run.surface == "terminal" else f"Use the {skill} skill to write a handoff."
            )
            step.send("handoff", by_skill if skill else PROMPT)

    def _disarm(self, step: Step, why: str) -> None:
        if self.since and self.warned:
            step.log("no handoff", why)
        self.since = 0.0
