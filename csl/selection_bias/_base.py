"""The part that the regressors share: an outcome that is NaN where it was not seen, and named terms."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score

from csl._estimator.encoding import MOST_INDICATORS, Encoding, TextColumn, Values
from csl._estimator.tables import RawTableMixin, column_positions, learn_encoding, read_values, training_table
from csl._input.targets import read_outcomes
from csl._input.weights import row_weights
from csl.exceptions import CslWarning, InputError


class SelectedOutcomeRegressor(RawTableMixin, RegressorMixin, BaseEstimator, ABC):
    """A regressor that is fitted on all the rows, with NaN for each outcome that was not seen."""

    @abstractmethod
    def predict(self, X: Any) -> NDArray[np.float64]:
        """The outcome of each row, were it seen."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the rows whose outcome was seen."""
        predicted = self.predict(X)
        y, weights, seen = _read_seen(y, sample_weight, len(predicted))
        return float(r2_score(y[seen], predicted[seen], sample_weight=weights[seen]))

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
        """The table, the outcomes, the weights, and which rows have both an outcome and some weight."""
        X = training_table(self, X)
        outcomes, weights, seen = _read_seen(y, sample_weight, X.shape[0])
        if not np.isnan(outcomes).any() and np.mean(outcomes == 0) > 0.5:
            warnings.warn(
                "Most of y is 0, and each 0 counts as an outcome. If it means no response, make it NaN.",
                CslWarning,
                stacklevel=3,
            )
        return X, outcomes, weights, seen


def _read_seen(
    y: Any, sample_weight: Any, n_rows: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.bool_]]:
    outcomes, weights = read_outcomes(y, n_rows), row_weights(sample_weight, n_rows)
    seen = ~np.isnan(outcomes) & (weights > 0)
    if not seen.any():
        raise InputError("y is blank (NaN) in every row, so no outcome was seen.")
    return outcomes, weights, seen


@dataclass(frozen=True)
class Terms:
    """The terms of a linear equation in some columns. A text column's commonest category is the baseline."""

    positions: list[int]
    encoding: Encoding

    @classmethod
    def learn(cls, X: Any, features: Any, what: str) -> tuple[Self, NDArray[np.float64]]:
        """The terms for the columns named in ``features``, and their values [row, term]."""
        positions = column_positions(X, features, what)
        encoding, values = learn_encoding(X, positions)
        terms = cls(positions, encoding)
        return terms, terms._matrix(values, X.shape[0])

    def __call__(self, X: Any) -> NDArray[np.float64]:
        return self._matrix(read_values(self.encoding, X, self.positions), X.shape[0])

    def names(self) -> list[str]:
        names = []
        for column in self.encoding.columns:
            if isinstance(column, TextColumn):
                levels = column.levels[1:MOST_INDICATORS]
                names += [f"{column.name} is {'blank' if level is None else level}" for level in levels]
            else:
                names += [str(column.name), *[f"{column.name} is blank"] * column.flags_blanks]
        return names

    def _matrix(self, values: Values, n_rows: int) -> NDArray[np.float64]:
        terms = []
        for column, x in zip(self.encoding.columns, values, strict=True):
            terms += column.features(x)[1:] if isinstance(column, TextColumn) else column.features(x)
        return np.array(terms, dtype=np.float64).reshape(len(terms), n_rows).T
