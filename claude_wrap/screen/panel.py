"""Reads the two bars of the /usage panel."""

from __future__ import annotations

import re

from claude_wrap.policy.model import WINDOWS, Bar
from claude_wrap.screen.patterns import normal
from claude_wrap.screen.reset_times import find_reset
from claude_wrap.screen.wording import Wording

MOST_ROWS_OF_A_BAR = 8


def read_bars(rows: list[str], wording: Wording, now: float) -> dict[str, Bar]:
    """A bar runs from its heading to the next. A narrow panel reorders and wraps what is between."""
    patterns, bars = wording.patterns, {}
    rows = [normal(row.rstrip("↑↓ ")) for row in rows]
    starts = [y for y, row in enumerate(rows) if patterns.find("bar_heading", row)]
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=False):
        text = normal(" ".join(rows[start : min(end, start + MOST_ROWS_OF_A_BAR)]))
        window = patterns.first(text, *(f"{each}_bar" for each in WINDOWS)).removesuffix("_bar")
        used = patterns.find("bar_figure", text)
        if window and used and (figure := re.search(r"\d+(\.\d+)?", used[0])):
            bars[window] = Bar(float(figure[0]), find_reset(text, now, wording.local), exact=False)
    return bars
