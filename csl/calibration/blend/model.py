"""Curves and trees, blended by how well each predicts rows that it has not seen.

Curves waste little of a weak signal, and trees find interactions and steps. The fitted blend is plain data.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl._estimator.encoding import Encoding, Values, in_blocks, take
from csl._estimator.folds import deal_folds
from csl.calibration.blend.additive import Curve, fit_curves
from csl.calibration.blend.boosting import fit_trees
from csl.calibration.blend.features import learn_features, make_features
from csl.calibration.blend.losses import Floats, Gamma, Logistic, Loss, Squared
from csl.calibration.blend.trees import Trees

_N_FOLDS = 4
LEAST_FOR_TREES = 60  # Rows of the rarer class.
_PLENTY = 500_000  # Non-responders. The trees, which are slower than the curves, thin them further.


@dataclass(frozen=True, eq=False)
class Blend:
    """Predicts ``loss.mean(intercept + curves + trees)``."""

    loss: Loss
    encoding: Encoding
    #: By the position of a text column: a number per category, then one for any other.
    effects: dict[int, Floats]
    intercept: float
    curves: tuple[Curve, ...]
    trees: Trees

    def __call__(self, values: Values) -> Floats:
        return self.loss.mean(self.scores(values))

    def scores(self, values: Values) -> Floats:
        return in_blocks(self._scores, values)

    def _scores(self, values: Values) -> Floats:
        features = make_features(self.encoding, values, self.effects)
        return sum((curve(features) for curve in self.curves), self.intercept + self.trees(features))


class Fitted(NamedTuple):
    """A blend, the rows that it learned from, and the scores that it gave them while they were held out."""

    blend: Blend
    used: NDArray[np.bool_]
    scores: Floats

    def held_out(self, values: Values) -> Floats:
        """A prediction for each training row that owes nothing to its own target."""
        scores = np.empty(len(self.used))
        scores[self.used] = self.scores
        if not self.used.all():
            scores[~self.used] = self.blend.scores(take(values, ~self.used))
        return self.blend.loss.mean(scores)

    def shifted(self, offset: float) -> "Fitted":
        blend = replace(self.blend, intercept=self.blend.intercept + offset)
        return Fitted(blend, self.used, self.scores + offset)


def fit_response(
    encoding: Encoding,
    values: Values,
    responded: NDArray[np.bool_],
    weights: Floats,
    seed: int,
    n_jobs: int | None,
) -> Fitted:
    """The probability of a response."""
    y, loss = responded.astype(np.float64), Logistic()
    kept, offset = loss.thin(y, _PLENTY, np.random.default_rng([seed, 1]))
    fitted = _fit(encoding, take(values, kept), y[kept], weights[kept], loss, seed, n_jobs)
    return fitted._replace(used=kept).shifted(offset)


def fit_amount(
    encoding: Encoding, values: Values, amounts: Floats, weights: Floats, seed: int, n_jobs: int | None
) -> Fitted:
    """The mean amount, from the rows of those who responded."""
    unit = float(np.median(amounts))  # So that the currency cannot matter.
    return _fit(encoding, values, amounts / unit, weights, Gamma(), seed, n_jobs).shifted(float(np.log(unit)))


def fit_residual(
    encoding: Encoding, values: Values, residuals: Floats, weights: Floats, seed: int, n_jobs: int | None
) -> Fitted:
    """The mean of what another model leaves unexplained, on the scale of its score."""
    return _fit(encoding, values, residuals, weights, Squared(), seed, n_jobs)


def constant_blend(loss: Loss, encoding: Encoding, score: float) -> Blend:
    return Blend(loss, encoding, {}, score, (), Trees.empty())


def _fit(
    encoding: Encoding, values: Values, y: Floats, weights: Floats, loss: Loss, seed: int, n_jobs: int | None
) -> Fitted:
    weights = weights / weights.max()  # So that their sum cannot overflow.
    weights /= weights.mean()
    every_row = np.ones(len(y), dtype=bool)
    if y.min() == y.max():
        score = loss.constant(y, weights)
        return Fitted(constant_blend(loss, encoding, score), every_row, np.full(len(y), score))

    random = np.random.default_rng(seed)
    effects, features = learn_features(encoding, values, y, weights, random)
    curve_intercept, curves, curve_scores = fit_curves(features, y, weights, loss)
    strata = loss.strata(y)
    if np.unique(strata, return_counts=True)[1].min() < LEAST_FOR_TREES:
        blend = Blend(loss, encoding, effects, curve_intercept, tuple(curves), Trees.empty())
        return Fitted(blend, every_row, curve_scores)

    folds = deal_folds(strata, _N_FOLDS, random)
    tree_intercept, trees, tree_scores = fit_trees(features, y, weights, loss, folds, seed, n_jobs)
    share = _share_of_trees(curve_scores, tree_scores, y, weights, loss)
    blend = Blend(
        loss,
        encoding,
        effects,
        (1 - share) * curve_intercept + share * tree_intercept,
        tuple(replace(curve, heights=(1 - share) * curve.heights) for curve in curves),
        replace(trees, leaves=share * trees.leaves),
    )
    return Fitted(blend, every_row, (1 - share) * curve_scores + share * tree_scores)


def _share_of_trees(
    curve_scores: Floats, tree_scores: Floats, y: Floats, weights: Floats, loss: Loss
) -> float:
    """The posterior mean of the trees' share, from held-out scores. Little evidence leaves it near a half."""
    shares = np.linspace(0, 1, 11)
    losses = np.array(
        [weights @ loss.value(y, (1 - share) * curve_scores + share * tree_scores) for share in shares]
    )
    dispersion = loss.dispersion(y, (curve_scores + tree_scores) / 2, weights, 0)
    return float(np.average(shares, weights=np.exp((losses.min() - losses) / dispersion)))
