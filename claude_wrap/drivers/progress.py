"""Shows a print-mode wait on stderr: a line for each decision, and a bar in a terminal."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from claude_wrap import display
from claude_wrap.errors import say
from claude_wrap.policy.model import Log, Phase

if TYPE_CHECKING:
    from rich.live import Live


class Progress:
    def __init__(self) -> None:
        self._live: Live | None = None
        self._since = 0.0

    def log(self, log: Log, text: str) -> None:
        # Claude itself has shown an error that only the user can mend.
        if (log.notify and "needs you" not in text) or log.kind in ("fault", "handoff", "cancelled"):
            self.say(text if log.notify else f"{log.kind}: {text}")

    def say(self, text: str) -> None:
        with suppress(OSError):  # the terminal has hung up
            say(text)

    def show(self, phase: Phase) -> None:
        if not phase.due or not sys.stderr.isatty():
            self.close()
            return
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        now = time.time()
        if not self._live:
            self._since = now
            self._live = Live(
                console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
            )
            self._live.start()
        row = Table.grid(padding=(0, 1))
        bar = ProgressBar(
            max(1, phase.due - self._since), now - self._since, width=24, complete_style="yellow"
        )
        row.add_row(bar, display.countdown(phase.due - now), display.describe(phase, now))
        self._live.update(row, refresh=True)

    def close(self) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()
            self._live = None
