"""Scores of a few whole points, for each of some sets of tests.

A smooth additive model picks the items. Each item's curve is cut into a few bands, the bands are fitted
afresh, and their log odds are rounded to points.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._estimator.threads import one_thread
from csl._input.schema import Schema
from csl.costs import PriceList
from csl.diagnosis.scores.items import Item
from csl.diagnosis.scores.logistic import Additions, Floats, fit_logistic, log_loss
from csl.diagnosis.scores.offers import Offer, outputs_on
from csl.diagnosis.scores.subsets import nested_sets
from csl.diagnosis.scores.terms import Terms
from csl.diagnosis.training.sample import Sample
from csl.policy.scores import Points
from csl.policy.scores.model import chances_from

MOST_SCORES = 4
_MOST_ITEMS = 10
_MOST_POINTS = 9  # For one item.
_CUTS = 20
_RIDGE = 0.1
_LEAST_GAIN = 0.002  # The share of the log loss that an item or a band must save.
_ROUNDING = 0.01  # The share of the log loss that smaller points may cost.
_ESSENTIAL = 1 / 3  # Without an item that holds this share of a score's spread, there is no score.


class PointsMaker:
    """With two classes, some tests give one score. With more, one for each of the commonest classes."""

    def __init__(self, real: Sample, table: Sample, probabilities: Floats, schema: Schema) -> None:
        self._real, self._table, self._probabilities, self._schema = real, table, probabilities, schema
        self._terms = Terms.of(real, _CUTS)
        self._bands = self._terms.bands(table.values)
        self._matrix = self._terms.matrix(self._bands)
        self._design, self._input_of = self._terms.bent(self._matrix)

    def for_nested_sets(self, prices: PriceList) -> list[Offer]:
        weights = self._table.truth.weights
        sets = nested_sets(self._terms, self._matrix, self._probabilities, weights, prices)
        return [offer for tests in sets for offer in self.offers(tests, np.arange(len(weights)))]

    @one_thread()
    def offers(self, tests: Collection[Any], rows: NDArray[np.intp]) -> list[Offer]:
        """Scores on some of these tests, which tell the classes of these rows of the table apart."""
        among = [at for at, feature in enumerate(self._real.features) if feature.test in tests]
        weights, probabilities = self._table.truth.weights[rows], self._probabilities[rows]
        commonest = np.argsort(-weights @ probabilities, kind="stable")[:MOST_SCORES]
        bands, design, scores = self._bands[:, rows], self._design[rows], []
        for each in [1] if len(commonest) == 2 else commonest:
            contrast = _Contrast(self._terms, bands, design, self._input_of, probabilities[:, each], weights)
            if len(items := contrast.items(among)) > 1:
                scores.append(_points(items, self._real, self._schema))
        return [Offer(score, outputs_on(score, self._table.features, self._table.values)) for score in scores]


class _Contrast:
    """One class against the others. Inputs are known by their position among the features."""

    def __init__(
        self,
        terms: Terms,
        bands: NDArray[np.intp],
        design: Floats,
        input_of: NDArray[np.intp],
        chances: Floats,
        weights: Floats,
    ) -> None:
        self._inputs, self._bands, self._design, self._input_of = terms.inputs, bands, design, input_of
        self._targets, self._weights = np.column_stack([1 - chances, chances]), weights

    def items(self, among: list[int]) -> dict[int, Item]:
        """The items of the best score on some of these inputs, in points."""
        if len(inputs := self._best_inputs(among)) < 2:
            return {}
        items, loss = self._in_few_bands(inputs)
        if not (widest := max(item.span for item in items.values())):
            return {}
        for most in range(2, _MOST_POINTS + 1):
            unit = widest / most
            rounded = {at: item.in_points(unit) for at, item in items.items()}
            errors = [
                replace(item, worth=item.worth - unit * rounded[at].worth) for at, item in items.items()
            ]
            if sum(error.spread for error in errors) / 2 <= _ROUNDING * loss:
                break
        return {at: item for at, item in rounded.items() if item.span and item.weights[:-1].any()}

    def _best_inputs(self, among: list[int]) -> list[int]:
        """Forward selection. The regression is fitted again whenever the number of inputs has doubled."""
        is_offered = np.isin(self._input_of, among)
        design, input_of = self._design[:, is_offered], self._input_of[is_offered]
        columns = {at: np.flatnonzero(input_of == at) for at in among}
        chosen: list[int] = []
        while columns and len(chosen) < _MOST_ITEMS:
            if len(chosen) in (0, 1, 2, 4, 8):
                used = np.flatnonzero(np.isin(input_of, chosen))
                _, chances, loss = self._fit(design[:, used])
                additions = Additions(design, chances, self._targets, self._weights, _RIDGE)
                additions.add(used)
            best = max(columns, key=lambda at: additions.gain(columns[at]))
            if additions.gain(columns[best]) < _LEAST_GAIN * loss:
                break
            additions.add(columns.pop(best))
            chosen.append(best)
        return sorted(chosen)

    def _in_few_bands(self, inputs: list[int]) -> tuple[dict[int, Item], float]:
        """The items in log odds, and the log loss of their sum."""
        used = np.flatnonzero(np.isin(self._input_of, inputs))
        slopes, chances, loss = self._fit(self._design[:, used])
        doubt = self._weights * chances.prod(axis=1) + 1e-12
        pull = self._weights * (self._targets - chances)[:, 1]
        items, runs = {}, {}
        for at in inputs:
            own, n_bands = self._input_of[used] == at, self._inputs[at].unknown + 1
            curve = self._design[:, used[own]] @ slopes[own]
            weights, worth = (
                np.bincount(self._bands[at], each, n_bands).astype(float)
                for each in (doubt, doubt * curve + pull)
            )
            items[at] = Item(self._inputs[at], weights, worth / (weights + 1e-300))
            runs[at] = items[at].runs(_LEAST_GAIN * loss)

        indicators = [np.eye(runs[at][-1] + 1)[runs[at][self._bands[at]]] for at in inputs]
        slopes, _, loss = self._fit(np.hstack(indicators))
        by_input = np.split(slopes, np.cumsum([each.shape[1] for each in indicators]))
        return {
            at: replace(items[at], worth=own[runs[at]]) for at, own in zip(inputs, by_input, strict=False)
        }, loss

    def _fit(self, design: Floats) -> tuple[Floats, Floats, float]:
        """The slopes of a logistic regression, its chances and its log loss."""
        intercept, slopes = fit_logistic(design, self._targets, self._weights, _RIDGE)
        chances = chances_from(intercept + design @ slopes)
        return slopes[:, 0], chances, log_loss(chances, self._targets, self._weights)


def _points(items: dict[int, Item], real: Sample, schema: Schema) -> Points:
    """The items that matter most are essential, unless training had blanks in them."""
    printed = [
        item.printed(None if real.features[at].thresholds else real.values[:, at], schema[item.fine.column])
        for at, item in items.items()
    ]
    spreads = [item.spread for item in items.values()]
    essential = min(max(spreads), _ESSENTIAL * sum(spreads))
    reliance = tuple(float(item.spread >= essential and not item.weights[-1]) for item in items.values())
    return Points(tuple(bands for bands, _ in printed), reliance, tuple(points for _, points in printed))
