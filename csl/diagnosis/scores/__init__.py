"""Scores to offer the search, each as a column of price 0 that requires its inputs."""
