"""Whole jobs on a worktree's memories, free of any interface."""
