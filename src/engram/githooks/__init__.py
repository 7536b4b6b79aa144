"""Installs, removes and checks engram's git hooks. Their scripts are in the top-level hooks/."""
