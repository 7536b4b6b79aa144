"""Optional vectors for semantic search."""
