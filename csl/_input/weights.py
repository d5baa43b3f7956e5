"""The weights of rows, and how much evidence they hold.

Weights count repeated cases, or only say how much the rows matter beside each other. Unless the user says
which, whole weights are taken for counts.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.arguments import finite_array, one_of
from csl.exceptions import InputError

WEIGHT_KINDS = ("auto", "counts", "importance")
# Whole weights with a greater mean are taken for amounts, such as money, and not for counts.
_MOST_REPEATS = 10_000


def repeats(weights: NDArray[np.float64]) -> NDArray[np.int64] | None:
    """How many cases each row stands for, or None if the weights are no counts in any unit."""
    least = weights[weights > 0].min()
    for unit in (least,) if least == weights.max() else (1.0, least):
        if weights.mean() <= _MOST_REPEATS * unit:
            counts = np.rint(weights / unit)
            if np.allclose(weights / unit, counts, rtol=1e-9, atol=0):
                return counts.astype(np.int64)
    return None


def cases_of_rows(weights: NDArray[np.float64], kind: str) -> NDArray[np.float64] | None:
    """How many cases each row stands for, or None if each is one case, of more or less importance."""
    if one_of(kind, WEIGHT_KINDS, "weight_kind") != "auto":
        return weights if kind == "counts" else None
    counts = repeats(weights)
    return None if counts is None or counts.max() == 1 else counts.astype(np.float64)


def row_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
    """One weight of at least 0 per row, not all 0. None weighs every row 1."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = finite_array(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}, and there are {n_rows} rows.")
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(f"sample_weight[{row}] is {weights[row]:g}. It cannot be negative.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. At least one weight must be above zero.")
    return weights
