"""Searching memories by keywords and, optionally, by meaning: queries, ranking and snippets."""
