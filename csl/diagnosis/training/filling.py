"""Results that nobody saw, filled in from cases that are alike: multiple imputation.

A tree for each test and class learns its results from the other tests. A case that lacks the test gets the
results of a donor in its leaf, so that they are real, and fit each other.

Fillings to judge a policy by each weigh the donors afresh, in a Bayesian bootstrap, and so differ by as
much as the records leave in doubt. Those to learn from do not, as that would only add noise.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from csl._input.columns import blanks
from csl._input.frames import Frame
from csl.diagnosis.teacher.design import Design
from csl.diagnosis.training.canonical import class_order
from csl.diagnosis.training.cases import TrainingCases
from csl.diagnosis.training.sample import Sample

_TO_LEARN, _TO_JUDGE = 4, 10  # Fillings.
_DONORS_IN_A_LEAF = 5
_MOST_DONORS = 2000  # Of one class, for one tree.
_MOST_PREDICTORS = 24
_RIDGE = 5.0
_LEAST_GAIN = 16.0  # What a split must explain, in variances around the forecast.
# A test that is more often blank than another helps to fill it, if this share of those who lack that have it.
_LEAST_OVERLAP = 0.2


def filled(cases: TrainingCases, seed: int, to_judge: bool = False) -> TrainingCases:
    """The cases with their fillings, if their blanks are tests not taken. The first is their ``frame``."""
    if cases.recorded is None:
        return cases
    recorded = replace(cases, frame=cases.recorded, fillings=())
    filler = _Filler(
        recorded.with_classes_in(class_order(recorded)), np.random.default_rng([seed, to_judge]), to_judge
    )
    fillings = tuple(filler.filling() for _ in range(_TO_JUDGE if to_judge else _TO_LEARN))
    return replace(cases, frame=fillings[0], fillings=fillings)


class _Unit(NamedTuple):
    """Features that are filled together, by position, and the rows that lack any of them."""

    features: list[int]
    lacks: NDArray[np.bool_]


class _Filler:
    def __init__(self, cases: TrainingCases, random: np.random.Generator, reweighs: bool) -> None:
        self._reweighs = reweighs
        self._frame, self._sample, self._random = cases.frame, Sample.of(cases), random
        sample, design = self._sample, Design(self._sample)
        assert sample.rows is not None
        self._rows = sample.rows
        self._is_blank = np.array([blanks(cases.frame[each.column])[sample.rows] for each in sample.features])
        #: By feature: its scores on a normal scale, [row, score], and the row that each cell comes from.
        self._scores = [
            np.column_stack(design.columns(at, values, "normal")[: None if each.n_codes else 1]).astype(
                np.float32
            )
            for at, (each, values) in enumerate(zip(sample.features, sample.values.T, strict=True))
        ]
        self._source = np.tile(np.arange(len(sample.values)), (len(sample.features), 1))
        self._units = sorted(self._with_blanks(), key=lambda unit: unit.lacks.sum())
        self._is_filled = ~np.logical_or.reduce(self._is_blank, axis=1)
        if any(
            self._predictors(unit, of_all=True) != self._predictors(unit, of_all=False)
            for unit in self._units
        ):
            self._sweep()  # Tests that help to fill each other need a start.

    def filling(self) -> Frame:
        self._sweep()
        cells = dict(self._frame.cells)
        for at in (at for unit in self._units for at in unit.features):
            column: Hashable = self._sample.features[at].column
            source = np.arange(self._frame.n_rows)
            source[self._rows] = self._rows[self._source[at]]
            cells[column] = cells[column][source]
        return Frame(cells, self._frame.n_rows)

    def _with_blanks(self) -> Iterator[_Unit]:
        """A test's columns go together, unless too few cases have them all."""
        by_test: dict[Hashable, list[int]] = {}
        for at, feature in enumerate(self._sample.features):
            if self._is_blank[at].any() and not self._is_blank[at].all():
                by_test.setdefault(feature.test, []).append(at)
        for features in by_test.values():
            lacks = np.logical_or.reduce(self._is_blank[features])
            is_usual = 2 * (~lacks).sum() >= (~self._is_blank[features]).sum(axis=1).max()
            yield from (
                [_Unit(features, lacks)] if is_usual else (_Unit([at], self._is_blank[at]) for at in features)
            )

    def _predictors(self, unit: _Unit, of_all: bool) -> list[int]:
        """The features that are more often known than the unit, and perhaps those known where it is not."""
        place = next(place for place, each in enumerate(self._units) if each is unit)
        left_out = set(unit.features)
        for later in self._units[place + 1 :]:
            if not of_all or (~later.lacks[unit.lacks]).mean() < _LEAST_OVERLAP:
                left_out.update(later.features)
        return [at for at in range(len(self._scores)) if at not in left_out]

    def _sweep(self) -> None:
        truth = self._sample.truth.as_recorded()
        _, groups = np.unique(
            np.arange(len(truth.labels)) if truth.groups is None else truth.groups, return_inverse=True
        )
        counts = truth.cases_by_row if truth.groups is None else np.ones(groups.max() + 1)
        for unit in self._units:
            weights = truth.weights + 1e-12 * truth.weights.max()
            if self._reweighs:
                weights *= (self._random.gamma(counts + 1e-9) / (counts + 1e-9) + 1e-9)[groups]
            known = [at for at in self._predictors(unit, of_all=True) if self._is_filled[at]]
            inputs = np.hstack(
                [
                    np.zeros((len(weights), 1), np.float32),
                    *(self._scores[at][self._source[at]] for at in known),
                ]
            )
            results = np.hstack([self._scores[at] for at in unit.features])
            for label in np.unique(truth.labels[unit.lacks]):
                is_of_class = truth.labels == label
                takers, donors = (np.flatnonzero(is_of_class & each) for each in (unit.lacks, ~unit.lacks))
                donors = donors if len(donors) else np.flatnonzero(~unit.lacks)
                if len(donors) > _MOST_DONORS:
                    donors = self._random.choice(donors, _MOST_DONORS, replace=False)
                chosen = donors[self._match(inputs[takers], inputs[donors], results[donors], weights[donors])]
                for at in unit.features:
                    is_blank = self._is_blank[at, takers]
                    self._source[at, takers[is_blank]] = chosen[is_blank]
            self._is_filled[unit.features] = True

    def _match(
        self,
        takers: NDArray[np.float32],
        donors: NDArray[np.float32],
        results: NDArray[np.float32],
        weights: NDArray[np.float64],
    ) -> NDArray[np.intp]:
        """A donor for each taker. The tree also sees a linear forecast, as it is slow to find a trend."""
        weights = weights / weights.mean()
        centre = np.average(donors, axis=0, weights=weights)
        centred = (donors - centre) * weights[:, None]
        covariances = centred.T @ results
        kept = np.argsort(-np.abs(covariances).max(axis=1), kind="stable")[:_MOST_PREDICTORS]
        slopes = np.linalg.solve(
            centred[:, kept].T @ donors[:, kept] + _RIDGE * np.eye(len(kept)), covariances[kept]
        )
        unexplained = (results - donors[:, kept] @ slopes).var(axis=0).mean()
        takers, donors = (np.hstack([each[:, kept] @ slopes, each[:, kept]]) for each in (takers, donors))
        tree = DecisionTreeRegressor(
            min_samples_leaf=_DONORS_IN_A_LEAF,
            min_impurity_decrease=_LEAST_GAIN * float(unexplained) / len(results),
            random_state=int(self._random.integers(2**31)),
        )
        of_donors, of_takers = tree.fit(donors, results, weights).apply(donors), tree.apply(takers)

        order = np.argsort(of_donors, kind="stable")
        first, end = (np.searchsorted(of_donors[order], of_takers, side) for side in ("left", "right"))
        mass = np.append(0, np.cumsum(weights[order]))
        drawn = np.searchsorted(mass, self._random.uniform(mass[first], mass[end]), side="right") - 1
        return order[np.clip(drawn, first, end - 1)]
