"""The watcher: a daemon that syncs each worktree's cache whenever its memory files change."""
