"""Finds git worktrees, and holds all the code that runs git or parses its output."""
