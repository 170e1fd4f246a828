"""Recordings of the real CLI, with model-labelled readings, and screens from the field."""

import csv
import random
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from support import SCREENS, at

from claude_wrap.screen.mirror import Mirror
from claude_wrap.screen.patterns import shipped_patterns
from claude_wrap.screen.reader import read_screen
from claude_wrap.screen.snapshot import plain
from claude_wrap.screen.wording import Wording

PATTERNS = shipped_patterns()
INDEX = list(csv.DictReader((SCREENS / "index.tsv").read_text().splitlines(), delimiter="\t"))
NOW = at("2027-01-02T02:00Z")
BANNER = "You've hit your 5-hour limit · resets 6:20am (Europe/Brussels)"
RESULT = "  ⎿ \xa0"
RULE = "─" * 100


def labels(screen):
    stop = screen.stop.kind if screen.stop else "none"
    stop += "+offer" * (screen.low_priority == "offered")
    stop += ", wait cancelled by the user" * (screen.own_wait == "cancelled")
    if screen.low_priority == "turned_off":
        stop = "offer, turned off by the user"
    return stop, screen.view + ", a draft is stashed" * screen.stashed


@pytest.mark.parametrize("largest_piece", [10**6, 300, 7, 1])
@pytest.mark.parametrize("row", INDEX, ids=lambda row: row["name"])
def test_recordings_whole_and_in_pieces(row, largest_piece):
    data, sizes = (SCREENS / f"{row['name']}.bin").read_bytes(), random.Random(row["name"])
    mirror = Mirror(int(row["columns"]), int(row["rows"]), PATTERNS)
    while data:
        size = sizes.randint(1, largest_piece) if largest_piece < 10**6 else len(data)
        mirror.feed(data[:size])
        data = data[size:]
    shown = (SCREENS / f"{row['name']}.txt").read_text(encoding="utf-8")
    assert "\n".join(map(plain, mirror.snapshot().rows)).rstrip("\n") == shown.rstrip("\n")
    screen = read_screen(mirror.snapshot(), Wording(PATTERNS, ZoneInfo(row["zone"])), at(row["recorded_at"]))
    assert labels(screen) == (row["stop"], row["input"].removesuffix(", bars scrolled off the top"))
    if row["true_reset"] and row["stop"] != "checkpoint":
        assert 0 <= at(row["true_reset"]) - screen.stop.resets_at < 60
    if screen.view == "usage_panel":
        assert {name: bar.percent for name, bar in screen.bars.items()} == {"five_hour": 100, "seven_day": 20}
        assert screen.bars["five_hour"].resets_at == screen.stop.resets_at


def read(*rows, box="", footer="", below=None):
    mirror = Mirror(100, 32, PATTERNS)
    below = below or [f"❯\xa0{box}", RULE, f"  {footer}"]
    mirror.feed("\r\n".join([*rows, "", RULE, *below]).encode())
    return read_screen(mirror.snapshot(), Wording(PATTERNS, UTC), NOW)


@pytest.mark.parametrize("bullet", ["●", "⏺"])
def test_subagents_only(bullet):
    stop = read(f'{bullet} Agent "x" failed: Agent terminated early due to an API error:', f"  {BANNER}").stop
    assert (stop.kind, stop.agents) == ("five_hour", True)


@pytest.mark.parametrize(
    "rows",
    [
        ["❯ go", "● Bash(cat log)", RESULT + BANNER],
        ["❯ go", "⏺ Bash(cat log)", RESULT + "first", f"     {BANNER}"],
        ["❯ go", f"● {BANNER}"],
        ["❯ go", "● The log says:", "", f"  ⎿  {BANNER}"],
        [f"❯ {BANNER}"],
        ["❯ what is this?", f"  {BANNER}"],
        ["! cat log", RESULT + BANNER],
        ["❯ go", RESULT + BANNER, "❯ continue", "● Done."],
        ["❯ go", "● Read(x)", RESULT + "1 line", RESULT + "You've used 85% of your session limit"],
    ],
)
def test_quoted_text_is_no_stop(rows):
    assert read(*rows).stop is None


def test_a_picker_row_is_no_stop():
    screen = read("● Done.", below=["  Resume session", f"  ❯ {BANNER}", "  esc to cancel"])
    assert (screen.stop, screen.view) == (None, "dialog")


def test_a_banner_after_a_tool_s_own_output_is_a_stop():
    assert read("❯ go", "⏺ Bash(make)", RESULT + "ok", RESULT + BANNER).stop.kind == "five_hour"


def test_what_stays_below_a_stop_does_not_hide_it():
    tasks = ["", "  0/2 tasks done", "  ◻ Write parser", "  ◻ Ship at 3pm"]
    assert read("❯ go", "∷ API Error: 529 Overloaded.", *tasks).stop.kind == "transient"
    stop = read("❯ go", RESULT + "You've hit your monthly spend limit", RESULT + "A tip", *tasks).stop
    assert (stop.kind, stop.resets_at) == ("spend", None)


def test_a_far_banner_is_a_stop():
    assert read("❯ go", RESULT + BANNER, *[""] * 45, *["  ◻ a task"] * 45).stop.kind == "five_hour"


def test_the_time_comes_from_the_banner_and_not_the_status_line():
    screen = read("❯ go", RESULT + BANNER, footer="5h 100% · resets in 1 hr 47 min · resets 9pm")
    assert screen.stop.resets_at == at("2027-01-02T06:20+01:00")


def test_an_old_banner_above_a_spinner():
    screen = read("❯ go", RESULT + BANNER, "❯ continue", "", "✽ Thinking… (2s)")
    assert (screen.stop, screen.view) == (None, "busy")


@pytest.mark.parametrize(
    "rows, view",
    [
        (
            [
                "  What do you want to do?",
                "  ❯ 1. Upgrade your plan",
                "    2. Stop and wait for limit to reset",
            ],
            "menu",
        ),
        (["  What do you want to do?", "  ❯ 1. Buy more", "    2. Leave"], "dialog"),
        ([" Do you want to proceed?", " ❯ 1. Yes"], "dialog"),
        (["❯ 1. Yes", RULE], "unknown"),
        (["❯\xa0", RULE, "Password:"], "unknown"),
        (["!\xa0", RULE, "  ! for shell mode"], "unknown"),
        (["❯\xa0", RULE, "  search prompts: x"], "dialog"),
        (["❯\xa0", RULE, "  ⏵⏵ auto mode · enter to return · space to reply"], "dialog"),
    ],
)
def test_menus_dialogs_and_the_unknown(rows, view):
    assert read("❯ go", RESULT + BANNER, below=rows).view == view


@pytest.mark.parametrize(
    "box, draft",
    [
        ("\x1b[2mrun the tests\x1b[22m", ""),
        ("\x1b[7mr\x1b[27m\x1b[2mun\x1b[1Cthe tests\x1b[22m", ""),
        ("\x1b[7mr\x1b[27m", "r"),
        ("\x1b[7mr\x1b[27mun", "run"),
        ("\x1b[38;5;2mrun\x1b[39m", "run"),
        ("/usage \x1b[7m \x1b[27m\x1b[2m[days]\x1b[22m", "/usage"),
        ("\x1b[2m[Pasted text #1]\x1b[22m ok", "[Pasted text #1] ok"),
    ],
)
def test_a_hint_is_no_draft(box, draft):
    assert read(box=box).draft == draft


def test_the_wrap_up_notice_makes_a_checkpoint():
    notice = "● Approaching your 5-hour usage limit — Claude will wrap up the current step."
    assert read("❯ go", notice, "● Edited it.").stop.kind == "checkpoint"
    assert read("❯ go", notice, "❯ thanks", "● Welcome.").stop is None


def test_split_reads_give_the_same_reading_and_no_room_for_a_title():
    data, mirror = "hit\x1b[1Cyour ⎿\x1b]0;✳ title\x07".encode(), Mirror(40, 5, PATTERNS)
    room = []
    for byte in data:
        mirror.feed(bytes([byte]))
        room.append(mirror.between_sequences)
    assert mirror.snapshot().rows[0] == "hit your ⎿" and mirror.title == "✳ title"
    assert [size for size, free in enumerate(room, 1) if free] == [
        1,
        2,
        3,
        7,
        8,
        9,
        10,
        11,
        12,
        15,
        len(data),
    ]
