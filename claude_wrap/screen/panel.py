"""Reads the two bars of the /usage panel."""

from __future__ import annotations

import re

from claude_wrap.policy.model import WINDOWS, Bar
from claude_wrap.screen.patterns import normal
from claude_wrap.screen.reset_times import find_reset
from claude_wrap.screen.wording import Wording


def read_bars(rows: list[str], wording: Wording, now: float) -> dict[str, Bar]:
    """A bar is one paragraph. A narrow panel puts its label, time and figure in another order."""
    bars = {}
    for paragraph in re.split(r"\n{2,}", "\n".join(row.rstrip("↑↓ ") for row in rows)):
        text = normal(paragraph)
        for window in WINDOWS:
            label = wording.patterns.find(f"{window}_bar", text)
            used = wording.patterns.find("bar_figure", text[label.end() :]) if label else None
            if label and used and (figure := re.search(r"\d+(\.\d+)?", used[0])):
                reset = find_reset(text[label.end() :], now, wording.local)
                bars[window] = Bar(float(figure[0]), reset, exact=False)
    return bars
