"""What a message of Claude's means. The screen, hooks and transcripts all ask here."""

from __future__ import annotations

from datetime import tzinfo

from claude_wrap.policy.model import LIMITS, WINDOWS, Stop
from claude_wrap.screen.patterns import Patterns, normal
from claude_wrap.screen.reset_times import JUST_PASSED, find_reset

KEPT_OF_TEXT = 300
FIVE_HOURS_AND_SLACK = WINDOWS["five_hour"] + 3600
TRANSIENT_ERRORS = ("rate_limit", "server_error", "overloaded")


class Wording:
    def __init__(self, patterns: Patterns, local: tzinfo | None = None) -> None:
        self.patterns, self.local = patterns, local

    def limit(self, message: str, now: float) -> Stop | None:
        text = normal(message)
        if self.patterns.find("not_a_stop", text):
            return None
        kind = self.patterns.first(text, *LIMITS, "limit")
        if kind == "limit":
            return self.unnamed_limit(text, now)
        # A 5-hour window cannot end later than 5 hours from now, so such a time has passed.
        passed = 86400 - FIVE_HOURS_AND_SLACK if kind == "five_hour" else JUST_PASSED
        return Stop(kind, text[:KEPT_OF_TEXT], find_reset(text, now, self.local, passed)) if kind else None

    def unnamed_limit(self, text: str, now: float) -> Stop:
        reset = find_reset(text, now, self.local)
        kind = "seven_day" if reset and reset - now > FIVE_HOURS_AND_SLACK else "five_hour"
        return Stop(kind, text[:KEPT_OF_TEXT], reset, named=False)

    def error(self, message: str) -> Stop | None:
        text = normal(message)
        kind = self.patterns.first(text, "needs_user", "transient")
        return Stop(kind, text[:KEPT_OF_TEXT]) if kind else None

    def refusal(self, error: str, message: str, now: float) -> Stop:
        """A stop that is certain. `error` is Claude's name for it, and holds when the words are new."""
        text = normal(message)
        if stop := self.limit(text, now) or self.error(text):
            return stop
        if error == "rate_limit" and (stop := self.unnamed_limit(text, now)).resets_at:
            return stop
        return Stop("transient" if error in TRANSIENT_ERRORS else "needs_user", text[:KEPT_OF_TEXT])

    def is_checkpoint(self, message: str) -> bool:
        paragraphs = [each for each in message.split("\n\n") if each.strip()]
        return any(
            self.patterns.find("checkpoint", normal(each)) for each in paragraphs[:2] + paragraphs[-3:]
        )
