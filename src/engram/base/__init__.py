"""What every layer shares: errors, findings, locks and safe text."""
