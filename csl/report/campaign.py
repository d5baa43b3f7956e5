"""The report on a campaign."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl import plots
from csl.campaign import CampaignEvaluation
from csl.report.page import inline_plot, render


class Outcome(NamedTuple):
    """What contacting a group of people brings."""

    people: float
    responders: float
    revenue: float
    spend: float
    #: The profit that the model expected of them.
    forecast: float
    #: How many of them the model would contact.
    chosen: float

    @property
    def profit(self) -> float:
        return self.revenue - self.spend


def campaign_report(evaluation: CampaignEvaluation, *, title: str | None = None) -> str:
    """A page with a campaign's held-out profit, its profit curve and its reliability diagram.

    Parameters
    ----------
    evaluation : csl.campaign.CampaignEvaluation
        From :meth:`csl.CampaignModel.out_of_fold`, or from :meth:`csl.CampaignModel.evaluate` on people
        whom the model has not seen.
    title : str, optional
        The heading of the page.

    Returns
    -------
    str
        The HTML. Save it as UTF-8.
    """
    ranking = np.argsort(-evaluation.expected_profits, kind="stable")
    weights = evaluation.weights[ranking]
    tenth = (10 * (np.cumsum(weights) - weights / 2) / weights.sum()).astype(int)
    return render(
        "campaign.html",
        title=title or "Whom to contact",
        chosen=_outcome(evaluation, evaluation.contacted),
        everyone=_outcome(evaluation, ranking),
        gain=evaluation.gain_interval(),
        tenths={k + 1: _outcome(evaluation, ranking[tenth == k]) for k in np.unique(tenth[weights > 0])},
        profit_plot=inline_plot(plots.profit_curve, evaluation, "The profit by the share contacted"),
        reliability_plot=inline_plot(
            plots.reliability_diagram, evaluation, "Observed and predicted response"
        ),
    )


def _outcome(evaluation: CampaignEvaluation, rows: NDArray[Any]) -> Outcome:
    weights = evaluation.weights[rows]
    return Outcome(
        people=weights.sum(),
        responders=weights @ evaluation.responded[rows],
        revenue=weights @ evaluation.amounts[rows],
        spend=weights @ evaluation.costs[rows],
        forecast=weights @ evaluation.expected_profits[rows],
        chosen=weights @ evaluation.contacted[rows],
    )
