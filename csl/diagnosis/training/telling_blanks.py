"""Columns whose blanks give the label away."""

import warnings
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from csl._input.columns import blanks
from csl._input.messages import listing
from csl.costs.truth import Truth
from csl.exceptions import CslWarning

_FALSE_ALARM_RATE = 0.001
_LEAST_ASSOCIATION = 0.05  # Cramér's V. On many rows, a weaker one is certain and still of no use.


def warn_of_telling_blanks(cells: Mapping[Hashable, NDArray[Any]], truth: Truth) -> None:
    """Pearson's chi-squared test of each column's blanks against the label."""
    with_blanks = {column: blank for column, values in cells.items() if (blank := blanks(values)).any()}
    n_cases = truth.n_cases if with_blanks else 0.0
    telling = []
    for column, blank in with_blanks.items():
        association, freedom = _association(blank, truth)
        is_certain = chdtrc(freedom, n_cases * association**2) < _FALSE_ALARM_RATE / len(with_blanks)
        if association > _LEAST_ASSOCIATION and is_certain:
            telling.append(column)
    if telling:
        warnings.warn(
            f"Being blank predicts the label in {listing(telling)}. If a blank means that the test was never "
            "ordered, the policy learns who was tested in the past, and its cost will look too low. "
            'Then pass blank="not-taken", which is --blank not-taken.',
            CslWarning,
            stacklevel=4,
        )


def _association(blank: NDArray[np.bool_], truth: Truth) -> tuple[float, int]:
    """Cramér's V between being blank and the class, and its degrees of freedom."""
    shares = truth.weights / truth.weights.sum()
    joint = np.bincount(2 * truth.labels + blank, shares, 2 * truth.n_classes).reshape(-1, 2)
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    possible = independent > 0
    squared = ((joint - independent)[possible] ** 2 / independent[possible]).sum()
    return float(np.sqrt(squared)), max(int(possible.any(axis=1).sum()) - 1, 1)
