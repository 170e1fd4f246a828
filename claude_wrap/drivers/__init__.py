"""Wiring between one surface (terminal, print mode, hooks, webhook, log) and the policy."""
