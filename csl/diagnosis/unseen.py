"""How far a chart rests on results that nobody saw."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import blanks
from csl._input.messages import quoted
from csl.costs.truth import Truth
from csl.diagnosis.training.cases import TrainingCases, leaves_of
from csl.policy import Policy
from csl.policy.counting import counted, stacked
from csl.policy.nodes import rows_at, subtree_sizes
from csl.policy.views.wording import case_count

# A test is hardly ever ordered if under this share of some cases had it, or under this many and under half.
_RARE_SHARE, _FEW = 0.05, 5
_LEAST_SHARE_OF_A_CLASS = 0.05  # If such boxes together hold less of a class, they cannot do it much harm.
_MOST_NAMED = 3

Flags = NDArray[np.bool_]


def with_real_results(policy: Policy, cases: TrainingCases) -> tuple[Policy, str | None]:
    """The policy with the figures of all fillings and its real results, and any warning of too few."""
    if cases.recorded is None:
        return policy, None
    by_filling = np.array([leaves_of(policy, frame) for frame in cases.frames])
    rows_by_node = [rows_at(by_filling[0], *pair) for pair in enumerate(subtree_sizes(policy.nodes))]
    is_seen = {column: ~blanks(cases.recorded[column]) for column in policy._answers}

    counts, real = cases.truth.cases_by_row, []
    all_real = {0: rows_by_node[0]}  # By node: the rows whose results on the way to it were all seen.
    for index, (node, rows) in enumerate(zip(policy.nodes, rows_by_node, strict=True)):
        rows = np.intersect1d(rows, all_real.pop(index), assume_unique=True)
        for column in policy._needs(node):
            rows = rows[is_seen[column][rows]]
        all_real |= dict.fromkeys(node.children, rows)
        real.append(float(counts[rows].sum()))
    policy = replace(counted(policy, *stacked(by_filling, cases.truth)), _real_results=tuple(real))
    return policy, _warning(policy, rows_by_node, is_seen, cases.truth)


def _warning(
    policy: Policy, rows_by_node: list[NDArray[np.intp]], is_seen: dict[Any, Flags], truth: Truth
) -> str | None:
    def by_class(rows: Any) -> NDArray[Any]:
        return np.bincount(truth.labels[rows], truth.cases_by_row[rows], truth.n_classes)

    # By column: the rows that are asked for it in a box where their class has hardly any result.
    at_risk = {column: np.zeros(len(truth.labels), dtype=bool) for column in is_seen}
    for node, rows, bill in zip(policy.nodes, rows_by_node, policy._pricing.bills, strict=True):
        for column in policy._needs(node):
            if policy.test_of[column] not in bill.tests:
                here, seen = by_class(rows), by_class(rows[is_seen[column][rows]])
                is_thin = (seen < _RARE_SHARE * here) | (seen < np.minimum(_FEW, here / 2))
                at_risk[column][rows] |= is_thin[truth.labels[rows]]
    named, in_all = [], np.maximum(by_class(slice(None)), 1e-300)
    for column, is_at_risk in at_risk.items():
        here, seen = by_class(is_at_risk), by_class(is_at_risk & is_seen[column])
        if here[label := int(np.argmax(here / in_all))] >= _LEAST_SHARE_OF_A_CLASS * in_all[label]:
            counts = f"{case_count(seen[label])} of {case_count(here[label])}"
            named.append(f"{quoted(column)} for {counts} cases of {quoted(policy.classes[label])}")
    if not named:
        return None
    more = f", and {len(named) - _MOST_NAMED} more" * (len(named) > _MOST_NAMED)
    return (
        "In some boxes the chart relies on a test that was hardly ever ordered for such cases. "
        f"There is a result of {', of '.join(named[:_MOST_NAMED])}{more}. "
        "The boxes with few real results show where."
    )
