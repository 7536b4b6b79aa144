"""Memories that may no longer fit the code which their `paths` name."""
