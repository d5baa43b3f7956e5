"""What a choice among offers gains over the control, judged on an experiment."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.arguments import refuse_unknown
from csl.campaign.outcome import Outcome
from csl.exceptions import CslWarning
from csl.metrics import Interval


class NoGainWarning(CslWarning):
    """The command prints this one among its results, and not as a note."""


@dataclass(frozen=True, eq=False, repr=False)
class OfferEvaluation(Outcome):
    """The decisions for each row, and estimates of what they gain. Totals are weighted, and after the margin.

    It comes from :meth:`csl.OfferModel.out_of_fold` or :meth:`csl.OfferModel.evaluate`.
    """

    #: The offers, in the order of the columns below.
    offers: tuple[Any, ...]
    #: The name of the control.
    control: Any
    #: The offer, or the control, that the model chose for each row.
    chosen: NDArray[Any]
    #: Each row's weight.
    weights: NDArray[np.float64]
    #: [row, offer]: the costs.
    costs: NDArray[np.float64]
    #: [row, offer]: the predicted gain over the control, less the cost.
    expected_gains: NDArray[np.float64]
    #: [row, offer]: the doubly robust estimate of that gain. It is noisy, and right on average.
    estimated_gains: NDArray[np.float64]
    # [row, offer]: the variance that the estimate would have if only who responds were uncertain.
    _least_variances: NDArray[np.float64]

    @property
    def gain(self) -> float:
        """The estimated gain of the decisions over giving everyone the control, less their cost."""
        return float(self._of_chosen(self.estimated_gains).sum())

    @property
    def forecast(self) -> float:
        """The gain that the model expected of its decisions."""
        return float(self._of_chosen(self.expected_gains).sum())

    @property
    def misses_forecast(self) -> bool:
        """Whether the gain and the forecast differ by over a quarter and three standard errors."""
        by_row = self._of_chosen(self.expected_gains), self._of_chosen(self.estimated_gains)
        return self._misses(*by_row, self._least_variance(self._picks))

    @property
    def spend(self) -> float:
        """The cost of the chosen offers."""
        return float(self._of_chosen(self.costs).sum())

    @property
    def n_contacted(self) -> int:
        """The number of rows that get an offer."""
        return int(self._picks.sum())

    def gain_interval(self, confidence: float = 0.95, *, offer: Any = None) -> Interval:
        """The gain with its bootstrap interval. Groups are resampled whole.

        With an ``offer``, it is the gain of giving that one to everyone, or under a budget to a random list.
        """
        if offer is None:
            return self._gain_of(self._picks, confidence)
        refuse_unknown("offer", offer, self.offers, "priced offer")
        at = self.offers.index(offer)
        share = self._affordable(float(self.weights @ self.costs[:, at]))
        return self._gain_of(share * (np.arange(len(self.offers)) == at), confidence)

    def summary(self) -> dict[str, Any]:
        """The main figures, as plain numbers. ``offers`` has those of each offer as the only one."""
        gain = self.gain_interval()
        alone = [self.gain_interval(offer=offer) for offer in self.offers]
        return {
            "rows": len(self.chosen),
            "contacted": self.n_contacted,
            "spend": self.spend,
            "forecast": self.forecast,
            "misses_forecast": self.misses_forecast,
            "gain": gain.estimate,
            "gain_low": gain.low,
            "gain_high": gain.high,
            "offers": [
                {
                    "offer": offer,
                    "chosen": int(count),
                    "gain": each.estimate,
                    "gain_low": each.low,
                    "gain_high": each.high,
                }
                for offer, count, each in zip(self.offers, self._picks.sum(axis=0), alone, strict=True)
            ],
        }

    @property
    def _picks(self) -> NDArray[np.bool_]:
        return np.column_stack([self.chosen == offer for offer in self.offers])

    def _of_chosen(self, by_offer: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.weights * (by_offer * self._picks).sum(axis=1)

    def _gain_of(self, shares: NDArray[Any], confidence: float = 0.95) -> Interval:
        """Of giving each offer to this share of each row."""
        by_row = self.weights * (shares * self.estimated_gains).sum(axis=1)
        return self._interval(by_row, confidence, self._least_variance(shares))

    def _least_variance(self, shares: NDArray[Any]) -> float:
        # A heavier row may stand for several people, whose luck would partly cancel.
        unit = self.weights[self.weights > 0].min()
        return float(unit * self.weights @ (shares**2 * self._least_variances).sum(axis=1))

    def _ways(self) -> list[tuple[str, float, float, Interval]]:
        """The model's choice, and each offer as the only one: its name, contacts, spend and gain."""
        ways = [
            (
                "The model's choice",
                float(self.weights @ self._picks.any(axis=1)),
                self.spend,
                self.gain_interval(),
            )
        ]
        for offer, cost in zip(self.offers, self.weights @ self.costs, strict=True):
            share = self._affordable(cost)
            name = f"{offer} {'for everyone' if share == 1 else 'at random, within the budget'}"
            ways.append((name, share * self.weights.sum(), share * cost, self.gain_interval(offer=offer)))
        return ways

    def _findings(self) -> list[str]:
        return [
            *filter(None, [self._verdict()]),
            *self._on_forecast("gain", self.forecast, self.gain) * self.misses_forecast,
        ]

    def _verdict(self) -> str | None:
        """What to say if the decisions are not shown to gain."""
        _, low, high = self.gain_interval()
        if not self.n_contacted:
            return "The model makes no offer: none is expected to gain more over the control than it costs."
        if high < 0:
            return "The model's offers lose money against the control."
        if low <= 0:
            return (
                "The experiment is too small to show a gain over the control: the 95% interval includes 0. "
                "The offers may lose money."
            )
        return None

    def __repr__(self) -> str:
        gain, low, high = self.gain_interval()
        return (
            f"<OfferEvaluation: {self.n_contacted:,} of {len(self.chosen):,} rows get an offer, for a gain "
            f"of {gain:,.2f} over the control (95% interval {low:,.2f} to {high:,.2f})>"
        )
