"""The cases that a fit learns from."""
