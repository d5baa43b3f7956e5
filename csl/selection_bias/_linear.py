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
    centred, centre, scale = _standardised(terms, weights)
    variances, directions = np.linalg.eigh(cross_product(centred, weights / weights.sum(), centred))
    kept = variances > _DEPENDENT * variances.max(initial=0)
    rotation = directions[:, kept] / np.sqrt(variances[kept])

    to_terms = np.zeros((1 + terms.shape[1], 1 + rotation.shape[1]))
    to_terms[1:, 1:] = rotation * scale[:, None]
    to_terms[0] = [1, *(-centre @ to_terms[1:, 1:])]
    return Whitened(np.column_stack([np.ones(len(terms)), centred @ rotation]), to_terms)


def repeating(terms: Floats, weights: Floats) -> tuple[int, ...]:
    """The terms that the intercept and earlier terms can make."""
    centred = _standardised(terms, weights)[0]
    left = cross_product(centred, weights / weights.sum(), centred)
    whole, found = np.diag(left).copy(), []
    for term in range(len(whole)):  # Gaussian elimination takes each term out of the later ones.
        if left[term, term] <= 10 * _DEPENDENT * whole[term]:
            found.append(term)
        else:
            left[term:, term:] -= np.outer(left[term:, term], left[term, term:] / left[term, term])
    return tuple(found)


def _standardised(terms: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The terms around their means and with a range of 1, then those means and the factors."""
    centre, width = weights / weights.sum() @ terms, np.ptp(terms[weights > 0], axis=0)
    scale = np.divide(1, width, out=np.zeros_like(width), where=width > 0)
    return (terms - centre) * scale, centre, scale


def cross_product(left: Floats, weights: Floats, right: Floats) -> Floats:
    """``left.T @ diag(weights) @ right``, without the matrix of rows by rows."""
    return left.T @ (right * weights[:, None])
