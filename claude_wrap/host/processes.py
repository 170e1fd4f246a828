"""Other processes: users' command lines, background helpers, and how this one ends."""

from __future__ import annotations

import os
import sys

from claude_wrap import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
    from typing import NoReturn


def split_command(line: str) -> list[str]:
    """A command from the settings as words. Words that are added to these stay text."""
    import shlex

    words = shlex.split(line.replace("\\", "\\\\") if sys.platform == "win32" else line)
    if sys.platform != "win32" and set(line) & set("|&;<>$`"):
        return ["sh", "-c", line.rstrip("&; \n") + ' "$@"', "sh"]
    return [os.path.expanduser(word) for word in words]


def start_helper(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Runs one of our modules apart from the terminal, with a pipe to its input."""
    import subprocess

    # -I keeps a project's own files from shadowing a module. The path is for a source checkout.
    source = f"import sys; sys.path.append(sys.argv.pop(1)); import {module} as helper; helper.main()"
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    return subprocess.Popen(
        [sys.executable, "-I", "-c", source, os.path.dirname(paths.PACKAGE), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=flags,
    )


def hand_to_helper(module: str, job: object, *arguments: str) -> int:
    """Starts a helper on a job in JSON, and returns its pid at once. Secrets stay out of `ps`."""
    import json
    import threading

    helper = start_helper(module, *arguments)
    assert helper.stdin
    with helper.stdin:
        helper.stdin.write(json.dumps(job).encode())
    threading.Thread(target=helper.wait, daemon=True).start()
    return helper.pid


def is_alive(pid: int) -> bool:
    if sys.platform == "win32":  # where os.kill(pid, 0) would send Ctrl-C
        import _winapi

        try:
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
        except OSError as error:
            return isinstance(error, PermissionError)
        try:
            return _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
        finally:
            _winapi.CloseHandle(handle)
    else:
        try:
            os.kill(pid, 0)
        except OSError as error:
            return isinstance(error, PermissionError)
        return True


def become(argv: list[str]) -> NoReturn:
    """Hands this process over to another program."""
    if sys.platform == "win32":  # where exec would return to the shell at once
        import signal
        import subprocess

        signal.signal(signal.SIGINT, lambda *_: None)
        exit_as(subprocess.call(argv))
    else:
        from claude_wrap.terminal.leader import restore_inherited_signals

        restore_inherited_signals()
        os.execv(argv[0], argv)


def exit_as(status: int) -> NoReturn:
    """Ends at once as a child ended, whatever other threads are doing."""
    if sys.platform == "win32":
        os._exit(status - 2**32 if status >= 2**31 else status)
    else:
        from claude_wrap.terminal import leader

        leader.exit_as(status)
