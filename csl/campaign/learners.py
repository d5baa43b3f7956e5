"""The models of a campaign, each either the default blend or an estimator of the user's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl._estimator.delegation import class_probabilities, fit_clone, require_probabilities, table_for
from csl._estimator.encoding import Encoding, Values, take
from csl._estimator.tables import take_rows
from csl._input.arguments import finite_array
from csl.calibration.blend.losses import Floats
from csl.calibration.blend.model import Blend, fit_amount, fit_response
from csl.selection_bias._base import SelectedOutcomeRegressor

#: What a blend predicts for the rows in hand. An explanation passes one that answers for imagined rows.
MeanOf = Callable[[Blend], Floats]


class Prospects(NamedTuple):
    """The same rows twice: as the user gave them, and as the encoding reads them."""

    X: Any
    encoding: Encoding
    values: Values

    def table_for(self, estimator: Any) -> Any:
        return table_for(estimator, self.X, self.encoding, self.values)

    def only(self, rows: NDArray[Any]) -> "Prospects":
        if rows.dtype == bool and rows.all():  # A copy of a large history would raise the peak of memory.
            return self
        return Prospects(take_rows(self.X, rows), self.encoding, take(self.values, rows))

    def mean_of(self, blend: Blend) -> Floats:
        return blend(self.values)


@dataclass(frozen=True)
class Trainer:
    """Fits a chance or an amount to a past campaign. An estimator of None means the blend."""

    history: Prospects
    weights: Floats
    seed: int
    n_jobs: int | None

    def chance(self, happened: NDArray[np.bool_], among: NDArray[np.bool_], estimator: Any = None) -> Any:
        """The probability that it happened, among some rows."""
        rows, happened, weights = self.history.only(among), happened[among], self.weights[among]
        if estimator is None or happened.all():  # Most classifiers refuse one class, and the blend does not.
            return fit_response(rows.encoding, rows.values, happened, weights, self.seed, self.n_jobs).blend
        table = rows.table_for(require_probabilities(estimator, "response_estimator"))
        return fit_clone(estimator, table, happened, weights, self.seed)

    def amount(self, amounts: Floats, estimator: Any = None) -> Any:
        """The mean of the amounts that are above 0."""
        given = amounts > 0
        if isinstance(estimator, SelectedOutcomeRegressor):  # It learns from who did not respond, too.
            outcomes = np.where(given, amounts, np.nan)
            return fit_clone(estimator, self.history.X, outcomes, self.weights, self.seed)
        rows, amounts, weights = self.history.only(given), amounts[given], self.weights[given]
        if estimator is None:
            return fit_amount(rows.encoding, rows.values, amounts, weights, self.seed, self.n_jobs).blend
        return fit_clone(estimator, rows.table_for(estimator), amounts, weights, self.seed)


def predict_response(model: Any, prospects: Prospects) -> Floats:
    """Each row's probability of a response."""
    if isinstance(model, Blend):
        return model(prospects.values)
    probabilities = class_probabilities(model, prospects.table_for(model), (False, True))[:, 1]
    return finite_array(probabilities, "The probability from response_estimator")


def predict_amount(model: Any, prospects: Prospects) -> Floats:
    """Each row's amount, given a response."""
    if isinstance(model, Blend):
        return model(prospects.values)
    amounts = finite_array(model.predict(prospects.table_for(model)), "The amount from amount_estimator")
    return np.maximum(amounts.ravel(), 0)  # A linear model can dip below 0.
