"""Calibrated class probabilities, and simulated rows for them to label."""
