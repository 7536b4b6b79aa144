"""The SQLite cache of memories, the sources of memory files, and the sync between the two."""
