"""Coding agents: setting one up through its project config, and answering its hooks."""
