"""Puts the hooks and the status line into Claude's settings, and takes them out again."""

from __future__ import annotations

import json
import os
import re
import sys
import time
from glob import escape, glob

from claude_wrap import files, paths
from claude_wrap.claude import settings_files
from claude_wrap.claude.run_settings import (
    REFRESH_SECONDS,
    TOOL_HOOKS,
    TURN_HOOKS,
    hook_table,
    status_line_over,
    with_hooks,
)
from claude_wrap.claude.settings_files import INSTALLED_MARK, Json, original_status_line, table
from claude_wrap.claude.shell import for_both, for_powershell, for_sh, python_words
from claude_wrap.errors import UserError

WATCH_TIMEOUT = 8 * 86400  # longer than a weekly limit
SCRIPT = os.path.join(paths.PACKAGE, "installed_hook.py")


def settings_path(project: bool) -> str:
    return settings_files.project_file(os.getcwd()) if project else settings_files.user_file()


def command(
    role: str, project: bool, replaced: Json | None = None, windows: bool = sys.platform == "win32"
) -> str:
    """It is silent once the package is gone, but for the status line that it replaced, which runs again."""
    mark = INSTALLED_MARK + ("" if replaced is None else ":" + json.dumps(replaced).encode().hex())
    theirs = (replaced or {}).get("command")
    if project:  # a shared file holds no local path, and must work for everyone who clones it
        words = ["claude-wrapctl", "hook", role, mark, "project"]
        sh = 'PATH="$PATH:$HOME/.local/bin"; command -v claude-wrapctl >/dev/null'
        powershell = "Get-Command claude-wrapctl -ErrorAction Ignore"
    else:
        words = python_words(SCRIPT, role, mark)
        sh = f"[ -x {for_sh(words[0])} ] && [ -f {for_sh(SCRIPT)} ]"
        powershell = " -and ".join(
            f"(Test-Path -LiteralPath {for_powershell(each)})" for each in (words[0], SCRIPT)
        )
    sh += f" && exec {for_sh(*words)}; " + (f"eval {for_sh(theirs)}" if isinstance(theirs, str) else "exit 0")
    powershell = f"if ({powershell}) {{ & {for_powershell(*words)}; exit $LASTEXITCODE }}"
    if isinstance(theirs, str):
        powershell += f"; Invoke-Expression {for_powershell(theirs)}"
    return for_both(sh, powershell) if windows or project else sh


def with_ours(settings: Json, project: bool, source: str) -> Json:
    clean = without_ours(settings)
    hooks = hook_table(command("event", project), (*TURN_HOOKS, *TOOL_HOOKS, "SessionEnd"))
    watch = {
        "type": "command",
        "command": command("watch", project),
        "asyncRewake": True,
        "timeout": WATCH_TIMEOUT,
        "rewakeSummary": "claude-wrap",
        "rewakeMessage": "Automatic message from claude-wrap:",
    }
    hooks["UserPromptSubmit"][0]["hooks"].append(watch)
    theirs = table(clean, "statusLine")
    line = status_line_over(theirs, command("statusline", project, theirs), REFRESH_SECONDS)
    return with_hooks(clean, hooks, source) | {"statusLine": line}


def without_ours(settings: Json) -> Json:
    def ours(hook: object) -> bool:
        return isinstance(hook, dict) and INSTALLED_MARK in str(hook.get("command"))

    def theirs(groups: list[object]) -> list[object]:
        kept = []
        for group in groups:
            hooks = group.get("hooks") if isinstance(group, dict) else None
            if not isinstance(group, dict) or not isinstance(hooks, list) or not any(map(ours, hooks)):
                kept.append(group)
            elif rest := [hook for hook in hooks if not ours(hook)]:
                kept.append(group | {"hooks": rest})
        return kept

    clean = dict(settings)
    if INSTALLED_MARK in json.dumps(hooks := table(settings, "hooks")):
        left = {
            event: theirs(groups) if isinstance(groups, list) else groups for event, groups in hooks.items()
        }
        clean["hooks"] = {event: groups for event, groups in left.items() if groups or not hooks[event]}
    if ours(line := table(settings, "statusLine")):
        clean["statusLine"] = original_status_line(line)
    return {key: value for key, value in clean.items() if value or value == settings[key]}


def install(project: bool) -> str:
    path = settings_path(project)
    text = files.read_text(path)
    settings = settings_files.parse(text or "", path)
    wanted = with_ours(settings, project, path)
    if is_current(settings, project) and wanted["statusLine"] == settings.get("statusLine"):
        return f"The hooks are already in {path}"
    note = ""
    if text is not None:
        backup = f"{path}.{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.bak"
        files.rewrite_text(backup, text, like=path)
        note = f" The file as it was is {backup}"
    files.rewrite_text(path, _laid_out_like(text or "", wanted))
    return f"Added the hooks and the status line to {path}.{note}"


def is_current(settings: Json, project: bool) -> bool:
    """Whether all the hooks are there, and name this copy of claude-wrap."""
    present = table(settings, "hooks")
    wanted = with_ours({}, project, "")["hooks"]
    return all(
        isinstance(present.get(event), list) and wanted[event][0] in present[event] for event in wanted
    )


def uninstall(project: bool) -> str:
    path = settings_path(project)
    text = files.read_text(path) or ""
    settings = settings_files.parse(text, path)
    clean = without_ours(settings)
    if clean == settings:
        return f"There are no claude-wrap hooks in {path}"
    backups = sorted(glob(escape(path) + ".*-*-*.bak"), reverse=True)
    originals = (_text_if_it_became(backup, clean, project) for backup in backups)
    if clean or backups or os.path.islink(path):
        files.rewrite_text(
            path, next((each for each in originals if each is not None), _laid_out_like(text, clean))
        )
    else:  # `install` made the file
        os.unlink(path)
    return f"Removed the hooks and the status line from {path}"


def _text_if_it_became(backup: str, clean: Json, project: bool) -> str | None:
    """If nothing else has changed since, the backup restores the file to the byte."""
    try:
        text = files.read_text(backup) or ""
        then = without_ours(with_ours(settings_files.parse(text, backup), project, backup))
    except UserError:
        return None
    return text if then == clean and INSTALLED_MARK not in text else None


def _laid_out_like(before: str, settings: Json) -> str:
    indent = re.search(r'^([ \t]+)"', before, re.MULTILINE)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    text = text.encode(errors="backslashreplace").decode()  # a lone surrogate goes back to its escape
    return text.replace("\n", "\r\n") if "\r\n" in before else text
