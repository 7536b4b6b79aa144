"""Freshness: the sources of memory files, the store, and the sync between them."""
