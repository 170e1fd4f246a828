"""The commands that power the machine off."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import sys

from claude_wrap.host.processes import split_command
from claude_wrap.policy.model import PowerResult

TIMEOUT = 60
BUILT_IN = {
    "darwin": [
        ["sudo", "-n", "shutdown", "-h", "now"],
        ["osascript", "-e", 'tell application "System Events" to shut down'],
    ],
    "win32": [["shutdown", "/s", "/t", "0"]],
    "linux": [["sudo", "-n", "systemctl", "poweroff"], ["systemctl", "poweroff"]],
}


def commands(custom: str, platform: str = sys.platform) -> list[list[str]]:
    return [split_command(custom)] if custom else BUILT_IN.get(platform, BUILT_IN["linux"])


def in_words(custom: str) -> str:
    return f"`{custom}`" if custom else ", or else ".join(f"`{shlex.join(each)}`" for each in commands(""))


def power_off(custom: str) -> PowerResult:
    failures = []
    for command in commands(custom):
        failure = failure_of(command)
        if not failure:
            return PowerResult(True, f"`{shlex.join(command)}`")
        failures.append(f"`{shlex.join(command)}`: {failure}")
    return PowerResult(False, "; ".join(failures))


def failure_of(command: list[str]) -> str:
    program = shutil.which(command[0])
    if not program:
        return "not on PATH"
    quiet = subprocess.DEVNULL
    try:
        # Its own session, so that it cannot ask for a password on the user's terminal.
        code = subprocess.call(
            [program, *command[1:]],
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            timeout=TIMEOUT,
            start_new_session=True,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return f"exit status {code}" if code else ""
