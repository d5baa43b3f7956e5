"""Logistic regression on chances in place of labels, and the search for what to add to it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from csl.policy.scores.model import chances_from

Floats = NDArray[np.float64]

_MOST_STEPS = 40


def log_loss(chances: Floats, targets: Floats, weights: Floats) -> float:
    """Summed over the rows."""
    return -float(weights @ (targets * np.log(chances + 1e-300)).sum(axis=1))


def fit_logistic(design: Floats, targets: Floats, weights: Floats, ridge: float) -> tuple[Floats, Floats]:
    """The intercept and the slopes [column, odds] of the log odds against the first class."""
    centre = np.average(design, axis=0, weights=weights)
    full = np.column_stack([np.ones(len(design)), design - centre])
    penalty = np.append(1e-3, np.full(design.shape[1], ridge))
    # In these coordinates the loss is nearly a round bowl, so a few steps reach its bottom.
    whitening = np.linalg.inv(np.linalg.cholesky(0.1 * (full.T * weights) @ full + np.diag(penalty))).T

    def coefficients_at(point: Floats) -> Floats:
        """Each class has its own, so that the penalty treats all alike."""
        return whitening @ point.reshape(len(penalty), -1)

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        by_class = coefficients_at(point)
        chances = chances_from(full @ (by_class[:, 1:] - by_class[:, :1]))
        gradient = full.T @ ((chances - targets) * weights[:, None]) + penalty[:, None] * by_class
        loss = log_loss(chances, targets, weights) + penalty @ (by_class**2).sum(axis=1) / 2
        return loss, (whitening.T @ gradient).ravel()

    start = np.zeros(len(penalty) * targets.shape[1])
    options = {"maxiter": _MOST_STEPS, "ftol": 1e-4}
    by_class = coefficients_at(
        minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    )
    odds = by_class[:, 1:] - by_class[:, :1]
    return odds[0] - centre @ odds[1:], odds[1:]


class Additions:
    """What more columns would take off a logistic regression's loss, by its quadratic approximation."""

    def __init__(
        self, design: Floats, chances: Floats, targets: Floats, weights: Floats, ridge: float
    ) -> None:
        """``design`` has all the columns, whether they are in the regression or not."""
        curvature = weights * (chances * (1 - chances)).sum(axis=1) + 1e-12
        centred = design - np.average(design, axis=0, weights=curvature)
        scaled = centred * np.sqrt(curvature)[:, None]
        self._information = scaled.T @ scaled
        self._pull = centred.T @ ((targets - chances) * weights[:, None])
        self._ridge = ridge

    def gain(self, columns: Sequence[int] | NDArray[Any]) -> float:
        pull = self._pull[columns]
        return float((pull * np.linalg.solve(self._block(columns), pull)).sum()) / 2

    def add(self, columns: Sequence[int] | NDArray[Any]) -> None:
        """From now on, other columns gain only by what these do not explain."""
        shared = self._information[columns]
        regression = np.linalg.solve(self._block(columns), shared)
        self._pull -= regression.T @ self._pull[columns]
        self._information -= shared.T @ regression

    def _block(self, columns: Any) -> Floats:
        return self._information[np.ix_(columns, columns)] + self._ridge * np.eye(len(columns))
