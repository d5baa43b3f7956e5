"""How much evidence weighted rows hold.

Whole weights count repeated cases. Other weights only say how much the rows matter beside each other.
"""

import numpy as np
from numpy.typing import NDArray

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
