"""Answers the hook and status line calls of a wrapped run."""

from __future__ import annotations

import time

from claude_wrap import display
from claude_wrap.claude import payloads, status_line
from claude_wrap.claude.settings_files import ClaudeSettings
from claude_wrap.drivers.engine import Engine
from claude_wrap.drivers.sensing import SEARCH_IN_HOOK, sense_usage
from claude_wrap.hook_client import stack
from claude_wrap.policy import model as m
from claude_wrap.terminal.channel import Call


class Switchboard:
    def __init__(self, engine: Engine, claude_settings: ClaudeSettings) -> None:
        self._engine, self._claude_settings = engine, claude_settings
        self._held: list[tuple[Call, m.ToolCall]] = []
        self._status_calls: list[tuple[Call, payloads.Json]] = []
        self._hooks_heard = 0
        self._users_rows: bytes | None = None
        self._users_rows_for = ""
        self._users_rows_at = 0.0
        self.last_words = ""
        self.first_folder = ""  # where Claude works, which --worktree changes

    def take(self, call: Call) -> None:
        """Whatever goes wrong, Claude gets its answer."""
        try:
            if self._take(call):
                return
        except Exception as error:
            self._engine.fault(f"a hook's input could not be handled: {error!r}"[:300])
        call.answer()

    def _take(self, call: Call) -> bool:
        """True if the call is answered, or kept for later."""
        if call.request.startswith(b"\0"):
            self._users_rows = call.request[1:].replace(b"\0", b"")
            return False
        engine, payload = self._engine, payloads.parse(call.request)
        if payloads.is_status(payload):
            engine.hook(payload)
            self._status_calls.append((call, payload))
            return True
        self._hooks_heard += 1
        self.first_folder = self.first_folder or payloads.text(payload, "cwd")
        name = payloads.text(payload, "hook_event_name")
        if name not in payloads.ANSWERED:
            call.answer()
        elif name != "UserPromptSubmit":
            sense_usage(engine, SEARCH_IN_HOOK)
        # In print mode a turn ends with its process, which may not even wait for StopFailure.
        if (
            name in ("Stop", "StopFailure")
            and engine.policy.run.surface == "print"
            and not payload.get("agent_id")
        ):
            self.last_words = payloads.text(payload, "last_assistant_message")
            return True
        answer = engine.hook(payload)
        if answer and answer.verdict == "hold":
            self._held.append((call, m.ToolCall(time.time(), bool(payload.get("agent_id")))))
        elif name in payloads.ANSWERED:
            call.answer(payloads.output_for(name, answer))
        return True

    def ask_again(self) -> None:
        for call, tool_call in list(self._held):
            answer = None if call.abandoned() else self._engine.feed(tool_call)
            if not answer or answer.verdict != "hold":
                self._held.remove((call, tool_call))
                call.answer(payloads.output_for("PreToolUse", answer))

    def answer_status_lines(self, presses: int = 0) -> None:
        while self._status_calls:
            call, payload = self._status_calls.pop(0)
            output = b""
            try:
                row = display.status_row(self._engine.policy.phase, self._engine.view()).encode()
                output = self._below_users_line(row, payload, presses)
            finally:
                call.answer(output)

    def _below_users_line(self, row: bytes, payload: payloads.Json, presses: int) -> bytes:
        line = self._claude_settings.status_line()
        if not line:
            return row
        cause = status_line.cause(line, payload, (presses, self._hooks_heard))
        if self._users_rows is not None and status_line.is_current(
            line, cause, self._users_rows_for, self._users_rows_at
        ):
            return stack(self._users_rows, row)
        self._users_rows, self._users_rows_for, self._users_rows_at = None, cause, time.time()
        return row + b"\0" + payloads.text(line, "command").encode()
