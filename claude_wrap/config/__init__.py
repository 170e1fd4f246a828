"""The settings: their schema, their layers, and edits to the user's file."""
