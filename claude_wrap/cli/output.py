"""Tables that are coloured in a terminal and plain in a pipe."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from claude_wrap.errors import printable

if TYPE_CHECKING:
    from rich.table import Table

Cell = str | tuple[str, str]  # text, or text and its style


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def _text(cell: Cell) -> str:
    return printable(cell if isinstance(cell, str) else cell[0])


def grid(rows: Sequence[Sequence[Cell]]) -> Table:
    """Only the last column wraps. Cells are text, never markup."""
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    for column in range(width := max(map(len, rows), default=0)):
        table.add_column(no_wrap=column < width - 1, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_text(cell), "" if isinstance(cell, str) else cell[1]) for cell in row))
    return table


def print_rows(rows: Sequence[Sequence[Cell]]) -> None:
    if sys.stdout.isatty() and len(rows) < 1000:
        from rich.console import Console

        Console().print(grid(rows))
        return
    texts = [[_text(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    for row in texts:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
