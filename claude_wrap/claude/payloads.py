"""Hook and status line input as events, and answers as hook output."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from claude_wrap.policy import model as m

if TYPE_CHECKING:
    from claude_wrap.screen.wording import Wording

Json = dict[str, Any]
NOTICES = {
    "quota_auto_resume_fired": m.Notice("own_wait_fired"),
    "permission_prompt": m.Notice("dialog"),
    "elicitation_dialog": m.Notice("dialog"),
}
MACHINE_MADE = ("<task-notification", "<system-reminder", "<teammate-message", "<channel ")
ANSWERED = ("UserPromptSubmit", "PreToolUse", "PostToolBatch")


def parse(raw: bytes | str) -> Json:
    """Raises ValueError."""
    try:
        payload = json.loads(raw)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(payload, dict):
        raise ValueError("it is not a JSON object")
    return payload


def dig(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text(value: Any, *path: str) -> str:
    found = dig(value, *path)
    return found.encode(errors="replace").decode() if isinstance(found, str) else ""  # no lone surrogates


def number(value: Any, *path: str) -> float | None:
    found = dig(value, *path)
    return found if type(found) in (int, float) and abs(found) < 1e15 and math.isfinite(found) else None


def bars_from(windows: Any, percent: str, resets: str, scale: int = 1) -> dict[str, m.Bar]:
    return {
        window: m.Bar(round(used * scale, 2), number(windows, window, resets))
        for window in m.WINDOWS
        if (used := number(windows, window, percent)) is not None
    }


def events_from(payload: Json, session: str, wording: Callable[[], Wording], now: float) -> list[m.Event]:
    """`session` is the conversation known so far. Wordings are loaded only when a message needs them."""
    name = text(payload, "hook_event_name")
    if is_status(payload):
        return [_status(payload)]
    events: list[m.Event] = []
    said_session = text(payload, "session_id")
    source = text(payload, "source") if name == "SessionStart" else ""
    if said_session and (said_session != session or source in ("startup", "clear")):
        transcript, model = text(payload, "transcript_path"), text(payload, "model")
        events.append(m.Session(said_session, transcript, model, source))
    subagent, message = bool(payload.get("agent_id")), text(payload, "last_assistant_message")
    match name:
        case "UserPromptSubmit":
            prompt = text(payload, "prompt")
            events.append(m.Prompt(prompt, prompt.lstrip().startswith(MACHINE_MADE)))
        case "Stop" if not subagent:
            lists = (payload.get("background_tasks"), payload.get("session_crons"))
            running = sum(len(each) for each in lists if isinstance(each, list))
            events.append(m.TurnEnded(message, running, wording().is_checkpoint(message)))
        case "StopFailure":
            stop = wording().refusal(text(payload, "error"), message, now)
            events.append(m.Refused(stop._replace(agents=subagent)))
        case "Notification" if (kind := text(payload, "notification_type")) in NOTICES:
            events.append(NOTICES[kind])
        case "Notification" if text(payload, "notification_type") == "idle_prompt":
            events.append(m.Interrupted())
        case "PreToolUse":
            events.append(m.ToolCall(now, subagent))
        case "PostToolBatch":
            events.append(m.ToolsDone(subagent))
    return events


def is_status(payload: Json) -> bool:
    return payload.get("hook_event_name") in (None, "Status")


def _status(payload: Json) -> m.Status:
    tokens = number(payload, "context_window", "total_input_tokens")
    return m.Status(
        bars_from(payload.get("rate_limits"), "used_percentage", "resets_at"),
        number(payload, "cost", "total_api_duration_ms") or 0,
        text(payload, "model", "id"),
        None if tokens is None else int(tokens),
        number(payload, "prompt_cache", "expires_at"),
        text(payload, "prompt_cache", "ttl") == "5m",
    )


def output_for(hook: str, answer: m.Answer | None) -> bytes:
    if answer is None:
        return b""
    specific: Json = {"hookEventName": hook}
    if answer.verdict == "refuse":
        output: Json = {"decision": "block", "reason": answer.text}
    elif answer.verdict == "deny":
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": answer.text}
        # Without `continue`, a deny costs one more model request.
        output = {"continue": False, "stopReason": answer.text, "hookSpecificOutput": specific}
    else:
        output = {"hookSpecificOutput": specific | {"additionalContext": answer.text}}
    return json.dumps(output).encode()
