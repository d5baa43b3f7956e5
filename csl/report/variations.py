"""The refits that a report shows: the frontier, and other prices for mistakes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from csl.diagnosis import FrontierPoint, SweepPoint
from csl.diagnosis.base import PolicyClassifier
from csl.diagnosis.recall_frontier import aims_for, frontier_points
from csl.diagnosis.sweep import sweep_point
from csl.diagnosis.training.cases import TrainingCases, Variation, leaves_of
from csl.diagnosis.variations import Study
from csl.policy import Policy
from csl.policy.counting import decided_at
from csl.policy.views.wording import column_name, money, number, percent

_FACTORS = (0.25, 0.5, 2, 4)
_NEAR_FACTORS = (0.5, 2)  # For one mistake alone, and for a fit with constraints, which takes longer.
_MOST_MISTAKES = 6


class Variations(NamedTuple):
    #: Without the model's own prices.
    sweep: Sequence[SweepPoint] = ()
    #: Each point, and its aim in words.
    frontier: Sequence[tuple[FrontierPoint, str]] = ()
    #: By mistake: how the chart changes at half its price, and at twice.
    single_mistakes: Sequence[tuple[tuple[Any, Any], list[str]]] = ()


def variations_of(model: PolicyClassifier, X: Any, y: Any, cv: Any, **by_row: Any) -> Variations:
    study, main = Study(model, X, y, cv, **by_row), model._main_class
    cases, errors = study.cases, study.cases.errors
    factors = _NEAR_FACTORS if cases.constraints.binds_the_whole else _FACTORS
    together = [Variation(each) for each in factors if errors.matrix.any()]
    aims = [] if main is None else aims_for(cases, main)
    # The mistakes that would cost most if every case of their class met with them.
    stakes = np.abs(errors.matrix) * cases.truth.class_weights()[:, None]
    cells = [at for at in np.argsort(-stakes, axis=None, kind="stable")[:_MOST_MISTAKES] if stakes.flat[at]]
    places = np.arange(stakes.size).reshape(stakes.shape)
    alone = [Variation(np.where(places == at, each, 1.0)) for at in cells for each in _NEAR_FACTORS]

    refits = study.refits([*together, *aims], alone, model.n_jobs)
    n_validated, pairs = len(together) + len(aims), list(errors.by_pair())
    changes = [_change(model.policy_, each.policy, cases) for each in refits[n_validated:]]
    points = frontier_points(study, main, refits[len(together) : n_validated])
    return Variations(
        [sweep_point(study, each) for each in refits[: len(together)]],
        [(point, _aim(point)) for point in points],
        [(pairs[at], changes[2 * place : 2 * place + 2]) for place, at in enumerate(cells)],
    )


def _aim(point: FrontierPoint) -> str:
    if least := (point.settings.get("min_recall") or {}).get(point.label):
        return f"aims at {number(100 * least)}%"
    costs = point.settings["error_costs"]
    return f"a miss costs {money(max(cost for (true, _), cost in costs.items() if true == point.label))}"


def _change(policy: Policy, other: Policy, cases: TrainingCases) -> str:
    """How the other chart differs, on the past cases."""
    decided, tested, tests = [], [], []
    for each in (policy, other):
        leaves = leaves_of(each, cases.frame)
        decided.append(decided_at(each, cases.errors.decisions)[leaves])
        tested.append(np.array([hash(frozenset(bill.tests)) for bill in each._pricing.bills])[leaves])
        tests.append(dict.fromkeys(test for bill in each._pricing.bills for test in bill.tests))
    otherwise, retested = (
        np.average(np.not_equal(*each), weights=cases.truth.weights) for each in (decided, tested)
    )
    if not otherwise and not retested:
        return "No change."
    words = f"Another decision for {percent(otherwise)} of cases, and other tests for {percent(retested)}."
    for verb, has, lacks in (("Adds", *tests[::-1]), ("Drops", *tests)):
        if names := [column_name(test) for test in has if test not in lacks]:
            words += f" {verb} {', '.join(names)}."
    return words
