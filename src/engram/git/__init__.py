"""Where a worktree's files are, and the only code that runs git or reads its output."""
