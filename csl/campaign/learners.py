"""The two models of a campaign, each either the default blend or an estimator of the user's."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl._estimator.delegation import class_probabilities, fit_clone, require_probabilities, table_for
from csl._estimator.encoding import Encoding, Values, take
from csl._estimator.tables import take_rows
from csl._input.arguments import finite_array
from csl.calibration.blend.model import Blend, fit_amount, fit_response
from csl.selection_bias._base import SelectedOutcomeRegressor


class Prospects(NamedTuple):
    """The same rows twice: as the user gave them, and as the encoding reads them."""

    X: Any
    encoding: Encoding
    values: Values

    def table_for(self, estimator: Any) -> Any:
        return table_for(estimator, self.X, self.encoding, self.values)


@dataclass(frozen=True)
class Trainer:
    """Fits either model to a past campaign. An estimator of None means the blend."""

    history: Prospects
    amounts: NDArray[np.float64]
    weights: NDArray[np.float64]
    seed: int
    n_jobs: int | None

    def response(self, estimator: Any) -> Any:
        responded = self.amounts > 0
        if estimator is None or responded.all():  # Most classifiers refuse one class, and the blend does not.
            _, encoding, values = self.history
            return fit_response(encoding, values, responded, self.weights, self.seed, self.n_jobs)
        table = self.history.table_for(require_probabilities(estimator, "response_estimator"))
        return fit_clone(estimator, table, responded, self.weights, self.seed)

    def amount(self, estimator: Any) -> Any:
        responded = self.amounts > 0
        X, encoding, values = self.history
        if isinstance(estimator, SelectedOutcomeRegressor):  # It learns from who did not respond, too.
            return fit_clone(estimator, X, np.where(responded, self.amounts, np.nan), self.weights, self.seed)
        values, amounts, weights = take(values, responded), self.amounts[responded], self.weights[responded]
        if estimator is None:
            return fit_amount(encoding, values, amounts, weights, self.seed, self.n_jobs)
        table = table_for(estimator, take_rows(X, responded), encoding, values)
        return fit_clone(estimator, table, amounts, weights, self.seed)


def predict_response(model: Any, prospects: Prospects) -> NDArray[np.float64]:
    """Each row's probability of a response."""
    if isinstance(model, Blend):
        return model(prospects.values)
    probabilities = class_probabilities(model, prospects.table_for(model), (False, True))[:, 1]
    return finite_array(probabilities, "The probability from response_estimator")


def predict_amount(model: Any, prospects: Prospects) -> NDArray[np.float64]:
    """Each row's amount, given a response."""
    if isinstance(model, Blend):
        return model(prospects.values)
    amounts = finite_array(model.predict(prospects.table_for(model)), "The amount from amount_estimator")
    return np.maximum(amounts.ravel(), 0)  # A linear model can dip below 0.
