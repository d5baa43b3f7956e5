"""Linear algebra that does not mind the units of the terms, or terms that repeat others."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_DEPENDENT = 1e-12  # Below this share of the variance, a direction only repeats the others.


class Whitened(NamedTuple):
    """An intercept and terms, recombined into columns that are orthonormal under the weighted mean."""

    columns: Floats  # [row, column]
    to_terms: Floats  # Maps the columns' coefficients to those of the intercept and the terms.


def whiten(terms: Floats, weights: Floats) -> Whitened:
    """Recombine the terms. Where some repeat others, there are fewer columns than terms."""
    shares = weights / weights.sum()
    centre, width = shares @ terms, np.ptp(terms[weights > 0], axis=0)
    scale = np.divide(1, width, out=np.zeros_like(width), where=width > 0)
    centred = (terms - centre) * scale
    variances, directions = np.linalg.eigh(centred.T @ (centred * shares[:, None]))
    kept = variances > _DEPENDENT * variances.max(initial=0)
    rotation = directions[:, kept] / np.sqrt(variances[kept])

    to_terms = np.zeros((1 + terms.shape[1], 1 + rotation.shape[1]))
    to_terms[1:, 1:] = rotation * scale[:, None]
    to_terms[0] = [1, *(-centre @ to_terms[1:, 1:])]
    return Whitened(np.column_stack([np.ones(len(terms)), centred @ rotation]), to_terms)


def cross_product(left: Floats, weights: Floats, right: Floats) -> Floats:
    """``left.T @ diag(weights) @ right``, without the matrix of rows by rows."""
    return left.T @ (right * weights[:, None])
