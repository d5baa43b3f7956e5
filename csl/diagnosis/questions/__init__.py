"""The questions that a search may ask of each column."""
