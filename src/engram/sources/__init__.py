"""Where memory files are read from: the working tree, the index or a commit."""
