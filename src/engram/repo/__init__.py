"""Where a worktree's files are, and how git is run."""
