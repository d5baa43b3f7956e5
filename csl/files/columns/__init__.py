"""A table's columns as values."""
