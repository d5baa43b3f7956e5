"""The figures that the commands print, as text for people and as JSON for scripts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from csl._messages import counted
from csl.cli.terminal import aligned, chart
from csl.views.wording import money, printable

if TYPE_CHECKING:
    from csl.campaign import CampaignEvaluation
    from csl.diagnosis import Evaluation

_NODES_IN_SUMMARY = 40
_LIMITS = {
    "time_limit": "The search stopped at its time limit",
    "max_work": "The search stopped when its effort was spent (--effort raises it)",
    "max_memory": "The search stopped at its limit on memory",
}


def fit_summary(model: Any) -> str:
    """The chart, what it costs beside the two baselines, and how the search ended."""
    if model.estimate_ is None:
        heading, rows = (
            "Cost per case on the training cases, too few to hold any out",
            {"This chart": model.training_},
        )
    else:
        estimate, baselines = model.estimate_, model.baselines_
        heading = f"Held-out cost per case ({counted(round(estimate.cases), 'case')}, {estimate.folds} folds)"
        rows = {
            "This chart": estimate,
            "Test nothing": baselines.nothing,
            "Test everything": baselines.everything,
        }
    return "\n\n".join(
        [chart(model.policy_, _NODES_IN_SUMMARY), f"{heading}:\n{cost_table(rows)}", _search(model)]
    )


def fit_figures(model: Any) -> dict[str, Any]:
    """The same as ``fit_summary``, for scripts."""
    result, baselines = model.result_, model.baselines_
    return {
        "held_out": model.estimate_ and model.estimate_.to_dict(),
        "test_nothing": baselines and baselines.nothing.to_dict(),
        "test_everything": baselines and baselines.everything.to_dict(),
        "training": model.training_.to_dict(),
        "search": {
            "finished": result.stop_reason == "finished",
            "optimal": result.optimal,
            "stop_reason": result.stop_reason,
        },
        "nodes": len(model.policy_.nodes),
        "depth": model.policy_.depth,
    }


def _search(model: Any) -> str:
    result = model.result_
    training = f"On its own training cases the chart costs {money(model.training_.cost)}"
    if result.optimal:
        return f"The search finished, and proved the chart optimal for the questions offered. {training}."
    if result.stop_reason == "finished":
        return f"The search finished. {training}."
    stopped = _LIMITS.get(result.stop_reason, f"The search stopped at a limit ({result.stop_reason})")
    return f"{stopped}, so a cheaper chart may exist. {training}."


def cost_table(rows: Mapping[str, "Evaluation"]) -> str:
    """One line for each evaluation: its cost, split into tests and mistakes."""
    lines = [["", "total", "95% interval", "tests", "mistakes"]]
    for name, each in rows.items():
        interval = " to ".join(map(money, each.interval or ()))
        lines.append([f"  {name}", money(each.cost), interval, money(each.test_cost), money(each.error_cost)])
    return aligned(lines)


def confusion_table(evaluation: "Evaluation") -> str:
    """The cases of each true class that got each decision."""
    lines = [["  true \\ decision", *map(printable, evaluation.decisions)]]
    for true, cases in zip(evaluation.classes, evaluation.confusion, strict=True):
        lines.append([f"  {printable(true)}", *(f"{count:,.0f}" for count in cases)])
    return aligned(lines)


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
