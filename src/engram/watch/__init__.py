"""The sync daemon."""
