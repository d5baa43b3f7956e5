"""Cases as a matrix of numbers, and few enough of them to learn from quickly."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csl._estimator.folds import deal_folds, deal_groups
from csl._input.columns import factorize, in_double_precision
from csl._input.frames import Frame
from csl.costs.truth import Truth
from csl.diagnosis.training.canonical import Digests, category_order, column_order
from csl.diagnosis.training.cases import TrainingCases

#: A categorical column's rarer values are pooled, and take the fallback of each question.
MOST_CATEGORIES = 200
_PSEUDO_CASES = 5  # Pulls the shares of a rare category towards those of all rows.
_FOLDS = 4
_ROWS_FOR_TWO_FOLDS = 10_000  # Half of so many rows is plenty, and takes a third of the time.


@dataclass(frozen=True)
class Feature:
    """How one usable column is held as numbers."""

    column: Hashable
    test: Hashable
    #: The values that the codes stand for, with None for the blank. The code after the last is any other
    #: value. A numeric column has no categories, and NaN for a blank.
    categories: tuple[Any, ...] | None = None
    #: The only thresholds that a numeric column may have, if the user gave any.
    thresholds: tuple[float, ...] = ()

    @classmethod
    def of(cls, cases: TrainingCases, column: Hashable, rows: Digests | None = None) -> Self:
        """With the rows' digests, the commonest categories in canonical order. Without, all, sorted."""
        if cases.schema[column].is_measured:
            return cls(column, cases.test_of[column], thresholds=cases.constraints.thresholds.get(column, ()))
        codes, values = factorize(cases.frame[column])
        kept = range(len(values)) if rows is None else category_order(codes, rows)[:MOST_CATEGORIES]
        return cls(column, cases.test_of[column], tuple(values[code] for code in kept))

    @property
    def n_codes(self) -> int:
        return 0 if self.categories is None else len(self.categories) + 1

    def encode(self, cells: NDArray[Any]) -> NDArray[np.float64]:
        if self.categories is None:
            return in_double_precision(cells)
        codes, values = factorize(cells)
        index = {category: code for code, category in enumerate(self.categories)}
        return np.array([index.get(value, len(index)) for value in values], dtype=np.float64)[codes]

    def decode(self, values: NDArray[np.float64]) -> NDArray[Any]:
        if self.categories is None:
            return values
        return np.array([*self.categories, object()], dtype=object)[values.astype(np.intp)]


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows to learn from. Their weights add up to the number of cases that they are worth."""

    features: tuple[Feature, ...]
    values: NDArray[np.float64]  # [row, feature]
    truth: Truth
    #: Where each row is among the cases, for a sample that was drawn from them.
    rows: NDArray[np.intp] | None = None

    @classmethod
    def draw(cls, cases: TrainingCases, most: int, random: np.random.Generator) -> Self:
        """About ``most`` rows, or all if there are fewer."""
        rows, weights, counts = _choose_rows(cases.truth, most, random)
        truth = replace(cases.truth.take(rows), weights=weights, counts=counts)
        truth = replace(truth, weights=weights * (truth.n_cases / weights.sum()))
        sample = cls.of(replace(cases.take(rows), truth=truth))
        return replace(sample, rows=rows[sample.rows])

    @classmethod
    def of(cls, cases: TrainingCases) -> Self:
        """All the rows, sorted, so that the order of the rows and columns of X does not matter."""
        columns, digests = column_order(cases)
        features, truth = tuple(Feature.of(cases, column, digests) for column in columns), cases.truth
        sample = cls(features, encode(features, cases.frame), truth, np.arange(cases.frame.n_rows))
        return sample.take(np.lexsort([truth.weights, *sample.values.T, truth.labels]))

    @property
    def n_cases(self) -> float:
        return float(self.truth.weights.sum())

    def take(self, rows: NDArray[np.intp]) -> Self:
        among_cases = None if self.rows is None else self.rows[rows]
        return replace(self, values=self.values[rows], truth=self.truth.take(rows), rows=among_cases)

    def in_frame(self, frame: Frame) -> Self:
        """The same rows, with the values that they have in another frame of the cases."""
        assert self.rows is not None
        return replace(self, values=encode(self.features, frame.take(self.rows)))

    def select(self, positions: NDArray[np.intp]) -> Self:
        """Only some of the features."""
        features = tuple(self.features[position] for position in positions)
        return replace(self, features=features, values=self.values[:, positions])

    def fold_of_rows(self, random: np.random.Generator) -> NDArray[np.intp]:
        """A group shares a fold. So do copies of a case, unless cases agree by chance or by their nature."""
        labels, groups = self.truth.labels, self.truth.groups
        n_folds = _FOLDS if len(labels) < _ROWS_FOR_TWO_FOLDS else 2
        if groups is not None:
            return deal_groups(groups, labels, n_folds, random)
        log_cells = sum(np.log(len(np.unique(values))) for values in self.values.T)
        same = np.isclose(self.values[1:], self.values[:-1], rtol=0, atol=0, equal_nan=True)
        is_first = np.append(True, ~same.all(axis=1) | (labels[1:] != labels[:-1]))  # A sample is sorted.
        is_one_pattern_a_class = is_first.sum() < 2 * len(np.unique(labels))
        if log_cells < 2 * np.log(len(labels)) or is_one_pattern_a_class:
            return deal_folds(labels, n_folds, random)
        return deal_folds(labels[is_first], n_folds, random)[np.cumsum(is_first) - 1]

    def frame(self) -> Frame:
        """The rows in raw values, for a policy to route."""
        cells = {
            each.column: each.decode(values)
            for each, values in zip(self.features, self.values.T, strict=True)
        }
        return Frame(cells, len(self.values))


def encode(features: Sequence[Feature], frame: Frame) -> NDArray[np.float64]:
    """The frame as a matrix, [row, feature]."""
    values = np.empty((frame.n_rows, len(features)), order="F")
    for position, feature in enumerate(features):
        values[:, position] = feature.encode(frame[feature.column])
    return values


def _choose_rows(
    truth: Truth, most: int, random: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.float64], NDArray[np.float64]]:
    """Rows, weights and counts. Counted rows are repeated, and a rare class keeps all of its cases."""
    cases = truth.cases_by_row
    copies = np.clip(np.rint(cases), 1, 2**52 // len(cases)).astype(np.int64)
    # The last digits depend on the unit of the weights, and would settle ties between thresholds.
    digits, exponents = np.frexp(truth.weights / copies / (truth.weights / copies).max())
    weight_of_copy = np.ldexp(digits.round(6), exponents)
    sizes = np.bincount(truth.labels, copies).astype(np.int64)
    quota = _quota(sizes, most)
    rows, weights = [], []
    for label in np.flatnonzero(sizes):
        members, size = np.flatnonzero(truth.labels == label), int(sizes[label])
        chosen = np.arange(size) if size <= quota else random.choice(size, quota, replace=False)
        rows.append(members[np.searchsorted(np.cumsum(copies[members]), chosen, side="right")])
        weights.append(weight_of_copy[rows[-1]] * (size / len(chosen)))
    kept = np.concatenate(rows)
    return kept, np.concatenate(weights), np.minimum(cases / copies, 1.5)[kept]


def _quota(sizes: NDArray[np.int64], most: int) -> int:
    """The most rows that any class may give, so that all classes together give ``most``."""
    ascending = np.sort(sizes)
    left_over = most - (np.cumsum(ascending) - ascending)
    return max(int((left_over // np.arange(len(sizes), 0, -1)).max()), 1)


def category_shares(
    codes: NDArray[np.float64], n_codes: int, probabilities: NDArray[np.float64], weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Each category's smoothed share of each class, [code, class]."""
    totals = np.zeros((n_codes, probabilities.shape[1]))
    np.add.at(totals, codes.astype(np.intp), probabilities * weights[:, None])
    totals += _PSEUDO_CASES * totals.sum(axis=0) / totals.sum()
    return totals / totals.sum(axis=1, keepdims=True)
