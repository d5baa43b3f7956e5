"""A model's linear part, and the randomised trees that are boosted from it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from csl._engine.compiled import sum_leaves
from csl.diagnosis.scores.logistic import Floats, fit_logistic
from csl.diagnosis.scores.terms import UNIT
from csl.policy.scores.model import LEAF, chances_from, forest_of

_RIDGE = 4.0
_SHARE_OF_LINEAR = 0.65  # The trees start from a cautious linear part, and make up the rest where it holds.
_TREES = 50
_RATE = 0.3
_DEPTH = 8
_PSEUDO_CASES = 2.0  # Pulls a leaf towards 0.
_SAMPLING = 4  # A row helps to shape a tree with a chance of this many times its pull.
_MOST_CLASSES_TO_BOOST = 20  # A leaf holds a value for each.


class Booster(NamedTuple):
    """The parts of a ``Model`` that are learned."""

    intercept: Floats
    slopes: Floats
    splits: NDArray[np.int32]
    leaves: Floats

    def parts(self, terms: NDArray[np.int32]) -> tuple[Floats, Floats]:
        """The log odds from the linear part, and from the trees."""
        return self.intercept + terms @ self.slopes, sum_leaves(forest_of(self.splits, self.leaves), terms)


def boost(
    terms: NDArray[np.int32], is_for_trees: NDArray[np.bool_], targets: Floats, weights: Floats, seed: int
) -> Booster:
    """Fit the linear part, and then one tree after another to what is left, for all classes at once."""
    intercept, slopes = fit_logistic(terms / UNIT, targets, weights, _RIDGE)
    prior = np.log(weights @ targets + 1e-3)
    intercept = _SHARE_OF_LINEAR * intercept + (1 - _SHARE_OF_LINEAR) * (prior[1:] - prior[0])
    slopes = _SHARE_OF_LINEAR * slopes / UNIT

    log_odds, random = intercept + terms @ slopes, np.random.RandomState(seed)
    used, n_classes = np.flatnonzero(is_for_trees), targets.shape[1]
    by_row = np.ascontiguousarray(terms[:, used], dtype=np.float32)
    by_column = np.asfortranarray(by_row)
    splits, leaves = [np.zeros((0, 2))], [np.zeros((0, n_classes - 1))]
    for _ in range(_TREES if n_classes <= _MOST_CLASSES_TO_BOOST else 0):
        chances = chances_from(log_odds)
        pull, curvature = (targets - chances).T, (chances * (1 - chances)).T
        if (tree := _grow(by_column, pull, curvature, weights, random)) is None:
            continue
        reached, is_leaf = tree.apply(by_row), tree.children_left < 0
        steps = _newton_steps(reached, tree.node_count, pull * weights, curvature * weights)
        log_odds += steps[reached]
        forks = np.column_stack([used[np.maximum(tree.feature, 0)], np.floor(tree.threshold)])
        splits.append(np.where(is_leaf[:, None], [LEAF, 0], forks))
        leaves.append(steps[is_leaf])
    return Booster(intercept, slopes, np.concatenate(splits).astype(np.int32), np.concatenate(leaves))


def _grow(
    terms: NDArray[np.float32],
    pull: Floats,
    curvature: Floats,
    weights: Floats,
    random: np.random.RandomState,
) -> Any:
    """The shape of a tree. Most rows that are already well told are left out, which saves time."""
    doubt = curvature.sum(axis=0) + 1e-3
    kept = np.minimum(_SAMPLING * np.sqrt((pull**2).sum(axis=0) + 0.1 * doubt**2), 1)
    drawn = weights * doubt * (random.random_sample(len(kept)) < kept) / kept
    if not drawn.any():
        return None
    learner = ExtraTreeRegressor(
        max_depth=_DEPTH, max_features=(terms.shape[1] + 1) // 2, min_samples_leaf=3, random_state=random
    )
    needed = pull[1:] if len(pull) == 2 else pull
    with config_context(skip_parameter_validation=True):
        return learner.fit(terms, (needed / doubt).T, drawn, check_input=False).tree_


def _newton_steps(reached: NDArray[np.intp], n_nodes: int, pull: Floats, curvature: Floats) -> Floats:
    """The change in the log odds at each node, [node, odds] (Friedman, 2001)."""
    pulls, curvatures = (
        np.array([np.bincount(reached, each, n_nodes) for each in by_class]) for by_class in (pull, curvature)
    )
    steps = _RATE * (1 - 1 / len(pull)) * pulls / (curvatures + _PSEUDO_CASES)
    return (steps[1:] - steps[0]).T
