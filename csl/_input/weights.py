"""The weights of rows, and how much evidence they hold.

Whole weights count repeated cases. Other weights only say how much the rows matter beside each other.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.arguments import finite_array
from csl.exceptions import InputError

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


def effective_cases(weights: NDArray[np.float64]) -> float:
    """The number of equally weighted cases that would say as much: their count, or Kish's measure."""
    if (counts := repeats(weights)) is not None:
        return float(counts.sum())
    shares = weights / weights.max()
    return float(shares.sum() ** 2 / (shares @ shares))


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
