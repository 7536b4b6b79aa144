"""The whole work of each command, free of any interface."""
