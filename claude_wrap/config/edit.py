"""Changes one value in the user's config file, and keeps the rest as it was written."""

from typing import Any

import tomlkit

from claude_wrap import files, paths
from claude_wrap.config.values import known_key, parse
from claude_wrap.errors import UserError


def set_value(written_key: str, written: Any) -> str:
    """Returns the setting's proper name."""
    path = paths.user_config()
    key = known_key(written_key, "config set")
    value = parse(key, written, "config set")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    files.read_toml(path)  # names the line, if the file does not parse
    text = files.read_text(path) or ""
    document = tomlkit.parse(text)
    section, name = key.split(".")
    table = document.setdefault(_spelling(document, section), tomlkit.table())
    if not isinstance(table, dict):
        raise UserError(f"{path}: {section} must be a [{section}] table. Remove that line.")
    table[_spelling(table, name)] = list(value) if isinstance(value, tuple) else value
    edited = tomlkit.dumps(document)
    files.rewrite_text(path, edited.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in text else edited)
    return key


def _spelling(table: Any, name: str) -> str:
    return next((each for each in table if each.lower().replace("-", "_") == name), name)
