"""Effects on the machine."""
