"""Boosted trees: grown by scikit-learn, then kept as plain arrays that are saved and applied without it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from csl._input.columns import blocks
from csl.campaign.blend.losses import Floats, Loss

DEPTH = 4
N_LEAVES = 2**DEPTH
N_SPLITS = N_LEAVES - 1
_N_BINS = 255
_PLENTY = 10_000  # Up to this many non-responders, a booster is quick enough to take them all.
_MOST_ROWS = 500_000
_SETTINGS = {
    "max_depth": DEPTH,
    "max_features": 0.5,
    "learning_rate": 0.2,
    "max_iter": 300,
    "tol": 2e-5,
    "n_iter_no_change": 10,
}


@dataclass(frozen=True, eq=False)
class Trees:
    """Complete binary trees, whose leaves add up to a score. Split i leads to 2i + 1 and 2i + 2."""

    features: NDArray[np.intp]  # [tree, split]
    thresholds: Floats  # [tree, split]. A row goes right if its feature is above the threshold.
    leaves: Floats  # [tree, leaf]

    @classmethod
    def empty(cls) -> "Trees":
        return cls(np.empty((0, N_SPLITS), dtype=np.intp), np.empty((0, N_SPLITS)), np.empty((0, N_LEAVES)))

    def __call__(self, features: Floats) -> Floats:
        """The score of each row of ``features`` [feature, row]."""
        scores = np.zeros(features.shape[1])
        if not len(self.leaves):
            return scores
        edges, threshold_ranks = self._ranked_thresholds
        ranks = np.zeros(features.shape, dtype=threshold_ranks.dtype)
        for feature, feature_edges in edges.items():
            ranks[feature] = np.searchsorted(feature_edges, features[feature])
        for rows in blocks(len(scores), 4096):
            block = np.ascontiguousarray(ranks[:, rows])
            for trees in blocks(len(self.leaves), 256 // N_LEAVES):
                goes_right = block[self.features[trees].T] > threshold_ranks[trees].T[:, :, None]
                scores[rows] += self.leaves[trees].take(_leaf_numbers(goes_right)).sum(axis=0)
        return scores

    def __getstate__(self) -> dict[str, Any]:
        return {"features": self.features, "thresholds": self.thresholds, "leaves": self.leaves}

    @cached_property
    def _ranked_thresholds(self) -> tuple[dict[int, Floats], NDArray[Any]]:
        """Each feature's distinct thresholds, and each split's rank among them: bytes compare much faster."""
        edges, ranks = {}, np.empty(self.features.shape, dtype=np.intp)
        for feature in np.unique(self.features).tolist():
            splits = self.features == feature
            edges[feature], ranks[splits] = np.unique(self.thresholds[splits], return_inverse=True)
        return edges, ranks.astype(np.min_scalar_type(ranks.max() + 1))


def _leaf_numbers(goes_right: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """From every split's answer [split, tree, row], the leaf reached [tree, row], counted across the trees.

    To answer all the splits and fold them from the leaves up has no branch and no indirection, which in
    NumPy is several times faster than to walk down.
    """
    answers = goes_right.view(np.uint8)
    reached = answers[N_SPLITS // 2 :] + np.arange(0, N_LEAVES, 2, dtype=np.uint8)[:, None, None]
    while len(reached) > 1:
        left, right = reached[0::2], reached[1::2]
        reached = left + (right - left) * answers[len(left) - 1 : 2 * len(left) - 1]
    return reached[0] + (N_LEAVES * np.arange(answers.shape[1])).astype(np.uint8)[:, None]


def fit_trees(
    features: Floats,
    y: Floats,
    weights: Floats,
    loss: Loss,
    folds: NDArray[Any],
    seed: int,
    n_jobs: int | None,
) -> tuple[float, Trees, Floats]:
    """Boost once per fold until the rows held out stop improving, and average the results.

    Returns the intercept, the trees, and each row's score from the booster that held it out.
    """
    edges = [_bin_edges(x) for x in features]
    bins = np.array([np.searchsorted(e, x).astype(np.uint8) for e, x in zip(edges, features, strict=True)]).T
    held_out = [folds == fold for fold in range(folds.max() + 1)]
    intercepts, forests = zip(
        *Parallel(n_jobs=n_jobs)(
            delayed(_boost)(bins, edges, y, weights, loss, rows, seed + fold)
            for fold, rows in enumerate(held_out)
        ),
        strict=True,
    )
    scores = np.empty(len(y))
    for intercept, forest, rows in zip(intercepts, forests, held_out, strict=True):
        scores[rows] = intercept + forest(features[:, rows])
    average = Trees(
        np.concatenate([forest.features for forest in forests]),
        np.concatenate([forest.thresholds for forest in forests]),
        np.concatenate([forest.leaves for forest in forests]) / len(forests),
    )
    return float(np.mean(intercepts)), average, scores


def _bin_edges(x: Floats) -> Floats:
    """The upper ends of bins of about equal size. The folds share them, so a threshold's rank fits a byte."""
    ordered = np.sort(x)
    distinct = ordered[np.r_[True, ordered[1:] != ordered[:-1]]]
    if len(distinct) <= _N_BINS:
        return distinct
    return np.unique(ordered[np.arange(1, _N_BINS + 1) * len(x) // _N_BINS - 1])


def _boost(
    bins: NDArray[np.uint8],
    edges: list[Floats],
    y: Floats,
    weights: Floats,
    loss: Loss,
    held_out: NDArray[np.bool_],
    seed: int,
) -> tuple[float, Trees]:
    random = np.random.default_rng(seed)  # Each fold draws its own sample, so together they see more.
    kept, offset = loss.thin(y, _PLENTY, random)
    kept &= random.random(len(y)) < _MOST_ROWS / kept.sum()
    train, test = kept & ~held_out, kept & held_out
    booster = loss.booster(early_stopping=True, random_state=seed, **_SETTINGS)
    weighted = weights.min() < weights.max()
    options: dict[str, Any] = {"sample_weight": weights[train] if weighted else None}
    if has_fit_parameter(booster, "X_val"):  # Before 1.7, scikit-learn holds out rows of its own choice.
        options |= {
            "X_val": bins[test],
            "y_val": y[test],
            "sample_weight_val": weights[test] if weighted else None,
        }
    intercept, trees = export(booster.fit(bins[train], y[train], **options), edges)
    return intercept + offset, trees


def export(booster: Any, edges: list[Floats]) -> tuple[float, Trees]:
    """The intercept and trees of a booster that was fitted on bin numbers, with raw values for thresholds."""
    # scikit-learn has no public view of these trees. A test compares the export with its predictions.
    grown = [predictor.nodes for (predictor,) in booster._predictors]
    nodes = np.concatenate(grown)
    roots = np.cumsum([0, *map(len, grown[:-1])])[:, None]
    level, levels = roots, []
    for _ in range(DEPTH):
        levels.append(level)
        # An early leaf is repeated as both its children, which makes the tree complete.
        children = [
            np.where(nodes["is_leaf"][level], level, roots + nodes[side][level]) for side in ("left", "right")
        ]
        level = np.stack(children, axis=2).reshape(len(roots), -1)
    splits = nodes[np.hstack(levels)]
    features = splits["feature_idx"].astype(np.intp)
    first_edge = np.cumsum([0, *map(len, edges)])
    thresholds = np.concatenate(edges)[first_edge[features] + splits["num_threshold"].astype(np.intp)]
    return float(booster._baseline_prediction.item()), Trees(features, thresholds, nodes["value"][level])
