"""Reads Claude's own settings, in Claude's order of precedence."""

from __future__ import annotations

import json
import os
import sys

from claude_wrap import files, paths
from claude_wrap.errors import UserError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Json = dict[str, "Any"]
INSTALLED_MARK = "claude-wrap-installed"  # in every command that `claude-wrapctl install` writes
MANAGED_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}


def user_file() -> str:
    return os.path.join(paths.claude_folder(), "settings.json")


def project_file(folder: str, name: str = "settings.json") -> str:
    return os.path.join(folder, ".claude", name)


def parse(text: str, source: str) -> Json:
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        at = text[error.pos : error.pos + 2]
        trailing = at[:1] in "}]" and text[: error.pos].rstrip().endswith(",")
        cause = "a trailing comma" if trailing else "a comment" if at in ("//", "/*") else error.msg
        raise UserError(
            f"{source} is not valid JSON: line {error.lineno}, column {error.colno}: {cause}. Mend that line."
        ) from None
    except (RecursionError, ValueError):
        raise UserError(f"{source} is nested too deeply, or holds too long a number. Simplify it.") from None
    if not isinstance(settings, dict):
        raise UserError(f"{source} must hold one JSON object, in braces.")
    return settings


def read(path: str) -> Json:
    return parse(files.read_text(path) or "", path)


def table(settings: Json, key: str) -> Json:
    found = settings.get(key)
    return found if isinstance(found, dict) else {}


class ClaudeSettings:
    """The settings that apply in `folder`. `flag` is what the user passed with --settings."""

    def __init__(self, folder: str, flag: Json | None = None, sources: str | None = None) -> None:
        named = {"local": project_file(folder, "settings.local.json"), "project": project_file(folder)}
        named["user"] = user_file()
        self._flag = flag or {}
        self._paths = [path for name, path in named.items() if sources is None or name in sources]
        self._managed = os.path.join(
            MANAGED_FOLDERS.get(sys.platform, "/etc/claude-code"), "managed-settings"
        )
        self.problems: list[str] = []

    def layers(self) -> list[Json]:
        """Read anew each time, since /statusline edits them. The strongest comes first."""
        managed = [self._managed + ".json"]
        if os.access(drop_ins := self._managed + ".d", os.R_OK):
            managed[:0] = sorted(
                (each.path for each in os.scandir(drop_ins) if ".json" in each.name), reverse=True
            )
        self.problems = []
        return [*map(self._read, managed), self._flag, *map(self._read, self._paths)]

    def _read(self, path: str) -> Json:
        try:
            return read(path)
        except UserError as error:
            self.problems.append(str(error))
            return {}

    def leaves_mode_open(self) -> bool:
        """True if no file chooses a permission mode or forbids auto mode, and all could be read."""
        chosen = any(
            table(layer, "permissions").keys() & {"defaultMode", "disableAutoMode"}
            or "disableAutoMode" in layer
            for layer in self.layers()
        )
        return not chosen and not self.problems

    def status_line(self) -> Json:
        """The user's own status line, also from behind one that `install` put in its place."""
        for layer in self.layers():
            line = original_status_line(table(layer, "statusLine"))
            if isinstance(line.get("command"), str):
                return line
        return {}


def original_status_line(line: Json) -> Json:
    """An installed command carries the status line that it replaced, in hexadecimal, after its mark."""
    _, mark, rest = str(line.get("command")).partition(INSTALLED_MARK + ":")
    if not mark:
        return line
    try:
        return parse(bytes.fromhex(rest.partition("'")[0]).decode(), "statusLine")
    except (ValueError, UserError):
        return {}
