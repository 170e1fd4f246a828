"""The relay between the user's terminal and Claude's: POSIX and Windows behind one factory."""

from __future__ import annotations

import sys

from claude_wrap.terminal.relay import Relay


def open_relay() -> Relay:
    if sys.platform == "win32":
        from claude_wrap.terminal.console import Console
        from claude_wrap.terminal.windows import WindowsRelay

        return WindowsRelay(Console())
    else:
        from claude_wrap.terminal.posix import PosixRelay

        return PosixRelay()
