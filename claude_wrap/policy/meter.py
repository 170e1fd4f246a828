"""Takes a run's usage reports into its own facts and into the shared reading."""

from claude_wrap.policy import model as m
from claude_wrap.policy.ledger import ESTIMATES, Reading, plausible
from claude_wrap.policy.step import Step


def believable(bars: dict[str, m.Bar], now: float) -> dict[str, m.Bar]:
    return {window: bar for window, bar in bars.items() if plausible(window, bar, now)}


def note_usage(step: Step, event: m.Status | m.Usage) -> None:
    run = step.run
    source = event.source if isinstance(event, m.Usage) else "statusline"
    responded = isinstance(event, m.Usage) or event.progress != run.progress
    for window, bar in event.bars.items():
        before = run.bars.get(window)
        # An idle run repeats its last reading for ever. That is no news.
        if bar.resets_at and (responded or bar != before):
            fell = before is not None and bar.percent < before.percent and not run.crowded
            reading = Reading(bar.percent, bar.resets_at, step.now, source)
            step.ledger.record(run.account, window, reading, fell, step.config.sensor.stale_seconds)
    if isinstance(event, m.Status):
        run.progress, run.model = event.progress, event.model or run.model
    if event.bars and source not in ESTIMATES:
        run.bars, run.bars_at = (run.bars if source == "refusal" else {}) | event.bars, step.now
        if isinstance(event, m.Status) and (responded or not run.metered_at):
            run.metered_at = step.now


def note_paid_work(step: Step) -> None:
    """A turn that began at 100 % and is served is being paid for."""
    run, spent = step.run, step.run.spent(step.now)
    # The bar must be this turn's: an older one may only mean that the limit was lifted early.
    told_at = run.bars_at if run.surface == "print" else run.metered_at
    low_priority = run.low_priority or run.turn_by == "low_priority"
    if run.served and run.began_spent and spent and told_at >= run.turn_started and not low_priority:
        run.allowance = run.allowance or "credits"
    if run.allowance == "credits" and spent:
        until = max(bar.resets_at or 0 for bar in spent.values())
        if step.once("credits", until):
            step.tell("credits", "Usage is past 100% and work goes on, on paid credits, until", until)
