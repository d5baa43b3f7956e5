"""The report on a diagnostic policy."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from csl import plots
from csl.diagnosis import Baselines, Evaluation, SweepPoint, sweep_error_costs
from csl.diagnosis.base import PolicyClassifier
from csl.exceptions import InputError
from csl.policy import Policy
from csl.report.chart import chart_of, walk_steps
from csl.report.page import inline_plot, render

_FOLDS = 5
_OTHER_FACTORS = (0.25, 0.5, 2, 4)


def diagnosis_report(
    model: PolicyClassifier, X: Any, y: Any, *, sample_weight: Any = None, title: str | None = None
) -> str:
    """A page with the chart, its held-out cost, where that money goes, and how it depends on the prices.

    The policy is learned again for each fold and each price of a mistake, so this takes longer than ``fit``.

    Parameters
    ----------
    model : DiagnosticClassifier or GreedyDiagnosticClassifier
        A fitted model, which is left as it is. If it was fitted without ``cv``, five folds are used.
    X, y, sample_weight
        The cases that it was fitted on. Mistakes are priced by ``error_costs``, not row by row.
    title : str, optional
        The heading of the page.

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
    validated = model
    if model.estimate_ is None or model.cv is None:
        validated = clone(model).set_params(cv=_FOLDS).fit(X, y, sample_weight)
    estimate, baselines = validated.estimate_, validated.baselines_
    assert estimate is not None and baselines is not None

    sweep = sweep_error_costs(
        model, X, y, _OTHER_FACTORS, sample_weight=sample_weight, cv=validated.cv, n_jobs=model.n_jobs
    )
    sweep.append(SweepPoint(1.0, model.policy_, estimate, baselines.nothing.cost))
    sweep.sort(key=lambda point: point.factor)
    proved = hasattr(model, "result_") and model.result_.optimal
    return diagnosis_page(
        model.policy_, model.error_costs_, estimate, baselines, sweep, title=title, proved=proved
    )


def diagnosis_page(
    policy: Policy,
    error_costs: dict[tuple[Any, Any], float],
    estimate: Evaluation,
    baselines: Baselines,
    sweep: Sequence[SweepPoint],
    *,
    title: str | None = None,
    proved: bool = False,
) -> str:
    """The page, from figures that are already worked out."""
    shares = {
        (true, decision): weight / estimate.cases
        for true, row in zip(estimate.classes, estimate.confusion, strict=True)
        for decision, weight in zip(estimate.decisions, row, strict=True)
    }
    right = [(true, true) for true in estimate.classes if true in estimate.decisions]
    ways = {
        "This policy": estimate,
        "Test nothing": baselines.nothing,
        "Test everything": baselines.everything,
    }
    if baselines.subset:
        ways["Test a fixed set"] = baselines.subset
    return render(
        "diagnosis.html",
        title=title or "Which tests to take",
        chart=chart_of(policy),
        steps=walk_steps(policy),
        error_costs=error_costs,
        estimate=estimate,
        baselines=baselines,
        ways=ways,
        subset_beats=baselines._subset_beats(estimate),
        proved=proved,
        shares=shares,
        right_share=sum(shares[pair] for pair in right) if right else None,
        longest_bar=max(way.test_cost + abs(way.error_cost) for way in ways.values()),
        dearest_item=max(map(abs, [0, *estimate.by_test.values(), *estimate.by_mistake.values()])),
        sweep=[(point, chart_of(point.policy)) for point in sweep],
        sweep_plot=inline_plot(plots.cost_sweep, sweep, "The cost per case at each price of a mistake"),
    )
