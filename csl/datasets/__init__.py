"""Simulated data for examples and tests. None of it describes real people."""

from csl.datasets.campaign import make_campaign
from csl.datasets.diagnosis import Cases, make_clinic, make_naive_bayes

__all__ = ["Cases", "make_campaign", "make_clinic", "make_naive_bayes"]
