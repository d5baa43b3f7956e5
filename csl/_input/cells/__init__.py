"""What one cell of text means."""
