"""What all runs on the machine share. A driver holds it locked for the length of one step."""

from typing import NamedTuple

from claude_wrap.policy.model import WINDOWS, Bar, Phase

SAME_RESET = 90  # sources round differently
ESTIMATES = ("estimate", "calibrated_estimate")
TREND_POINTS = 24
SILENT_RUN = 900


class Reading(NamedTuple):
    percent: float
    resets_at: float
    at: float
    source: str


class Presence(NamedTuple):
    pid: int
    account: str
    folder: str
    surface: str
    session: str
    phase: Phase
    busy: bool
    active_at: float  # when a turn last started; 0 if none has
    saved_for: float  # the start of the shutdown for which it wrote its report
    seen_at: float
    guards: dict[str, float | str]  # its brake and shutdown settings, for `status`


class Plan(NamedTuple):
    """The one shutdown that is under way."""

    owner: str
    reason: str
    started: float
    resets_at: float | None
    due: float | None = None  # None while runs are still saving
    firing: bool = False


class Moment(NamedTuple):
    """When the user gave a command, and the usage then."""

    at: float
    usage: dict[str, Reading]


def plausible(window: str, bar: Bar, now: float) -> bool:
    return 0 <= bar.percent <= 150 and (bar.resets_at is None or bar.resets_at < now + 2 * WINDOWS[window])


def key(account: str, name: str) -> str:
    return f"{account}|{name}"


class Ledger:
    def __init__(self) -> None:
        self.usage: dict[str, Reading] = {}
        self.trend: dict[str, list[list[float]]] = {}
        self.marks: dict[str, float] = {}  # what has been done, and until when that counts
        self.runs: dict[str, Presence] = {}
        self.plan: Plan | None = None
        self.dismissed = Moment(0, {})
        self.armed = Moment(0, {})
        self.disarmed_at = 0.0

    def last_reading(self, account: str, window: str) -> Reading | None:
        """Even if its window is over."""
        return self.usage.get(key(account, window))

    def reading(self, account: str, window: str, now: float) -> Reading | None:
        found = self.last_reading(account, window)
        current = (
            found and now < found.resets_at and plausible(window, Bar(found.percent, found.resets_at), now)
        )
        return found if current else None

    def record(self, account: str, window: str, new: Reading, fell: bool, stale_seconds: float) -> None:
        """Merges news. Within a window usage only rises, unless one run has watched it fall."""
        name, old = key(account, window), self.reading(account, window, new.at)
        if new.resets_at <= new.at:
            return
        same_window = old is not None and abs(old.resets_at - new.resets_at) <= SAME_RESET
        if old and old.source not in ESTIMATES:
            stale = abs(new.at - old.at) > stale_seconds
            if new.source in ESTIMATES:
                if not stale or new.percent <= old.percent:
                    return
                new, same_window = new._replace(resets_at=old.resets_at), True
            elif same_window and new.percent < old.percent and not fell and not stale:
                return
        self.usage[name] = new
        rising = same_window and old is not None and new.percent >= old.percent
        points = self.trend.get(name, []) if rising else []
        if not points or new.percent - points[-1][1] >= 1:
            self.trend[name] = [*points[1 - TREND_POINTS :], [new.at, new.percent]]

    def claim(self, name: str, until: float, now: float) -> bool:
        """True for the first to ask, until that time has passed."""
        if self.marks.get(name, 0) > now:
            return False
        self.marks = {each: end for each, end in self.marks.items() if end > now} | {name: until}
        return True

    def forget_silent_runs(self, now: float) -> None:
        self.runs = {name: run for name, run in self.runs.items() if abs(now - run.seen_at) < SILENT_RUN}

    def dismiss(self, now: float) -> None:
        self.dismissed, self.plan = Moment(now, dict(self.usage)), None

    def arm(self, now: float) -> None:
        self.armed, self.disarmed_at = Moment(now, dict(self.usage)), 0.0

    def disarm(self, now: float) -> None:
        self.disarmed_at, self.plan = now, None
