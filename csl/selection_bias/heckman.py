"""Heckman's two-step correction for sample selection."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from csl._estimator.tables import prediction_table, take_rows
from csl.exceptions import CslWarning
from csl.selection_bias._base import SelectedOutcomeRegressor, Terms
from csl.selection_bias._linear import Floats, cross_product, whiten
from csl.selection_bias.probit import Probit, fit_probit, inverse_mills_ratio


class HeckmanRegressor(SelectedOutcomeRegressor):
    """A linear outcome that is seen only for rows that select themselves (Heckman, 1979).

    A probit models who is selected. The outcome is then regressed, over the selected rows, on its features
    and the probit's inverse Mills ratio. ``y`` is NaN where the outcome was not seen. X may hold text and
    blanks, which add terms. A row of weight 2 counts as two rows.

    Parameters
    ----------
    selection_features, outcome_features : sequence, optional
        The columns of each equation, by name or position; by default all. The estimates are far more precise
        if some column bears on selection and not on the outcome.

    Attributes
    ----------
    intercept_ : float
        Of the outcome equation.
    coef_ : ndarray
        Of the outcome equation. ``outcome_terms_`` names the entries.
    mills_coef_ : float
        The coefficient of the inverse Mills ratio.
    standard_errors_ : ndarray
        Of the intercept, ``coef_`` and ``mills_coef_``, in that order, as is ``covariance_``. They allow for
        the unequal variance that selection causes, and for the probit being an estimate.
    sigma_ : float
        The standard deviation of the outcome's error.
    rho_ : float
        Its correlation with the selection's error.
    selection_intercept_ : float
        Of the probit.
    selection_coef_ : ndarray
        Of the probit. ``selection_terms_`` names the entries.
    selection_standard_errors_ : ndarray
        Of the probit's intercept and coefficients.
    """

    def __init__(self, selection_features: Any = None, outcome_features: Any = None) -> None:
        self.selection_features = selection_features
        self.outcome_features = outcome_features

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take both steps."""
        X, y, weights, seen = self._read_training(X, y, sample_weight)
        self._selection, selection = Terms.learn(X, self.selection_features, "selection_features")
        self._outcome, outcome = Terms.learn(take_rows(X, seen), self.outcome_features, "outcome_features")
        self.selection_terms_, self.outcome_terms_ = self._selection.names(), self._outcome.names()

        probit = _first_step(selection, seen, weights)
        self.selection_intercept_, self.selection_coef_ = (
            float(probit.coefficients[0]),
            probit.coefficients[1:],
        )
        self.selection_standard_errors_ = np.sqrt(np.diag(probit.covariance))
        self._second_step(selection[seen], outcome, y[seen], weights[seen], probit)
        return self

    def predict(self, X: Any, *, given_selection: bool = True) -> Floats:
        """The expected outcome of a row if it is selected, which is what a campaign needs.

        With ``given_selection=False``, the outcome's mean over all such rows, selected or not.
        """
        X = prediction_table(self, X)
        unconditional = self.intercept_ + self._outcome(X) @ self.coef_
        if not given_selection:
            return unconditional
        return unconditional + self.mills_coef_ * inverse_mills_ratio(self._index(self._selection(X)))

    def selection_probability(self, X: Any) -> Floats:
        """The probit's probability that a row is selected."""
        X = prediction_table(self, X)
        return ndtr(self._index(self._selection(X)))

    def _index(self, selection: Floats) -> Floats:
        return self.selection_intercept_ + selection @ self.selection_coef_

    def _second_step(
        self, selection: Floats, outcome: Floats, y: Floats, weights: Floats, probit: Probit
    ) -> None:
        index = self._index(selection)
        ratios = inverse_mills_ratio(index)
        columns, to_terms = whiten(np.column_stack([outcome, ratios]), weights)
        n = weights.sum()
        fitted = columns.T @ (weights * y) / n
        coefficients = to_terms @ fitted
        self.intercept_, self.coef_ = float(coefficients[0]), coefficients[1:-1]
        self.mills_coef_ = float(coefficients[-1])

        # The share of the selection error's variance that selection removes.
        deltas = ratios * (ratios + index)
        variance = np.average((y - columns @ fitted) ** 2 + self.mills_coef_**2 * deltas, weights=weights)
        self.sigma_ = float(np.sqrt(variance))
        self.rho_ = self.mills_coef_ / self.sigma_ if variance else 0.0
        if abs(self.rho_) > 1:
            warnings.warn(
                f"rho_ is {self.rho_:.3g}, which no correlation can be, so the model fits badly. The "
                "standard errors take it as 1. Add a selection feature that does not bear on the outcome.",
                CslWarning,
                stacklevel=3,
            )

        rho_squared = min(self.rho_**2, 1)
        through_probit = cross_product(
            columns, weights * deltas, np.column_stack([np.ones(len(y)), selection])
        )
        middle = cross_product(columns, weights * (1 - rho_squared * deltas), columns)
        middle += rho_squared * through_probit @ probit.covariance @ through_probit.T
        self.covariance_ = variance * (to_terms / n) @ middle @ (to_terms / n).T
        self.standard_errors_ = np.sqrt(np.diag(self.covariance_))


def _first_step(selection: Floats, seen: Any, weights: Floats) -> Probit:
    if weights[~seen].any():
        return fit_probit(selection, seen, weights)
    warnings.warn(
        "Every row has an outcome, so there is no selection to correct, and this is least squares. "
        "y must be NaN where the outcome was not seen.",
        CslWarning,
        stacklevel=3,
    )
    certain = np.r_[40.0, np.zeros(selection.shape[1])]  # At this index the inverse Mills ratio is exactly 0.
    return Probit(certain, np.zeros((len(certain), len(certain))))
