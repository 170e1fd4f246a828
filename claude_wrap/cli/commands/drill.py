"""`drill`: runs the steps, and shows Claude's screen while they run."""

from __future__ import annotations

import sys
import threading
import time
from argparse import Namespace

from rich.console import Group, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from claude_wrap.drill import fetch, steps
from claude_wrap.drill.sandbox import Sandbox
from claude_wrap.errors import printable

BORDER, ROWS_BELOW = 4, 7


def drill(options: Namespace) -> int:
    claude = fetch.users_or_fetched(options.claude_version, lambda text: print(text, flush=True))
    with Sandbox(claude) as sandbox:
        if not sys.stdout.isatty():
            run = steps.Drill(sandbox, (90, 28), lambda text: print(text, flush=True))
            run.run()
            if not run.passed:
                print(run.screen())
        else:
            run = _run_live(sandbox)
    print(run.verdict)
    return int(not run.passed)


def _run_live(sandbox: Sandbox) -> steps.Drill:
    results: list[str] = []
    with Live(auto_refresh=False) as live:
        columns, rows = live.console.size
        run = steps.Drill(
            sandbox,
            (max(36, min(100, columns - BORDER)), max(16, min(26, rows - ROWS_BELOW))),
            results.append,
        )
        worker = threading.Thread(target=run.run, daemon=True)
        worker.start()
        while worker.is_alive():
            live.update(_picture(run, results), refresh=True)
            time.sleep(0.1)
        live.update(_picture(run, results), refresh=True)
    return run


def _picture(run: steps.Drill, results: list[str]) -> RenderableType:
    screen = Text(run.screen(), no_wrap=True, overflow="crop")
    title = Text(printable(run.title()), "bold yellow")
    panel = Panel(screen, title=title, width=run.size[0] + BORDER, height=run.size[1] + 2, border_style="dim")
    lines = [Text(line, "green" if line.startswith("ok") else "red") for line in results]
    return Group(panel, *lines, Text(run.doing, "dim"))
