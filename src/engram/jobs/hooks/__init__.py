"""Installing the git hooks, which are the files in scripts/."""
