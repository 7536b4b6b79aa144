"""Finding the memories that are relevant to some files or to a task."""
