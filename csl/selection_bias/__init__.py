"""Amounts that are seen only for those who respond, and corrections for that selection."""

from csl.selection_bias.heckman import HeckmanRegressor
from csl.selection_bias.regression import CappedLinearRegressor, ProbabilityAttributeRegressor

__all__ = ["CappedLinearRegressor", "HeckmanRegressor", "ProbabilityAttributeRegressor"]
