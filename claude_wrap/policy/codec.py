"""The policy's values and state as JSON, for the shared state and the debug log."""

import json
from typing import Any

from claude_wrap.policy import brake, core, idle, ledger, low_priority, model, resume, run, shutdown, wait

TYPES: dict[str, Any] = {
    name: value
    for module in (model, ledger, run, wait, low_priority, resume, brake, shutdown, idle, core)
    for name, value in vars(module).items()
    if isinstance(value, type) and value.__module__ == module.__name__
}


def encode(value: object) -> str:
    return json.dumps(_plain(value), separators=(",", ":"))


def decode(text: str) -> Any:
    return json.loads(text, object_hook=_typed)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if type(value) in (list, tuple):
        return [_plain(each) for each in value]
    fields = value._asdict() if hasattr(value, "_asdict") else vars(value)
    return {"_": type(value).__name__, **_plain(fields)}


def _typed(fields: dict[str, Any]) -> Any:
    """A field that was not stored takes its default, so a release can add one."""
    if "_" not in fields:
        return fields
    kind = TYPES[fields.pop("_")]
    if issubclass(kind, tuple):
        return kind(**fields)
    value = kind()
    for name, default in vars(value).items():
        if isinstance(default, dict | list | tuple) and type(fields.get(name, default)) is not type(default):
            raise TypeError(f"{name} is damaged")
    vars(value).update(fields)
    return value
