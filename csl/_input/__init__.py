"""Private: what users pass, read and checked once."""
