"""Any file as a table of text."""
