"""Helpers that every layer shares: errors, data classes, safe text, files and locks."""
