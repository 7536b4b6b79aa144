"""Installing the git hooks. The scripts themselves are the top-level hooks/ folder."""
