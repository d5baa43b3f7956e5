"""Each column's part in a blend's score."""

import numpy as np
from scipy import sparse

from csl._estimator.encoding import Values
from csl._input.columns import blocks
from csl.calibration.blend.features import columns_of_features, make_features
from csl.calibration.blend.losses import Floats
from csl.calibration.blend.model import Blend
from csl.calibration.blend.trees import DEPTH, N_LEAVES, Trees


def score_parts(blend: Blend, values: Values, background: Values) -> tuple[float, Floats]:
    """The mean score of the background, and [column, row]: how far each column moves a row from it.

    A curve's part is its height above its mean. In a tree, each split on the row's path is credited with the
    change that it makes to the mean of the leaves below.
    """
    features, usual = (make_features(blend.encoding, rows, blend.effects) for rows in (values, background))
    column_of = columns_of_features(blend.encoding, blend.effects)
    baseline, parts = blend.intercept, np.zeros((len(values), features.shape[1]))
    for curve in blend.curves:
        mean = float(curve(usual).mean())
        baseline += mean
        parts[column_of[curve.feature]] += curve(features) - mean
    if n_trees := len(blend.trees.leaves):
        mean, credits = _credits(blend.trees, usual, column_of[blend.trees.features], len(values))
        baseline += mean
        for rows in blocks(features.shape[1], 1024):
            leaves = blend.trees.leaves_reached(features[:, rows]).T + N_LEAVES * np.arange(n_trees)
            starts = np.arange(0, leaves.size + 1, n_trees)
            reached = sparse.csr_array(
                (np.ones(leaves.size), leaves.ravel(), starts), (len(leaves), len(credits))
            )
            parts[:, rows] += (reached @ credits).T
    return baseline, parts


def _credits(trees: Trees, usual: Floats, columns: np.ndarray, n_columns: int) -> tuple[float, Floats]:
    """The trees' mean score, and [tree and leaf, column]: the credits of the splits above each leaf."""
    n_trees, leaves = len(trees.leaves), np.arange(N_LEAVES)
    # A trace of weight gives a mean to a branch that no usual row takes.
    counts = np.array([np.bincount(each, minlength=N_LEAVES) for each in trees.leaves_reached(usual)]) + 1e-9
    means = []
    for depth in range(DEPTH + 1):
        totals, sizes = (
            each.reshape(n_trees, 2**depth, -1).sum(axis=2) for each in (counts * trees.leaves, counts)
        )
        means.append((totals / sizes)[:, leaves >> (DEPTH - depth)])
    credits = np.zeros((n_trees, N_LEAVES, n_columns))
    for depth in range(DEPTH):
        splits = 2**depth - 1 + (leaves >> (DEPTH - depth))
        credits[np.arange(n_trees)[:, None], leaves, columns[:, splits]] += means[depth + 1] - means[depth]
    return float(means[0][:, 0].sum()), credits.reshape(-1, n_columns)
