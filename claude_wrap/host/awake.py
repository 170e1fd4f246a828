"""Keeps the machine awake from a helper process, which ends when its input closes."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from claude_wrap.host.processes import start_helper

if TYPE_CHECKING:
    import subprocess


class KeepAwake:
    def __init__(self) -> None:
        self._helper: subprocess.Popen[bytes] | None = None

    def set(self, wanted: bool) -> None:
        if wanted and self._helper is None:
            self._helper = start_helper(__name__)
        elif not wanted and self._helper:
            import threading

            threading.Thread(target=self._helper.communicate, daemon=True).start()
            self._helper = None


def main() -> None:
    import shutil

    from wakepy import keep

    with keep.running(on_fail="pass") as mode:
        if mode.active:
            sys.stdin.buffer.read()
            return
    # wakepy needs a desktop session. Blocking "sleep" would also block a suspend that the user asks for.
    if inhibit := shutil.which("systemd-inhibit"):
        os.execv(
            inhibit, [inhibit, "--what=idle", "--who=claude-wrap", "--why=Waiting to resume Claude", "cat"]
        )
