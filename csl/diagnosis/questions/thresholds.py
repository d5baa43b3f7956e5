"""Where to cut a numeric column."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy
from sklearn.tree import DecisionTreeClassifier

from csl._estimator.bins import midpoints
from csl._input.cells.times import MICROSECONDS_PER_DAY
from csl._input.schema import Kind
from csl.costs.truth import Truth
from csl.diagnosis.training.sample import Sample

_FEWEST_IN_A_TAIL = 8


def entropy(class_weights: NDArray[Any]) -> NDArray[Any]:
    """The entropy in bits times the total weight, over the last axis."""
    total = class_weights.sum(axis=-1)
    return (xlogy(total, total) - xlogy(class_weights, class_weights).sum(axis=-1)) / math.log(2)


def most_informative_cut(
    values: NDArray[np.float64], truth: Truth, kind: Kind = "number"
) -> tuple[float, float] | None:
    """The threshold of greatest mutual information with the class, and that information in bits.

    This is how Bayer Zubek and Dietterich (2002) discretise Pima. A constant column has no threshold.
    """
    known = ~np.isnan(values)
    distinct, ranks = np.unique(values[known], return_inverse=True)
    if len(distinct) < 2:
        return None
    shares, n_classes = truth.weights[known] / truth.weights.sum(), truth.n_classes
    cells = np.bincount(ranks * n_classes + truth.labels[known], shares, len(distinct) * n_classes)
    below = np.cumsum(cells.reshape(-1, n_classes), axis=0)
    gains = entropy(below[-1]) - entropy(below[:-1]) - entropy(below[-1] - below[:-1])
    best = int(np.argmax(gains >= gains.max() - 1e-12))  # Rounding must not settle a tie.
    below, above = distinct[best : best + 2].tolist()
    return round_threshold(below / 2 + above / 2, below, above, kind), max(float(gains[best]), 0.0)


def offered_cuts(real: Sample, count: int) -> list[NDArray[np.float64]]:
    """For each numeric feature: the user's own thresholds, or else those of quantiles and of a tree."""
    offered = []
    for feature, values, edges in zip(real.features, real.values.T, tree_cuts(real, count), strict=True):
        is_settled = feature.thresholds or feature.categories is not None
        offered.append(
            np.array(feature.thresholds)
            if is_settled
            else np.union1d(quantile_cuts(values, real.truth, count), edges)
        )
    return offered


def quantile_cuts(values: NDArray[np.float64], truth: Truth, count: int) -> NDArray[np.float64]:
    """Round numbers near quantiles in which all classes weigh alike, and ever further into the tails."""
    known = ~np.isnan(values)
    distinct, ranks = np.unique(values[known], return_inverse=True)
    gaps = midpoints(distinct)
    if len(gaps) <= count:
        return gaps
    balanced = truth.weights / truth.class_weights()[truth.labels]
    even = (np.arange(1, count + 1)[:, None] + [-0.25, 0.25]) / (count + 1)
    halvings = np.arange(math.log2(count), math.log2(len(ranks) / _FEWEST_IN_A_TAIL))
    tail = np.outer(0.5**halvings, [0.85, 1.15])

    def spans(shares: NDArray[Any], weights: NDArray[np.float64]) -> list[list[float]]:
        mass = np.cumsum(np.bincount(ranks, weights[known]))
        return gaps[np.minimum(np.searchsorted(mass, mass[-1] * shares), len(gaps) - 1)].tolist()

    tails = np.vstack([tail, 1 - tail[:, ::-1]])
    return np.unique([roundest(*span) for span in spans(even, balanced) + spans(tails, truth.weights)])


def tree_cuts(sample: Sample, n_leaves: int) -> list[NDArray[np.float64]]:
    """For each feature, the thresholds of a classification tree: sharp edges, even within a subgroup."""
    distinct = [np.unique(values) for values in sample.values.T]
    tree = classification_tree(ranks_of(sample), sample.truth, n_leaves).tree_
    cuts = [
        midpoints(values)[tree.threshold[tree.feature == position].astype(np.intp)]
        for position, values in enumerate(distinct)
    ]
    return [each[~np.isnan(each)] for each in cuts]


def ranks_of(sample: Sample) -> NDArray[np.intp]:
    """The values as ranks among their column's distinct ones. A blank ranks last."""
    return np.column_stack([np.searchsorted(np.unique(values), values) for values in sample.values.T])


def classification_tree(ranks: NDArray[np.intp], truth: Truth, n_leaves: int | None = None) -> Any:
    learner = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=n_leaves, random_state=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # They are classes all the same.
        return learner.fit(ranks, truth.labels, truth.weights)


def round_threshold(threshold: float, below: float, above: float, kind: Kind = "number") -> float:
    """A round number that stays near the threshold, and still parts the values next to it on either side."""
    if kind != "number":
        return _round_time(below, above, kind)
    if above - below == 1 and below % 1 == 0:
        return below
    candidate = roundest(threshold / 2 + below / 2, threshold / 2 + above / 2)
    if candidate == below:  # New cases just above this value would fall on the wrong side.
        candidate = roundest(0.75 * below + 0.25 * above, below / 2 + above / 2)
    return candidate if below <= candidate < above else below


def as_measured(threshold: float, places: int | None) -> float:
    """The greatest value of that many decimals on the threshold's low side: 32.0 for 32.04."""
    if places is None:
        return threshold
    nearest = round(threshold, places)
    return (nearest if nearest <= threshold else round(nearest - 10.0**-places, places)) + 0.0


def _round_time(below: float, above: float, kind: Kind) -> float:
    """A whole number of days if one parts the values, or else of hours, minutes or seconds."""
    for seconds in (86_400, 3600, 60, 1):
        count = (below / 2 + above / 2) * 86_400 / seconds
        for whole in sorted((math.floor(count), math.floor(count) + 1), key=lambda each: abs(each - count)):
            candidate = float(whole * seconds * 10**6) / MICROSECONDS_PER_DAY
            if kind == "date" and seconds == 86_400:  # "Up to 4 May" takes in the whole of that day.
                candidate = math.nextafter(candidate, -math.inf)
            if below <= candidate < above:
                return candidate
    return below


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from ``low`` to ``high``, and of those the nearest to the middle."""
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    for digits in range(17):
        candidate = float(f"{middle:.{digits}e}")
        if low <= candidate <= high:
            return candidate
    return low
