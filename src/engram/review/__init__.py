"""Memories against git history and the code that they describe."""
