"""One file for each command of `claude-wrapctl`, or each few that belong together."""
