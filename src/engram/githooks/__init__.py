"""Installing the git hooks, whose scripts are in hooks/ at the top of the repository."""
