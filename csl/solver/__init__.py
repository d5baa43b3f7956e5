"""The exact search, and the check of its two engines against each other."""

from csl.solver.search import solve

__all__ = ["solve"]
