"""Decisions by least expected cost (Zadrozny and Elkan, 2001)."""

from csl.decision.direct import DirectDecisionClassifier, decide
from csl.decision.metacost import MetaCostClassifier

__all__ = ["DirectDecisionClassifier", "MetaCostClassifier", "decide"]
