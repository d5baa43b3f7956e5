"""The report on a diagnostic policy."""

from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from csl import plots
from csl.diagnosis import Baselines, Comparison, Evaluation, SweepPoint
from csl.diagnosis.base import EDITED, PolicyClassifier
from csl.diagnosis.comparison import differences, held_out_against
from csl.diagnosis.constraints.constraints import Constraints
from csl.diagnosis.cross_validation import DEFAULT_FOLDS
from csl.diagnosis.findings import breaks, checks, classes_to_show, main_class, subset_beats
from csl.diagnosis.rates import RATES
from csl.exceptions import InputError
from csl.policy import Policy
from csl.policy.views.wording import isolated, printable, tenths
from csl.report.chart import chart_of
from csl.report.page import inline_plot, render
from csl.report.variations import Variations, variations_of
from csl.report.walk import walk_steps

_MOST_NAMES_IN_A_TITLE = 4


def diagnosis_report(
    model: PolicyClassifier,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    title: str | None = None,
    compare: Policy | None = None,
    by: Any = None,
    groups: Any = None,
) -> str:
    """A page with the chart, its held-out cost and rates, and how those depend on the prices.

    The policy is learned again for each fold and each price of a mistake, so this takes longer than ``fit``.

    Parameters
    ----------
    model : DiagnosticClassifier or GreedyDiagnosticClassifier
        A fitted model, which is left as it is. If it was fitted without ``cv``, five folds are used.
    X, y, sample_weight, groups
        The cases that it was fitted on. Mistakes are priced by ``error_costs``, not row by row.
    title : str, optional
        The heading of the page. By default it says what is decided.
    compare : Policy, optional
        The protocol in use, to set beside the chart.
    by : array, optional
        The subgroup of each case.

    Returns
    -------
    str
        The HTML. Save it as UTF-8.
    """
    check_is_fitted(model)
    if model._needs_costs:
        raise InputError(
            "A report prices mistakes by error_costs, and this model was fitted with costs= alone."
        )
    if model.training_ is None:
        raise InputError(f"{EDITED} A report is on a learned chart, and takes an edited one as compare=.")
    validated, comparison, by_row = model, None, {"sample_weight": sample_weight, "groups": groups}
    if model.cv is None or not (model.estimate_ and model.estimate_.chosen) or compare or by is not None:
        validated = clone(model).set_params(cv=DEFAULT_FOLDS if model.cv is None else model.cv)
        validation = validated._fit(X, y, by=by, **by_row)
        comparison = held_out_against(validation, compare, X, y) if compare else None
    return diagnosis_page(Findings.of(model, validated, X, y, comparison, **by_row), title)


@dataclass(frozen=True)
class Findings:
    """The figures for a page."""

    policy: Policy
    error_costs: dict[tuple[Any, Any], float]
    training: Evaluation
    estimate: Evaluation
    baselines: Baselines
    variations: Variations = field(default_factory=Variations)
    constraints: Constraints = field(default_factory=Constraints)
    comparison: Comparison | None = None
    proved: bool = False
    asks_models: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        model: PolicyClassifier,
        validated: PolicyClassifier,
        X: Any,
        y: Any,
        comparison: Comparison | None,
        **by_row: Any,
    ) -> "Findings":
        """``validated`` is the model, or the same fit with folds."""
        assert model.training_ and validated.estimate_ and validated.baselines_
        return cls(
            model.policy_,
            model.error_costs_,
            model.training_,
            validated.estimate_,
            validated.baselines_,
            variations_of(model, X, y, validated.cv, **by_row),
            model._constraints,
            comparison,
            proved=getattr(getattr(model, "result_", None), "optimal", False),
            asks_models=getattr(model, "questions", None) == "models",
            notes=model._notes,
        )


def diagnosis_page(findings: Findings, title: str | None = None) -> str:
    """The page, from figures that are already worked out."""
    estimate, baselines, constraints = findings.estimate, findings.baselines, findings.constraints
    main = main_class(findings.error_costs, constraints, map(sum, estimate.confusion))
    shares = {
        (true, decision): weight / estimate.cases
        for true, row in zip(estimate.classes, estimate.confusion, strict=True)
        for decision, weight in zip(estimate.decisions, row, strict=True)
    }
    is_priced = any(findings.error_costs.values())
    simple = {"Test nothing": baselines.nothing, "Test everything": baselines.everything}
    others = simple | ({"Test a fixed set": baselines.subset} if baselines.subset and is_priced else {})
    breakers = [name for name, way in others.items() if breaks(constraints, way)]
    ways, chart = {"This policy": estimate} | others, chart_of(findings.policy)
    return render(
        "diagnosis.html",
        **vars(findings),
        **_variations(findings),
        title=title or _title(findings.policy, main),
        chart=chart,
        steps=walk_steps(findings.policy, chart.boxes),
        main=main,
        shown=classes_to_show(estimate, main),
        rate_names=RATES,
        is_priced=is_priced,
        checks=checks(constraints, findings.policy, estimate),
        differences=findings.comparison and differences(findings.comparison, main),
        ways=ways,
        breakers=breakers,
        rival=min((way.cost for name, way in simple.items() if name not in breakers), default=None),
        subset_beats=subset_beats(baselines, estimate, constraints),
        advises_models=not findings.asks_models,
        shares=shares,
        outcomes=_outcomes(shares, estimate),
        longest_bar=max(way.test_cost + abs(way.error_cost) for way in ways.values()),
        dearest_item=max(map(abs, [0, *findings.training.by_test.values(), *estimate.by_mistake.values()])),
    )


def _title(policy: Policy, main: Any) -> str:
    names = [printable(each) for each in sorted(policy.decisions, key=lambda each: each != main)]
    if len(names) > _MOST_NAMES_IN_A_TITLE:
        return f"Which tests to take, to choose among {len(names)} decisions"
    return f"Which tests to take, to decide {' or '.join(filter(None, [', '.join(names[:-1]), names[-1]]))}"


def _outcomes(shares: dict[tuple[Any, Any], float], estimate: Evaluation) -> list[str]:
    """A decision that is no class, such as a referral, is neither right nor wrong."""
    totals = (
        {"are decided rightly": 0.0, "wrongly": 0.0}
        if set(estimate.classes) & set(estimate.decisions)
        else {}
    )
    for (true, decision), share in shares.items():
        if decision in estimate.classes:
            outcome = "are decided rightly" if decision == true else "wrongly"
        else:
            outcome = f"get “{isolated(printable(decision))}”"
        totals[outcome] = totals.get(outcome, 0) + share
    return [f"{tenths(share)} {outcome}" for outcome, share in totals.items()]


def _variations(findings: Findings) -> dict[str, Any]:
    sweep, frontier, single_mistakes = findings.variations
    if sweep:
        own = SweepPoint(1.0, findings.policy, findings.estimate, findings.baselines.nothing.cost)
        sweep = sorted([*sweep, own], key=lambda point: point.factor)
    beside = {"This policy": findings.estimate}
    if findings.comparison:
        beside["The protocol in use"] = findings.comparison.protocol
    points = [point for point, _ in frontier]
    return {
        "sweep": [(point, chart_of(point.policy)) for point in sweep],
        "sweep_plot": sweep
        and inline_plot(plots.cost_sweep, sweep, "The cost per case at each price of a mistake"),
        "frontier": [(point, aim, chart_of(point.policy)) for point, aim in frontier],
        "frontier_plot": points
        and inline_plot(plots.frontier, points, "Recall against spend", beside=beside),
        "single_mistakes": dict(single_mistakes),
    }
