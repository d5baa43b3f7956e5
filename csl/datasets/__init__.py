"""Simulated data for examples and tests. None of it describes real people."""

from csl.datasets.diagnosis import Cases, make_clinic, make_naive_bayes

__all__ = ["Cases", "make_clinic", "make_naive_bayes"]
