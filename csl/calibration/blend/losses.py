"""The likelihoods of a blend: logistic for who responds, gamma for how much, and normal for a residual."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

Floats = NDArray[np.float64]
_NON_RESPONDERS_PER_RESPONDER = 5


class Loss(Protocol):
    """A model predicts a score on the whole line, which the loss turns into a mean."""

    def mean(self, scores: Floats) -> Floats:
        """The expected target."""

    def constant(self, y: Floats, weights: Floats) -> float:
        """The best score that knows nothing of the row."""

    def value(self, y: Floats, scores: Floats) -> Floats:
        """Each row's negative log likelihood, but for a constant and the dispersion."""

    def derivatives(self, y: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """The slope of ``value`` in the score, and its expected curvature."""

    def dispersion(self, y: Floats, scores: Floats, weights: Floats, spent: float) -> float:
        """The noise in a row, given that ``spent`` degrees of freedom went into the scores."""

    def strata(self, y: Floats) -> Floats:
        """What folds must share out evenly."""

    def thin(self, y: Floats, plenty: int, random: np.random.Generator) -> tuple[NDArray[np.bool_], float]:
        """The rows that are worth their time, and what to add to a score that was learned from only those."""

    def booster(self, **settings: Any) -> Any:
        """scikit-learn's boosted trees for this loss."""


class Logistic:
    """The score is the log odds of a response."""

    def mean(self, scores: Floats) -> Floats:
        return expit(scores)

    def constant(self, y: Floats, weights: Floats) -> float:
        return float(logit((weights @ y + 0.5) / (weights.sum() + 1)))  # Finite even for one class.

    def value(self, y: Floats, scores: Floats) -> Floats:
        return np.logaddexp(0, scores) - y * scores

    def derivatives(self, y: Floats, scores: Floats) -> tuple[Floats, Floats]:
        probabilities = expit(scores)
        return probabilities - y, probabilities * (1 - probabilities)

    def dispersion(self, y: Floats, scores: Floats, weights: Floats, spent: float) -> float:
        return 1.0

    def strata(self, y: Floats) -> Floats:
        return y

    def thin(self, y: Floats, plenty: int, random: np.random.Generator) -> tuple[NDArray[np.bool_], float]:
        # Past a few for each responder, more non-responders add little. To sample them only multiplies the
        # odds by a known factor.
        wanted = max(plenty, _NON_RESPONDERS_PER_RESPONDER * y.sum())
        share = wanted / max(wanted, len(y) - y.sum())
        return (y == 1) | (random.random(len(y)) < share), float(np.log(share))

    def booster(self, **settings: Any) -> Any:
        return HistGradientBoostingClassifier(min_samples_leaf=50, l2_regularization=30, **settings)


class _Measured:
    """A target with no classes to share out or to thin."""

    def strata(self, y: Floats) -> Floats:
        return np.zeros(len(y))

    def thin(self, y: Floats, plenty: int, random: np.random.Generator) -> tuple[NDArray[np.bool_], float]:
        return np.ones(len(y), dtype=bool), 0.0


class Gamma(_Measured):
    """The score is the logarithm of the mean amount, whose spread grows in proportion to it."""

    def mean(self, scores: Floats) -> Floats:
        return np.exp(np.minimum(scores, 700))  # Finite, whatever a saved model says.

    def constant(self, y: Floats, weights: Floats) -> float:
        return float(np.log(np.average(y, weights=weights)))

    def value(self, y: Floats, scores: Floats) -> Floats:
        return y * np.exp(-scores) + scores

    def derivatives(self, y: Floats, scores: Floats) -> tuple[Floats, Floats]:
        return 1 - y * np.exp(-scores), np.ones(len(y))

    def dispersion(self, y: Floats, scores: Floats, weights: Floats, spent: float) -> float:
        pearson = weights @ (y * np.exp(-scores) - 1) ** 2
        return max(float(pearson) / max(weights.sum() - spent, 1), 1e-6)

    def booster(self, **settings: Any) -> Any:
        return HistGradientBoostingRegressor(
            loss="gamma", min_samples_leaf=20, l2_regularization=30, **settings
        )


class Squared(_Measured):
    """The score is the mean itself."""

    def mean(self, scores: Floats) -> Floats:
        return scores

    def constant(self, y: Floats, weights: Floats) -> float:
        return float(np.average(y, weights=weights))

    def value(self, y: Floats, scores: Floats) -> Floats:
        return (y - scores) ** 2 / 2

    def derivatives(self, y: Floats, scores: Floats) -> tuple[Floats, Floats]:
        return scores - y, np.ones(len(y))

    def dispersion(self, y: Floats, scores: Floats, weights: Floats, spent: float) -> float:
        return max(float(weights @ (y - scores) ** 2) / max(weights.sum() - spent, 1), 1e-6)

    def booster(self, **settings: Any) -> Any:
        return HistGradientBoostingRegressor(min_samples_leaf=50, l2_regularization=100, **settings)
