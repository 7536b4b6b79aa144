"""Connecting a coding agent through its project config."""
