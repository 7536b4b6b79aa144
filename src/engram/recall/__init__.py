"""What bears on this work."""
