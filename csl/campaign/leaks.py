"""Finding a column that gives away the outcome, because it was filled in after the campaign."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._estimator.encoding import Encoding, TextColumn, Values

_GIVEAWAY = 0.97  # Area under the ROC curve. An honest column of a campaign seldom reaches 0.8.
_LEAST_PER_CLASS = 10
_MOST_PER_CLASS = 5000
_QUANTILES = np.linspace(0, 1, 9)


def giveaway_columns(encoding: Encoding, values: Values, responded: NDArray[np.bool_]) -> list[Hashable]:
    """The columns that alone tell responders from the rest almost perfectly."""
    random = np.random.default_rng(0)
    classes = [
        random.permutation(np.flatnonzero(responded == side))[:_MOST_PER_CLASS] for side in (False, True)
    ]
    if min(map(len, classes)) < _LEAST_PER_CLASS:
        return []
    rows = np.concatenate(classes)
    return [
        column.name
        for column, x in zip(encoding.columns, values, strict=True)
        if _held_out_area(
            x[rows] if isinstance(column, TextColumn) else _binned(x[rows], responded[rows]), responded[rows]
        )
        >= _GIVEAWAY
    ]


def _binned(x: NDArray[np.float64], responded: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Bins at each class's quantiles, so that an edge parts the classes if any can, and a bin of blanks."""
    known = [x[~np.isnan(x) & (responded == side)] for side in (False, True)]
    edges = np.unique([np.quantile(side, _QUANTILES, method="nearest") for side in known if len(side)])
    return np.where(np.isnan(x), len(edges) + 1, np.searchsorted(edges, x))


def _held_out_area(codes: NDArray[Any], responded: NDArray[np.bool_]) -> float:
    """How well each code's response rate in the even rows ranks the odd ones. An identifier scores 0.5."""
    size, base_rate = codes.max() + 1, responded.mean()
    rates = (np.bincount(codes[::2], responded[::2], size) + base_rate) / (
        np.bincount(codes[::2], None, size) + 1
    )
    scores, truth = rates[codes[1::2]], responded[1::2]
    others = np.sort(scores[~truth])
    beaten = np.searchsorted(others, scores[truth], "left") + np.searchsorted(others, scores[truth], "right")
    return float(beaten.mean() / 2 / len(others))
