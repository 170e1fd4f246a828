"""Follows the terminal modes that the child turns on, so that they can be undone if it dies."""

import re

# Application keys, mouse, focus, paste, synchronised output, theme reports, win32 input, other screen.
PRIVATE = (1, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004, 2026, 2031, 9001, 47, 1047, 1049)
CURSOR = 25
CHANGE = rb"\x1b\[(?:\?([\d;]{1,40})([hl])|([<>])(\d{0,4})u|>4(;\d)?m|(2[23]);0t)"
LONGEST = 48
# For when nothing is known. 1047 leaves the other screen, and is harmless on the main one.
UNDO_ALL = (
    b"".join(b"\x1b[?%dl" % mode for mode in PRIVATE if mode not in (47, 1049))
    + b"\x1b[<u\x1b[>4m\x1b[?25h\x1b[0m"
)


class Modes:
    def __init__(self) -> None:
        self._on: set[int] = set()
        self._keyboard_depth = self._titles_pushed = 0
        self._other_keys = False
        self._tail = b""

    def feed(self, data: bytes) -> None:
        data, end = self._tail + data, 0
        for match in re.finditer(CHANGE, data):
            numbers, action, stack, count, level, title = match.groups()
            end = match.end()
            if numbers:
                for mode in (int(number) for number in numbers.split(b";") if number):
                    if mode == CURSOR or mode in PRIVATE:
                        changed = action == (b"l" if mode == CURSOR else b"h")
                        (self._on.add if changed else self._on.discard)(mode)
            elif stack:
                step = 1 if stack == b">" else -int(count or 1)
                self._keyboard_depth = max(0, self._keyboard_depth + step)
            elif title:
                self._titles_pushed = max(0, self._titles_pushed + (1 if title == b"22" else -1))
            else:
                self._other_keys = level not in (None, b";0")
        self._tail = data[max(end, len(data) - LONGEST) :]

    def undo(self) -> bytes:
        undo = b"\x1b[<%du" % self._keyboard_depth if self._keyboard_depth else b""
        undo += b"\x1b[>4m" * self._other_keys + b"\x1b[23;0t" * bool(self._titles_pushed)
        undo += b"".join(b"\x1b[?%dl" % mode for mode in PRIVATE if mode in self._on)
        undo += b"\x1b[?25h" * (CURSOR in self._on)
        return undo and undo + b"\x1b[0m"
