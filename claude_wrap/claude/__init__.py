"""What is known of Claude Code's machine interface: arguments, settings, hooks, transcripts."""
