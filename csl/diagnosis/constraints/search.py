"""The cheapest chart that keeps to the constraints on it as a whole: recall, mean spend and leaves."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl._input.messages import quoted
from csl.costs.errors import Floats
from csl.diagnosis.constraints.constraints import Constraints
from csl.diagnosis.constraints.figures import LEAVES, MISSES, REAL_SPEND, SPEND, excess
from csl.diagnosis.constraints.pool import Pool
from csl.diagnosis.constraints.recall import Misses, first_limits
from csl.diagnosis.learners.drafting import Drafter, ShadowPrices
from csl.diagnosis.learners.search_table import Draft
from csl.diagnosis.training.cases import leaves_of
from csl.diagnosis.training.sample import Sample
from csl.policy.counting import sums
from csl.policy.pricing import exceeds

_FIRST_ROUNDS = 4  # And two more for each limit.
_LATER_ROUNDS = 2
_MOST_ROUNDS = 14
_MOST_CHECKS = 2
_NEAR = 1.5  # Folds whose misses are within this factor of the chart's are taken to speak for it.


class Constrained(NamedTuple):
    draft: Draft
    prices: ShadowPrices
    #: If the least recalls are not met, the message that says so.
    shortfall: str | None


def cheapest_within(
    drafter: Drafter, real: Sample, folds: Callable[[], Sequence[tuple[Drafter, NDArray[np.intp]]]]
) -> Constrained:
    """``folds`` makes a drafter without each fold of the ``real`` rows, and gives the rows that it lacks."""
    constraints, pool = drafter.cases.constraints, Pool(drafter)
    to_spend = max(constraints.max_mean_spend - constraints.always.total, 0)
    limits = np.array([np.inf, constraints.max_leaves, to_spend, to_spend, *first_limits(constraints, real)])
    n_limits = np.isfinite(np.delete(limits, REAL_SPEND)).sum()
    pool.explore(limits, min(_FIRST_ROUNDS + 2 * n_limits, _MOST_ROUNDS))

    misses, without_each = None, folds() if constraints.min_recall else ()
    for _ in range(_MOST_CHECKS if without_each else 0):
        misses = Misses.without_folds(real, without_each, pool.goal(limits), pool.multipliers)
        limits[MISSES] = misses.limits()
        pool.explore(limits, _LATER_ROUNDS)
        reached = pool.best(limits).figures[MISSES]
        if np.all((reached <= _NEAR * misses.forecast) & (misses.forecast <= _NEAR * reached)):
            break

    draft, figures = pool.settle(limits)
    for attempt in count():  # The table's real rows may be a sample, or one filling of several.
        if not exceeds(spent := _mean_spend(draft, drafter), to_spend):
            break
        limits[[SPEND, REAL_SPEND]] = min(figures[REAL_SPEND], limits[SPEND]) * 0.995 * to_spend / spent
        limits[LEAVES] = limits[LEAVES] if attempt < _MOST_ROUNDS else 1
        draft, figures = pool.settle(limits)
    assert figures[LEAVES] <= constraints.max_leaves  # The pool has charts of one leaf.
    is_short = excess(figures, limits)[MISSES] > 0
    if misses is not None:
        is_short &= ~(misses.are_few_enough & (figures[MISSES] <= _NEAR * misses.forecast))
    missed = figures[MISSES] if misses is None else misses.in_truth(figures[MISSES])
    shortfall = _shortfall(constraints, missed) if is_short.any() else None
    return Constrained(draft, pool.yardstick.shadow_prices(pool.multipliers), shortfall)


def _mean_spend(draft: Draft, drafter: Drafter) -> float:
    """On all the training cases, if it is limited."""
    cases, policy = drafter.cases, draft.policy
    if cases.constraints.max_mean_spend == np.inf:
        return 0.0
    reach = np.sum(
        [sums(policy, leaves_of(policy, each), cases.truth.weights) for each in cases.frames], axis=0
    )
    return float(reach @ policy._pricing.prices / reach[0])


def _shortfall(constraints: Constraints, missed: Floats) -> str:
    *others, last = constraints.as_arguments()
    recalls = " and ".join(
        f"{max(np.floor(1000 * (1 - share)), 0) / 1000:.3f} for {quoted(label)}"
        for label, share in zip(constraints.min_recall, missed, strict=True)
    )
    named = f"{', '.join(others)} and {last} together" if others else last
    assured = "an assured" if constraints.assurance else "a"
    return (
        f"No policy was found that meets {named}. The best that can be reached is {assured} recall on new "
        f"cases of about {recalls}{', within the other constraints' if others else ''}."
    )
