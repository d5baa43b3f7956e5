"""What the evaluations of a campaign and of several offers share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from csl.calibration.blend.losses import Floats
from csl.campaign.drivers import Driver
from csl.metrics.profits import Interval, total_interval
from csl.policy.views.wording import money

_BEYOND_CHANCE = 3  # Standard errors.
_FEW_GROUPS = 30
_MATERIAL = 0.25  # Of the greater of the forecast and the outcome.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Outcome:
    """The circumstances of an evaluation."""

    #: The most that the decisions could spend, or None.
    budget: float | None = None
    #: The positions of these rows in X, if the folds did not hold out every row. Otherwise None.
    rows: NDArray[np.intp] | None = None
    #: The columns of greatest influence. There are none for estimators of your own.
    drivers: tuple[Driver, ...] = ()
    #: The warnings that came with these figures.
    notes: tuple[str, ...] = ()
    _groups: NDArray[np.intp] | None = None

    def _interval(self, by_row: Floats, confidence: float, least_variance: float = 0) -> Interval:
        """A bootstrap interval, widened where a bootstrap is known to be too narrow.

        That is with few groups, or with so few responses that the rows show less spread than they must have.
        """
        totals = self._independent(by_row)
        total, low, high = total_interval(totals, confidence)
        reach = ndtri((1 + confidence) / 2) * np.sqrt(least_variance)
        if len(totals) < min(len(by_row), _FEW_GROUPS):
            error = np.sqrt(len(totals) * totals.var(ddof=1))
            reach = max(reach, stdtrit(len(totals) - 1, (1 + confidence) / 2) * error)
        return Interval(total, min(low, float(total - reach)), max(high, float(total + reach)))

    def _independent(self, by_row: Floats) -> Floats:
        """The totals of the groups, if rows belong together and there are several."""
        if self._groups is None or not np.ptp(self._groups):
            return by_row
        return np.bincount(np.unique(self._groups, return_inverse=True)[1], by_row).astype(np.float64)

    def _misses(self, forecasts: Floats, outcomes: Floats, least_variance: float = 0) -> bool:
        """Whether the rows' outcomes are far from their forecasts, and by more than luck."""
        errors = self._independent(outcomes - forecasts)
        luck = _BEYOND_CHANCE * np.sqrt(max(len(errors) * errors.var(), least_variance))
        material = _MATERIAL * max(abs(forecasts.sum()), abs(outcomes.sum()))
        return len(errors) > 1 and bool(abs(errors.sum()) > max(luck, material))

    def _on_forecast(self, noun: str, forecast: float, outcome: float) -> list[str]:
        return [
            f"The {noun} of {money(outcome)} is far {'below' if outcome < forecast else 'above'} the "
            f"forecast of {money(forecast)}, by more than chance. The model may be stale, or learned from "
            "too few people or from people unlike these. Do not plan by its forecasts until it is learned "
            "again."
        ]

    def _affordable(self, cost: float) -> float:
        """The share of a whole list, at this cost, that the budget would pay for."""
        return 1.0 if self.budget is None or self.budget >= cost else self.budget / cost
