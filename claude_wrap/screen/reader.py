"""A snapshot as a typed reading. What is not recognised is "unknown", and gets no key."""

from __future__ import annotations

import re

from claude_wrap.policy.model import Screen, View
from claude_wrap.screen.panel import read_bars
from claude_wrap.screen.patterns import normal
from claude_wrap.screen.snapshot import DIM, INVERSE, Snapshot, plain
from claude_wrap.screen.turn import blocks_upwards, last_prompt, read_ending
from claude_wrap.screen.wording import Wording

RULES = ("─", "▔", "━")
BOX_MARKS = ("❯\xa0", ">\xa0")
# A hint or a completion is dim, but for its first letter, which shows the cursor.
GHOST = re.compile(f"(?:.{INVERSE})?(?:\\s*.{DIM})+\\s*\\Z", re.DOTALL)
LONGEST_DRAFT = 4000
NEAR_BOX = 40


def read_screen(snapshot: Snapshot, wording: Wording, now: float) -> Screen:
    rows = [plain(row) for row in snapshot.rows]
    rules = [y for y, row in enumerate(rows) if _is_rule(row)]
    if len(rules) >= 2 and _is_box(rows, rules[-2], rules[-1]):
        screen = _read_around_box(snapshot, rows, rules[-2], rules[-1], wording, now)
    else:
        screen = _read_overlay([*map(plain, snapshot.above), *rows], wording, now)
    return screen._replace(turns=snapshot.turns)


def _is_rule(row: str) -> bool:
    return row.startswith(RULES) and row.count(row[0]) >= 8


def _is_box(rows: list[str], top: int, bottom: int) -> bool:
    indented = all(row[:1] in " \xa0" for row in rows[top + 2 : bottom] + rows[bottom + 1 :])
    return indented and rows[top + 1].startswith(BOX_MARKS)


def _draft(marked_rows: list[str]) -> str:
    text = "\n".join(marked_rows).partition("\xa0")[2].lstrip(DIM + INVERSE)[-LONGEST_DRAFT:]
    if text.rstrip().endswith(DIM):
        # Searching from the first dim cell keeps this linear.
        ghost = GHOST.match(text, max(0, text.find(DIM) - 3)) or GHOST.match(text, max(0, text.find(DIM) - 1))
        text = text[: ghost.start()] if ghost else text
    return plain(text).strip()


def _read_around_box(
    snapshot: Snapshot, rows: list[str], top: int, bottom: int, wording: Wording, now: float
) -> Screen:
    patterns = wording.patterns
    footer = normal(" ".join(rows[bottom + 1 :]))
    edge = normal(" ".join(rows[max(0, top - 2) : top + 1]))  # the fullscreen renderer has notices here
    last = next(blocks_upwards(rows[max(0, top - NEAR_BOX) : top]), None)
    activity = normal(last.head[:300]) if last else ""
    spinning = bool(patterns.find("spinner", activity))
    draft = _draft(snapshot.rows[top + 1 : bottom])
    view: View = "draft" if draft else "empty"
    if any(patterns.find("session_list", text) for text in (normal(snapshot.title), footer)):
        return Screen("dialog", session_list=True)
    if patterns.find("not_for_prompts", f"{rows[top]} {footer}"):
        view = "dialog"
    elif snapshot.busy_title or spinning or patterns.find("busy", footer):
        view = "busy"
    elif patterns.find("scrolled", edge):
        view = "scrolled"
    low_priority = patterns.first(footer, "low_priority_on", "low_priority_offered").removeprefix(
        "low_priority_"
    )
    armed = patterns.find("own_wait", footer)
    screen = Screen(
        view,
        draft,
        own_wait="armed" if armed else "",
        low_priority=low_priority,
        allowance=patterns.first(f"{footer} {activity * spinning}", "wrap_up", "credits"),
        stashed=bool(patterns.find("stashed", f"{edge} {footer}")),
        vim_insert=bool(patterns.find("vim_insert", footer)),
    )
    if view == "busy":
        return screen
    if view != "scrolled":
        conversation = [*map(plain, snapshot.above), *rows[:top]]
        ending = read_ending(conversation, wording, now)
        if not snapshot.turns:  # the title is turned off, so it counts no turns
            screen = screen._replace(prompt=last_prompt(conversation, wording))
        screen = screen._replace(stop=ending.stop, replied=ending.replied, cleared=ending.cleared)
        if not armed and "own_wait_cancelled" in ending.notices:
            screen = screen._replace(own_wait="cancelled")
        if low_priority == "offered" and "low_priority_off" in ending.notices:
            screen = screen._replace(low_priority="turned_off")
    if armed and not screen.stop:
        screen = screen._replace(stop=wording.unnamed_limit(footer[armed.start() :][:80], now))
    return screen


def _read_overlay(rows: list[str], wording: Wording, now: float) -> Screen:
    """A menu, panel or dialog replaces the box, below a rule that may have scrolled off the top."""
    patterns = wording.patterns
    rule = next((y for y in reversed(range(len(rows))) if _is_rule(rows[y])), None)
    if rule is None:
        return Screen()
    body = rows[rule + 1 :]
    text, ending = normal(" ".join(body)), read_ending(rows[:rule], wording, now)
    screen = Screen(stop=ending.stop, own_wait="cancelled" if "own_wait_cancelled" in ending.notices else "")
    if any(row[:1] not in " \xa0╌" for row in body):
        return screen
    if patterns.find("usage_panel", text):
        return screen._replace(
            view="usage_panel",
            bars=read_bars(body, wording, now),
            bars_state=patterns.first(text, "bars_stale", "bars_loading").removeprefix("bars_"),
            more_below=text.endswith("↓"),
        )
    if patterns.find("limit_menu", text):
        return screen._replace(view="menu", stop=ending.stop or wording.unnamed_limit(text, now))
    return screen._replace(view="dialog" if patterns.find("dialog", text) else "unknown")
