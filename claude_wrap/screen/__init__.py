"""Claude's output as a mirrored screen, and that screen as a typed reading."""
