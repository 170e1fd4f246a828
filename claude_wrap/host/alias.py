"""Adds `claude` → `claude-wrap` to a shell's start-up file, and takes it out again."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys

from claude_wrap import files
from claude_wrap.claude.shell import for_powershell, for_sh
from claude_wrap.errors import UserError

BEGIN, END = "# >>> claude-wrap >>>", "# <<< claude-wrap <<<"
CREATED, JOINED = " (new file)", " (after an unended line)"  # what uninstall must undo as well
BLOCK = re.compile(
    rf"(?P<before>\r?\n)?^{BEGIN}(?P<note>[^\r\n]*)\r?\n.*?^{END}[^\n]*(?P<after>\n|\Z)",
    re.DOTALL | re.MULTILINE,
)
SHELLS = ("bash", "zsh", "fish", "pwsh", "powershell")


def current_shell() -> str:
    import shellingham

    try:
        name = shellingham.detect_shell()[0]
    except (shellingham.ShellDetectionFailure, RuntimeError):
        name = ""
    preferred = os.path.basename(os.environ.get("SHELL", "")).removesuffix(".exe")
    # A script's shell says nothing of the one that the user types in.
    if preferred in SHELLS and name != "cmd" and (name not in SHELLS or not os.isatty(0)):
        name = preferred
    if name == "cmd":
        raise UserError(
            "cmd.exe has no start-up file. Run this in PowerShell, or type claude-wrap for claude."
        )
    if name not in SHELLS:
        raise UserError(
            f"the shell {name or preferred or 'in use'} is not bash, zsh, fish or PowerShell. "
            "Alias claude to claude-wrap in its start-up file yourself."
        )
    return str(name)


def startup_file(shell: str, platform: str = sys.platform) -> str:
    home = os.path.expanduser("~")
    if shell == "zsh":
        return os.path.join(os.environ.get("ZDOTDIR") or home, ".zshrc")
    if shell == "fish":
        return os.path.join(
            os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "fish", "config.fish"
        )
    if shell != "bash":
        return _powershell_profile(shell)
    if platform != "darwin":
        return os.path.join(home, ".bashrc")
    # Terminals on macOS start login shells, and bash reads only the first of these that exists.
    logins = [os.path.join(home, name) for name in (".bash_profile", ".bash_login", ".profile")]
    return next(filter(os.path.exists, logins), logins[0])


def _powershell_profile(shell: str) -> str:
    ask = "[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false); $PROFILE.CurrentUserCurrentHost"
    try:
        answer = subprocess.check_output(
            [shell, "-NoProfile", "-Command", ask], stdin=subprocess.DEVNULL, timeout=30
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise UserError(f"{shell} did not name its profile: {error}. Check that it is on PATH.") from None
    return answer.decode("utf-8-sig").strip()


def definition(shell: str, program: str) -> list[str]:
    """It looks for the wrapper at each call, so `claude` still works once the package is removed."""
    if shell == "fish":
        quoted = "'" + program.replace("\\", "\\\\").replace("'", "\\'") + "'"
        return [
            "function claude --description 'Claude Code, through claude-wrap'",
            f"    if test -x {quoted}; {quoted} $argv; else; command claude $argv; end",
            "end",
        ]
    if shell in ("pwsh", "powershell"):
        # A true alias passes pipes and `--` on untouched, and Windows PowerShell reads only ASCII safely.
        parts = (
            for_powershell(each) if each.isascii() else _char_codes(each)
            for each in re.split(r"([^ -~]+)", program)
        )
        quoted = f"({' + '.join(parts)})"
        return [
            f"if (Test-Path -LiteralPath {quoted}) {{ Set-Alias -Name claude -Value {quoted} -Scope Global }}"
        ]
    quoted = for_sh(program)
    return [
        f"if [ -x {quoted} ]; then",
        f'    claude_wrap() {{ if [ -x {quoted} ]; then {quoted} "$@"; else command claude "$@"; fi; }}',
        "    alias claude=claude_wrap",
        "fi",
    ]


def _char_codes(text: str) -> str:
    return " + ".join(f"[char]::ConvertFromUtf32({ord(character)})" for character in text)


def _wrapper_program() -> str:
    beside = shutil.which("claude-wrap", path=os.path.dirname(os.path.abspath(sys.argv[0])))
    found = beside or shutil.which("claude-wrap")
    if not found:
        raise UserError("the claude-wrap command is not on PATH. Install it with `uv tool` or `pipx` first.")
    return os.path.abspath(found)


def _read(path: str) -> str | None:
    """Byte for byte, since a start-up file may hold any encoding."""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
            text = file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    if text.count(BEGIN) != len(BLOCK.findall(text.removeprefix("\ufeff"))):
        raise UserError(f"{path} has a line `{BEGIN}` without its `{END}`. Remove that block by hand.")
    return text


def _write(path: str, text: str) -> None:
    try:
        files.replace(path, text.encode(errors="surrogateescape"), 0o644)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}. It is unchanged.") from None


def _without_block(text: str) -> tuple[str, bool]:
    """Also says whether we had made the file."""

    def gap(block: re.Match[str]) -> str:
        at_end = block.end() == len(block.string)
        return "" if block["note"] == JOINED and at_end else block["before"] or ""

    bom = "\ufeff" * text.startswith("\ufeff")
    return bom + BLOCK.sub(gap, text.removeprefix(bom)), BEGIN + CREATED in text


def is_installed(path: str) -> bool:
    return BEGIN in (_read(path) or "")


def install(shell: str = "") -> str:
    shell = shell or current_shell()
    path = startup_file(shell)
    before = _read(path)
    # PowerShell takes either line ending. For the others, a carriage return would be part of the command.
    newline = "\r\n" if "\r\n" in (before or "") and shell in ("pwsh", "powershell") else "\n"
    body = newline.join([*definition(shell, _wrapper_program()), END, ""])
    if before and body in before:
        return f"`claude` already runs claude-wrap, through {path}"
    text, created = _without_block(before or "")
    unended = bool(text.removeprefix("\ufeff")) and not text.endswith("\n")
    note = JOINED if unended else CREATED if before is None or created else ""
    _write(path, text + newline * unended + BEGIN + note + newline + body)
    message = f"Added the alias to {path}. In a new terminal, `claude` runs claude-wrap."
    if re.search(r"^\s*(alias|function|Set-Alias)\s+claude\b(?![-_])|^\s*claude\s*\(\)", text, re.MULTILINE):
        message += " It takes the place of your own `claude` in that file, whose flags no longer apply."
    return message


def uninstall(shell: str = "") -> str:
    path = startup_file(shell or current_shell())
    before = _read(path) or ""
    text, created = _without_block(before)
    if text == before:
        return f"There is no claude-wrap alias in {path}"
    if created and not text and not os.path.islink(path):
        os.unlink(path)
    else:
        _write(path, text)
    return f"Removed the alias from {path}. It lasts in terminals that are open now."
