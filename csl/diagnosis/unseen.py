"""How far a chart rests on results that nobody saw."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import blanks
from csl._input.messages import quoted
from csl.diagnosis.training.cases import TrainingCases, leaves_of
from csl.policy import Policy
from csl.policy.counting import counted, stacked
from csl.policy.nodes import rows_at, subtree_sizes
from csl.policy.views.boxes import describe
from csl.policy.views.wording import case_count

# A test is hardly ever ordered if under this share of some cases had it, or under this many and under half.
_RARE_SHARE, _FEW = 0.05, 5
_LEAST_SHARE_OF_A_CLASS = 0.05  # Fewer of a class at a box cannot do it much harm.
_MOST_NAMED = 3


def with_real_results(policy: Policy, cases: TrainingCases) -> tuple[Policy, str | None]:
    """The policy with the figures of all fillings and its real results, and any warning of too few."""
    if cases.recorded is None:
        return policy, None
    truth, sizes = cases.truth, subtree_sizes(policy.nodes)
    by_filling = np.array([leaves_of(policy, frame) for frame in cases.frames])
    is_seen = {column: ~blanks(cases.recorded[column]) for column in policy._answers}
    in_all = np.bincount(truth.labels, truth.cases_by_row, truth.n_classes)

    def by_class(rows: NDArray[np.intp]) -> NDArray[np.float64]:
        return np.bincount(truth.labels[rows], truth.cases_by_row[rows], truth.n_classes).astype(float)

    boxes, real = describe(policy), []
    thin: dict[Any, str] = {}
    is_real: dict[int, Any] = {
        0: np.ones(cases.frame.n_rows, dtype=bool)
    }  # Whether all on the way to a node was seen.
    for index, node in enumerate(policy.nodes):
        rows, needs = rows_at(by_filling[0], index, sizes[index]), policy._needs(node)
        so_far = np.logical_and.reduce([is_real.pop(index), *(is_seen[column] for column in needs)])
        is_real |= dict.fromkeys(node.children, so_far)
        real.append(float(truth.cases_by_row[rows[so_far[rows]]].sum()))
        here = by_class(rows)
        for column in needs if index in boxes and len(node.children) > 1 else ():
            seen = by_class(rows[is_seen[column][rows]])
            is_thin = (seen < _RARE_SHARE * here) | (seen < np.minimum(_FEW, here / 2))
            for label in np.flatnonzero(is_thin & (here >= _LEAST_SHARE_OF_A_CLASS * in_all)):
                counts = f"{case_count(seen[label])} of the {case_count(here[label])}"
                where = (
                    f"after {boxes[boxes[index].parent or 0].subject} {boxes[index].answers}"
                    if index
                    else "at the start"
                )
                thin.setdefault(
                    column,
                    f"{quoted(column)}, {where}, for {counts} cases of {quoted(policy.classes[label])}",
                )

    policy = replace(counted(policy, *stacked(by_filling, truth)), _real_results=tuple(real))
    if not thin:
        return policy, None
    more = f", and {len(thin) - _MOST_NAMED} more" * (len(thin) > _MOST_NAMED)
    return policy, (
        "The chart relies on tests that were hardly ever ordered for such cases. There is a result of "
        f"{'; of '.join(list(thin.values())[:_MOST_NAMED])}{more}. "
        "Order them for more such cases, and fit again."
    )
