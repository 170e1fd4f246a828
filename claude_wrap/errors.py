"""The one error that is shown to users."""

import sys


class UserError(Exception):
    """A fault that the user can mend. The message is one line, with the cause and the remedy."""


def printable(text: str) -> str:
    """Makes text safe for one line of a terminal: control characters become spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def say(message: object, program: str = "claude-wrap") -> None:
    print(f"{program}: {printable(str(message))}", file=sys.stderr, flush=True)
