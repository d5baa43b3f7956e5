"""The figures that the commands print, as text for people and as JSON for scripts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from csl._input.messages import counted
from csl.cli.terminal import chart
from csl.policy.views.wording import aligned, money, printable
from csl.result import Result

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
    """The chart, what it costs beside the baselines, and how the search ended."""
    ending = (
        f"{_search(model.result_)}\nOn its own training cases the chart costs {money(model.training_.cost)}."
    )
    drawn = chart(model.policy_, _NODES_IN_SUMMARY)
    if len(model.policy_.nodes) > _NODES_IN_SUMMARY:
        drawn += f"\ncsl show prints all {len(model.policy_.nodes):,} nodes."
    return "\n\n".join([drawn, _held_out(model), ending])


def fit_figures(model: Any) -> dict[str, Any]:
    """The same as ``fit_summary``, for scripts."""
    result, baselines = model.result_, model.baselines_
    return {
        "held_out": model.estimate_ and model.estimate_.to_dict(),
        "test_nothing": baselines and baselines.nothing.to_dict(),
        "test_everything": baselines and baselines.everything.to_dict(),
        "test_subset": baselines and baselines.subset and baselines.subset.to_dict(),
        "training": model.training_.to_dict(),
        "search": {
            "finished": result.stop_reason == "finished",
            "optimal": result.optimal,
            "stop_reason": result.stop_reason,
        },
        "nodes": len(model.policy_.nodes),
        "depth": model.policy_.depth,
    }


def _held_out(model: Any) -> str:
    estimate = model.estimate_
    if estimate is None:
        return "There is no held-out cost, as there is only one case."
    baselines = {"nothing": model.baselines_.nothing, "everything": model.baselines_.everything}
    rows = {"This chart": estimate} | {f"Test {what}": each for what, each in baselines.items()}
    if model.baselines_.subset:
        rows["Test a fixed set"] = model.baselines_.subset
    lines = [
        f"Held-out cost per case ({counted(round(estimate.cases), 'case')}, {estimate.folds} folds):",
        cost_table(rows),
    ]
    for what, each in baselines.items():
        if round(each.cost, 9) < round(estimate.cost, 9):
            lines.append(f"On held-out cases, testing {what} was cheaper than this chart.")
    if model.baselines_._subset_beats(estimate):
        advice = " Try --questions models." * (model.questions != "models")
        lines.append(f"A fixed set of tests, with a model on them, was clearly cheaper.{advice}")
    return "\n".join(lines)


def _search(result: Result) -> str:
    if result.optimal:
        return "The search finished, and proved the chart optimal for the questions offered."
    if result.stop_reason == "finished":
        return (
            "The search finished. It tried the most promising questions, so the chart is not proved optimal."
        )
    stopped = _LIMITS.get(result.stop_reason, f"The search stopped at a limit ({result.stop_reason})")
    return f"{stopped}, so a cheaper chart may exist."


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
