"""What a fit's figures mean, for every summary and the report to say alike."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from csl.diagnosis.constraints.constraints import Constraints
from csl.diagnosis.evaluation import Baselines, Evaluation
from csl.policy import Policy
from csl.policy.pricing import exceeds
from csl.policy.views.wording import column_name, measurement, money, number, printable

ONE_ROW_A_CLASS = (
    "Most classes have a single row, so held-out costs mean nothing. If the table is the whole problem, "
    "with a row for each fault, use csl solve: it proves the cheapest sequence of tests."
)


def main_class(error_costs: Mapping[tuple[Any, Any], float], constraints: Constraints, weights: Any) -> Any:
    """The positive class: one with a least recall, then the dearest to miss, then the rarest. Or None."""
    by_class: dict[Any, dict[Any, float]] = {}
    for (true, decision), cost in error_costs.items():
        by_class.setdefault(true, {})[decision] = cost
    merits = {
        true: (true in constraints.min_recall, max(costs.values()) - costs[true], -weight)
        for (true, costs), weight in zip(by_class.items(), weights, strict=True)
        if true in costs and weight
    }
    return max(merits, key=merits.__getitem__, default=None)


def classes_to_show(evaluation: Evaluation, main: Any) -> list[Any]:
    """Of two classes, the rates of one say all. Of more, the main one comes first."""
    decidable = [each for each in evaluation.classes if each in evaluation.decisions]
    decidable.sort(key=lambda each: each != main)
    return decidable[:1] if len(evaluation.classes) == 2 else decidable


class Check(NamedTuple):
    """One constraint in words, beside what the chart does."""

    asked: str
    found: str
    verdict: str


def checks(constraints: Constraints, policy: Policy, evaluation: Evaluation) -> list[Check]:
    """Recall and mean spend are estimates. The others are facts of the chart."""
    found = []
    assured = f", {number(100 * constraints.assurance)}% assured" if constraints.assurance else ""
    for label, least in constraints.min_recall.items():
        rate = evaluation.sensitivity[label]
        is_possible = rate.interval is not None and rate.interval[1] >= least
        verdict = "met" if rate.value >= least else "within chance" if is_possible else "not met"
        asked = f"Recall of {printable(label)} at least {number(100 * least)}%{assured}"
        found.append(Check(asked, rate._words[0], verdict))
    if (most := constraints.max_mean_spend) < math.inf:
        verdict = "over, on these cases" if exceeds(evaluation.test_cost, most) else "met"
        found.append(Check(f"Mean spend at most {money(most)}", money(evaluation.test_cost), verdict))
    if (most := constraints.max_spend) < math.inf:
        found.append(Check(f"No case spends over {money(most)}", money(policy._most_spent), "met"))
    if (most := constraints.max_leaves) < math.inf:
        found.append(Check(f"At most {most:,} decision boxes", f"{policy._n_leaves:,}", "met"))
    if tests := constraints.always.tests:
        found.append(Check(f"Every case gets {', '.join(map(column_name, tests))}", "", "met"))
    for column, cuts in constraints.thresholds.items():
        written = ", ".join(measurement(cut, policy._schema[column]) for cut in cuts)
        found.append(Check(f"{column_name(column)} is cut only at {written}", "", "met"))
    return found


def breaks(constraints: Constraints, way: Evaluation) -> bool:
    """Whether another way to diagnose fails a constraint on recall, spend or tests, and so is no rival."""
    return (
        any(way.sensitivity[label].value < least for label, least in constraints.min_recall.items())
        or exceeds(way.test_cost, constraints.max_mean_spend)
        or exceeds(way.max_spend or 0, constraints.max_spend)
        or any(way.taken[test] < 1 - 1e-9 for test in constraints.always.tests)
    )


def subset_beats(baselines: Baselines, estimate: Evaluation, constraints: Constraints) -> bool:
    """Whether a fixed set of tests keeps to the constraints, and is clearly cheaper."""
    subset = baselines.subset
    return subset is not None and baselines._subset_beats(estimate) and not breaks(constraints, subset)


def tests_by_folds(estimate: Evaluation) -> Sequence[tuple[int, list[Any]]]:
    """Each number of folds, from the most down, and the tests that so many of their charts had."""
    chosen = estimate.chosen or {}
    counts = sorted(set(chosen.values()) - {0}, reverse=True)
    return [(count, [test for test in chosen if chosen[test] == count]) for count in counts]
