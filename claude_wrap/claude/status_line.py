"""Our refresh must not run the user's status line more often than Claude alone would."""

import json
import time

from claude_wrap.claude.payloads import Json, dig, number


def cause(line: Json, payload: Json, activity: object) -> str:
    """Changes when Claude would have run the line anyway. `cost` also holds a running clock."""
    return json.dumps([line, payload | {"cost": dig(payload, "cost", "total_cost_usd")}, activity])


def is_current(line: Json, cause_now: str, cause_then: str, then: float) -> bool:
    their_refresh = number(line, "refreshInterval") or float("inf")
    return cause_now == cause_then and abs(time.time() - then) < their_refresh - 0.5
