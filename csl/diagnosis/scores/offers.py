"""A score with its outputs on the rows to learn from, as columns and questions like any others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from csl.diagnosis.questions.kinds import Categories, Cuts, Question
from csl.diagnosis.training.sample import Feature
from csl.policy.scores import Model, Score, ScoreColumn

_RARE = [round(digits * 10.0**power, 6) for power in (-4, -3, -2) for digits in (1, 1.5, 2, 3, 4, 5, 7)]
_UNLIKELY = np.array([*_RARE, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45])
_CHANCES = np.concatenate([_UNLIKELY, [0.5], (1 - _UNLIKELY[::-1]).round(6)])


@dataclass(frozen=True, eq=False)
class Offer:
    score: Score
    #: [output, row]. A model's are out of fold: what it says of a case that it has not seen.
    outputs: NDArray[np.float64]

    @cached_property
    def questions(self) -> list[Question]:
        """Any whole number of points. Of a model, round chances, and with many classes its verdict."""
        score = self.score
        if not isinstance(score, Model):
            return [Cuts(Feature(ScoreColumn(score), score), np.unique(self.outputs)[:-1])]
        chances = [Cuts(Feature(ScoreColumn(score, each), score), _CHANCES) for each in range(score.verdict)]
        if len(chances) == 2:
            return [chances[1]]
        decisions = tuple(range(score.errors.shape[1]))
        return [*chances, Categories(Feature(ScoreColumn(score, score.verdict), score, decisions))]

    @cached_property
    def cuts(self) -> list[tuple[Cuts, NDArray[np.intp]]]:
        """The questions with thresholds, and each row's code for them."""
        questions = [each for each in self.questions if isinstance(each, Cuts)]
        return [(each, each.codes(self.values(each)).astype(np.intp)) for each in questions]

    def under(self, errors: NDArray[np.float64]) -> "Offer":
        """A model whose verdict is the cheapest decision at these error costs."""
        if not isinstance(self.score, Model) or np.array_equal(self.score.errors, errors):
            return self
        chances = self.outputs[:-1]
        return Offer(
            replace(self.score, errors=errors), np.vstack([chances, (chances.T @ errors).argmin(axis=1)])
        )

    def take(self, rows: NDArray[np.intp]) -> "Offer":
        return Offer(self.score, self.outputs[:, rows])

    def values(self, question: Question) -> NDArray[np.float64]:
        column = question.feature.column
        assert isinstance(column, ScoreColumn)
        return self.outputs[column.output]


def outputs_on(score: Score, features: Sequence[Feature], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """A score's outputs for the values of a sample."""
    by_column = {
        feature.column: (cells, feature.decode) for feature, cells in zip(features, values.T, strict=True)
    }
    return score.outputs(np.array([each.bands_of(*by_column[each.column]) for each in score.inputs]))
