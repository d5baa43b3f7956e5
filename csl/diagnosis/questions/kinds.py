"""Raw columns as the discrete questions of a search, and the search's answers back in raw values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import in_order
from csl.diagnosis.questions.thresholds import offered_cuts
from csl.diagnosis.training.sample import Feature, Sample, category_shares
from csl.policy import Node

_MOST_RANKINGS = 4
_MOST_SINGLED_OUT = 8


@dataclass(frozen=True, eq=False)
class Cuts:
    """Asks whether a number is at most one of some thresholds. Its code is the count of those below it."""

    feature: Feature
    thresholds: NDArray[np.float64]
    ordered = True

    def codes(self, values: NDArray[np.float64]) -> NDArray[Any]:
        return np.where(np.isnan(values), np.nan, np.searchsorted(self.thresholds, values))

    def translate(self, node: Node) -> Node:
        if node.threshold is None:
            return node
        if node.threshold < len(self.thresholds):
            return node._replace(threshold=float(self.thresholds[int(node.threshold)]))
        return as_blank_or_not(node, blank=1)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Asks whether a category is among the first few of some order."""

    feature: Feature
    ranks: NDArray[np.intp]  # By code.
    ordered = True

    def codes(self, values: NDArray[np.float64]) -> NDArray[Any]:
        return self.ranks[values.astype(np.intp)]

    def translate(self, node: Node) -> Node:
        if node.threshold is None:
            return node
        sides = self.ranks > node.threshold
        node = _grouped(node, self.feature, [np.flatnonzero(~sides).tolist(), np.flatnonzero(sides).tolist()])
        return node._replace(threshold=None, fallback=node.children[int(sides[-1])])


@dataclass(frozen=True, eq=False)
class Categories:
    """Asks for the category, with a branch for each."""

    feature: Feature
    ordered = False

    def codes(self, values: NDArray[np.float64]) -> NDArray[Any]:
        return values

    def translate(self, node: Node) -> Node:
        return _grouped(node, self.feature, [list(map(int, group)) for group in node.groups])


Question = Cuts | Ranking | Categories


def as_blank_or_not(node: Node, blank: int) -> Node:
    """A threshold with only blanks on its side number ``blank``, as the question that it really asks."""
    return node._replace(
        threshold=None, groups=((), ()), blank=node.children[blank], fallback=node.children[1 - blank]
    )


def _grouped(node: Node, feature: Feature, codes: Sequence[Sequence[int]]) -> Node:
    """The node with each child's codes as categories. The blank is in no group: it has its own route."""
    categories = feature.categories or ()
    groups = [[categories[code] for code in group if code < len(categories)] for group in codes]
    blank = next((child for child, group in zip(node.children, groups, strict=True) if None in group), None)
    known = tuple(tuple(in_order([each for each in group if each is not None])) for group in groups)
    return node._replace(groups=known, blank=blank)


def supervised_questions(
    real: Sample, table: Sample, probabilities: NDArray[np.float64], n_cuts: int
) -> list[Question]:
    """Many thresholds for each number, from the real rows, and a few orders of each column's categories."""
    if not real.features:
        return []
    questions: list[Question] = []
    for position, (feature, cuts) in enumerate(zip(real.features, offered_cuts(real, n_cuts), strict=True)):
        if feature.categories is None:
            questions.append(Cuts(feature, cuts))
        else:
            questions += _rankings(feature, table.values[:, position], probabilities, table.truth.weights)
    return questions


def _rankings(
    feature: Feature,
    codes: NDArray[np.float64],
    probabilities: NDArray[np.float64],
    weights: NDArray[np.float64],
) -> list[Ranking]:
    """Orders by each class's share, which for two classes holds the best single split (Breiman et al., 1984).

    Deeper questions may need other groups, so each of a few categories can be singled out as well.
    """
    shares = category_shares(codes, feature.n_codes, probabilities, weights)
    mass = np.bincount(codes.astype(np.intp), weights, feature.n_codes)
    present = np.flatnonzero(mass)
    spread = mass @ (shares - np.average(shares, axis=0, weights=mass)) ** 2
    n_orders = 1 if len(present) <= 2 or shares.shape[1] <= 2 else _MOST_RANKINGS
    orders = [
        np.argsort(np.argsort(shares[:, each], kind="stable")) for each in np.argsort(-spread)[:n_orders]
    ]
    if len(present) <= _MOST_SINGLED_OUT:
        at_an_end = {present[end(ranks[present])] for ranks in orders for end in (np.argmin, np.argmax)}
        orders += [
            (np.arange(feature.n_codes) != code).astype(np.intp) for code in present if code not in at_an_end
        ]
    if not mass[-1]:  # A value never seen ranks with the commonest one.
        for ranks in orders:
            ranks[-1] = ranks[np.argmax(mass)]
    return [Ranking(feature, ranks) for ranks in orders]
