"""What every layer shares: errors, records, safe text, files and locks."""
