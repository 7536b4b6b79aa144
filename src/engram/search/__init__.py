"""What matches these words."""
