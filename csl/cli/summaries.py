"""The figures of a flow chart, as text for people and as JSON for scripts."""

from collections.abc import Iterable, Mapping
from textwrap import fill
from typing import TYPE_CHECKING, Any

from csl._input.messages import counted
from csl.cli.terminal import chart
from csl.diagnosis.findings import (
    ONE_ROW_A_CLASS,
    breaks,
    checks,
    classes_to_show,
    subset_beats,
    tests_by_folds,
)
from csl.diagnosis.rates import RATES
from csl.policy import Policy
from csl.policy.views.boxes import describe
from csl.policy.views.wording import aligned, case_count, column_name, money, printable
from csl.result import Result

if TYPE_CHECKING:
    from csl.diagnosis import Comparison, Evaluation

_NODES_IN_SUMMARY = 40
_CLASSES_IN_SUMMARY = 3
_WIDTH = 100
_LIMITS = {
    "time_limit": "The search stopped at its time limit",
    "max_work": "The search stopped when its effort was spent (--effort raises it)",
    "max_memory": "The search stopped at its limit on memory",
}


def fit_summary(model: Any, comparison: "Comparison | None" = None) -> str:
    """The chart, what it costs and catches beside the other ways, and how the search ended."""
    ending = (
        f"{_search(model.result_)}\nOn its own training cases the chart costs {money(model.training_.cost)}."
    )
    drawn = chart(model.policy_, _NODES_IN_SUMMARY)
    if (n_boxes := len(describe(model.policy_))) > _NODES_IN_SUMMARY:
        drawn += f"\ncsl show prints all {n_boxes:,} nodes."
    parts = [drawn, _held_out(model)]
    if (estimate := model.estimate_) and not _has_one_row_a_class(model):
        main = model._main_class
        parts += [rate_table(estimate, main, "Held-out rates"), subgroup_table(estimate, main)]
        parts += [_constraints(model), _against(comparison, main) if comparison else "", _stability(estimate)]
    return "\n\n".join(filter(None, [*parts, as_paragraphs(model._notes), ending]))


def fit_figures(model: Any, comparison: "Comparison | None" = None) -> dict[str, Any]:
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
        "notes": list(model._notes),
        "max_spend": model.policy_._most_spent,
        "comparison": comparison and comparison.to_dict(),
    }


def _has_one_row_a_class(model: Any) -> bool:
    return ONE_ROW_A_CLASS in model._notes


def _held_out(model: Any) -> str:
    estimate = model.estimate_
    if estimate is None:
        return "There is no held-out cost, as there is only one case."
    if _has_one_row_a_class(model):
        return ""
    baselines = {"nothing": model.baselines_.nothing, "everything": model.baselines_.everything}
    rows = {"This chart": estimate} | {f"Test {what}": each for what, each in baselines.items()}
    if model.baselines_.subset and any(model.error_costs_.values()):
        rows["Test a fixed set"] = model.baselines_.subset
    breakers = [name for name, each in list(rows.items())[1:] if breaks(model._constraints, each)]
    cases = counted(round(sum(estimate.class_cases)), "case")
    lines = [
        f"Held-out cost per case ({cases}, {estimate.folds} folds):",
        cost_table({name + "+" * (name in breakers): each for name, each in rows.items()}),
        *["+ does not keep to the constraints"] * bool(breakers),
        most_spent(model.policy_),
    ]
    for what, each in baselines.items():
        if round(each.cost, 9) < round(estimate.cost, 9) and f"Test {what}" not in breakers:
            lines.append(f"On held-out cases, testing {what} was cheaper than this chart.")
    if subset_beats(model.baselines_, estimate, model._constraints):
        advice = " Try --questions models." * (model.questions != "models")
        lines.append(f"A fixed set of tests, with a model on them, was clearly cheaper.{advice}")
    return "\n".join(lines)


def _constraints(model: Any) -> str:
    rows = [
        [f"  {asked}", *rest] for asked, *rest in checks(model._constraints, model.policy_, model.estimate_)
    ]
    return f"Constraints:\n{aligned(rows)}" if rows else ""


def _against(comparison: "Comparison", main: Any) -> str:
    from csl.diagnosis.comparison import differences

    rows = [[f"  {name}", *rest] for name, *rest in differences(comparison, main)]
    table = aligned([["", "this chart", "in use", "difference", "95% interval"], *rows])
    return f"Against the protocol in use, on the same cases:\n{table}"


def _stability(estimate: "Evaluation") -> str:
    lines = [
        fill(
            ", ".join(map(column_name, tests)),
            _WIDTH,
            initial_indent=f"  {count}: ",
            subsequent_indent="     ",
        )
        for count, tests in tests_by_folds(estimate)
    ]
    return (
        "\n".join([f"Tests, by how many of the {estimate.folds} folds chose them:", *lines]) if lines else ""
    )


def as_paragraphs(notes: Iterable[str]) -> str:
    return "\n".join(fill(printable(each), _WIDTH, break_on_hyphens=False) for each in notes)


def most_spent(policy: Policy) -> str:
    return f"The most that one case can spend on tests is {money(policy._most_spent)}."


def rate_table(evaluation: "Evaluation", main: Any, heading: str) -> str:
    """Sensitivity, specificity and predictive values, for each of the first few classes."""
    shown, lines = classes_to_show(evaluation, main), []
    for label in shown[:_CLASSES_IN_SUMMARY]:
        lines.append([f"{heading} for {printable(label)}:", "", "95% interval", "cases"])
        lines += [[f"  {name}", *evaluation._rates(kind)[label]._words] for kind, name in RATES.items()]
    others = [f"--json has the rates of all {len(shown):,} classes."] * (len(shown) > _CLASSES_IN_SUMMARY)
    return "\n".join([aligned(lines), *others]) if lines else ""


def subgroup_table(evaluation: "Evaluation", main: Any) -> str:
    """Each subgroup's cost, and its rates for the main class."""
    lines = []
    for name, own in (evaluation.subgroups or {}).items():
        lines.append([f"Subgroup {printable(name)}:", "", "95% interval", "cases"])
        lines.append(
            [
                "  Cost per case",
                money(own.cost),
                " to ".join(map(money, own.interval or ())),
                case_count(own.cases),
            ]
        )
        lines.append(["  Most spent on tests", money(own.max_spend or 0), "", ""])
        lines += [
            [f"  {words}", *own._rates(kind)[main]._words]
            for kind, words in RATES.items()
            if main is not None
        ]
    return aligned(lines) if lines else ""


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
