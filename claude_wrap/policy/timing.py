"""When a stop ends. Pure arithmetic on what its witnesses said."""

from claude_wrap.policy.model import Bar, Stop

MINUTE = 60
FIRST_RETRY, LONGEST_RETRY = 10.0, 300.0
CHECKPOINT_FROM = {"five_hour": 95, "seven_day": 100}


def backoff(first: float, failures: int) -> float:
    return min(first * (1 << min(failures, 20)), max(first, LONGEST_RETRY))


def blocking_bars(stop: Stop, bars: dict[str, Bar]) -> dict[str, Bar]:
    def full(window: str) -> float:
        return CHECKPOINT_FROM[window] if stop.kind == "checkpoint" else 100

    return {window: bar for window, bar in bars.items() if bar.percent >= full(window)}


def sharpened(stop: Stop, bars: dict[str, Bar]) -> Stop:
    """Takes the exact second from a bar that resets within the displayed minute."""
    for bar in bars.values():
        if (
            stop.resets_at
            and not stop.exact
            and bar.exact
            and 0 <= (bar.resets_at or 0) - stop.resets_at < MINUTE
        ):
            return stop._replace(resets_at=bar.resets_at, exact=True)
    return stop


def reset_time(stop: Stop, blocking: dict[str, Bar], tried_at: float) -> float | None:
    """The last moment at which any witness says that the limit may still hold.

    A time that had begun when we last tried has been proved wrong, and is passed over.
    """
    witnesses: list[Stop | Bar] = [stop, *blocking.values()]
    ends = [
        each.resets_at + (0 if each.exact else MINUTE)
        for each in witnesses
        if each.resets_at and each.resets_at > tried_at
    ]
    return max(ends, default=None)
