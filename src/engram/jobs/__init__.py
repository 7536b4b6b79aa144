"""The logic of each command, with no argument parsing or printing."""
