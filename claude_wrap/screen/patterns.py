"""Every wording: those shipped in `patterns/`, and the user's `patterns.toml`."""

from __future__ import annotations

import os
import re
from typing import Any

from claude_wrap import files, paths
from claude_wrap.errors import UserError

LONGEST_TEXT = 2000
FORMAT = 'Write [[five_hour]], then match = "some words" on the next line.'
_SAME = str.maketrans({"’": "'", "‘": "'", "∙": "·", "•": "·", "⋅": "·"})


def normal(text: str) -> str:
    """One line, with one kind of space, apostrophe and separator."""
    return " ".join(text[:LONGEST_TEXT].split()).translate(_SAME)


class Patterns:
    def __init__(self, entries: dict[str, list[dict[str, Any]]]) -> None:
        self.entries = entries
        self._compiled: dict[str, list[re.Pattern[str]]] = {}

    def find(self, kind: str, text: str) -> re.Match[str] | None:
        """`text` must be `normal`."""
        if kind not in self._compiled:
            self._compiled[kind] = [_compile(entry) for entry in self.entries.get(kind, [])]
        for pattern in self._compiled[kind]:
            if found := pattern.search(text):
                return found
        return None

    def first(self, text: str, *kinds: str) -> str:
        return next((kind for kind in kinds if self.find(kind, text)), "")


def shipped_folder() -> str:
    """Inside the package once it is built, and beside it in a checkout."""
    inside = os.path.join(paths.PACKAGE, "patterns")
    return inside if os.path.isdir(inside) else os.path.join(os.path.dirname(paths.PACKAGE), "patterns")


def shipped_patterns() -> Patterns:
    entries: dict[str, list[dict[str, Any]]] = {}
    for name in sorted(os.listdir(shipped_folder())):
        if name.endswith(".toml"):
            entries |= files.read_toml(os.path.join(shipped_folder(), name))
    return Patterns(entries)


def load_patterns() -> Patterns:
    entries, path = shipped_patterns().entries, paths.user_patterns()
    for written, added in files.read_toml(path).items():
        kind = written.strip().lower().replace("-", "_")
        if kind not in entries:
            raise UserError(f"{path}: there is no kind {written[:40]}. Use one of {', '.join(entries)}.")
        for number, entry in enumerate(added if isinstance(added, list) else [added], 1):
            entries[kind].append(_checked(entry, f"{path}: {kind} number {number}"))
    return Patterns(entries)


def _compile(entry: dict[str, Any]) -> re.Pattern[str]:
    return re.compile(entry["match"].translate(_SAME).replace("\xa0", " "), re.IGNORECASE)


def _checked(written: Any, where: str) -> dict[str, Any]:
    entry = {name.lower(): value for name, value in written.items()} if isinstance(written, dict) else {}
    examples = entry.get("examples", [])
    if not isinstance(entry.get("match"), str) or entry.keys() - {"match", "examples"}:
        raise UserError(f"{where} takes `match`, and may have `examples`. {FORMAT}")
    if not isinstance(examples, list) or not all(isinstance(each, str) for each in examples):
        raise UserError(f'{where}: `examples` must be a list, such as ["some words"].')
    entry["match"] = entry["match"].strip()
    try:
        pattern = _compile(entry)
    except (re.error, RecursionError, OverflowError) as error:
        raise UserError(
            f"{where} is not a regular expression: {error}. Put \\ before a literal sign."
        ) from None
    if pattern.search(""):
        raise UserError(f"{where} matches any text. Make it name some words.")
    for example in examples:
        if not pattern.search(normal(example)):
            raise UserError(f"{where} does not match its example {example[:60]!r}. Mend one of them.")
    return entry
