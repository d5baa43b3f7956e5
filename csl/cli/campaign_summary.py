"""The figures of a campaign, as text for people."""

from typing import TYPE_CHECKING

from csl._input.messages import counted
from csl.policy.views.wording import aligned, money

if TYPE_CHECKING:
    from csl.campaign import CampaignEvaluation


def campaign_summary(heading: str, evaluation: "CampaignEvaluation") -> str:
    """The profit of a campaign beside that of contacting everyone."""
    figures = evaluation.summary()
    rows = round(figures["rows"])
    table = aligned(
        [
            ["", "contacts", "spend", "profit"],
            [
                "  This campaign",
                f"{figures['contacted']:,}",
                money(figures["spend"]),
                money(figures["profit"]),
            ],
            [
                "  Contact everyone",
                f"{rows:,}",
                money(evaluation.costs.sum()),
                money(figures["profit_of_everyone"]),
            ],
        ]
    )
    rival = "everyone" if figures["profit_of_everyone"] > 0 else "no one"
    interval = f"{money(figures['gain_low'])} to {money(figures['gain_high'])}"
    return (
        f"{heading} ({counted(rows, 'row')}, {figures['responders']:,} responded):\n{table}\n\n"
        f"Gain over contacting {rival}: {money(figures['gain'])} (95% interval {interval})."
    )
