"""Columns that a policy works out for itself from several results. Each costs only the tests behind it."""

from csl.policy.scores.bands import Bands
from csl.policy.scores.model import Model
from csl.policy.scores.points import Points
from csl.policy.scores.score import Score, ScoreColumn, score_of

#: What a chart may ask about: single results, or points too, or models too.
QUESTIONS = ("simple", "points", "models")

__all__ = ["QUESTIONS", "Bands", "Model", "Points", "Score", "ScoreColumn", "score_of"]
