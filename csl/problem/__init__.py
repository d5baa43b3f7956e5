"""What a search is given."""

from csl.problem.problem import Problem

__all__ = ["Problem"]
