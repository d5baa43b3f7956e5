"""A flow chart as a table that a person can type: step, test, if, then."""
