"""Command lines for the shell in which Claude runs hooks: sh, or on Windows Git Bash or PowerShell."""

from __future__ import annotations

import os
import sys


def for_sh(*words: str) -> str:
    # Not shlex.join, which would add an import to every start.
    return " ".join("'" + word.replace("'", "'\"'\"'") + "'" for word in words)


def for_powershell(*words: str) -> str:
    doubled = {ord(quote): quote * 2 for quote in "'‘’‚‛"}  # PowerShell takes all of these as quotes
    return " ".join(f"'{word.translate(doubled)}'" for word in words)


def for_both(sh: str, powershell: str) -> str:
    """One command for either shell: sh exits before the last line, which is all that PowerShell runs."""
    return f"echo --% >/dev/null;: ' | Out-Null\n<#'\n{sh}\nexit #>\n{powershell}"


def python_words(script: str, *arguments: str) -> list[str]:
    """The interpreter by its full path: through a pyenv shim a hook takes ten times as long."""
    return [sys.executable, "-I", "-S", script, *arguments]


def command_line(words: list[str], windows: bool = sys.platform == "win32") -> str:
    if not windows:
        return "exec " + for_sh(*words)
    return for_both("MSYS_NO_PATHCONV=1 exec " + for_sh(*words), "& " + for_powershell(*words))


def run_on_windows(command: str, payload: bytes) -> bytes:
    """Runs the user's status line in the shell that Claude would have chosen."""
    import subprocess
    from shutil import which

    git = which("git")
    beside_git = os.path.join(os.path.dirname(os.path.dirname(git)), "bin", "bash.exe") if git else ""
    bash = os.environ.get("CLAUDE_CODE_GIT_BASH_PATH") or beside_git
    shell = (
        [bash, "-c"] if os.path.isfile(bash) else [which("pwsh") or "powershell", "-NoProfile", "-Command"]
    )
    return subprocess.run([*shell, command], input=payload, stdout=subprocess.PIPE, check=False).stdout
