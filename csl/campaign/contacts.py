"""From expected profits to a list of contacts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.arguments import finite_array, non_negative_number
from csl._input.targets import one_per_row
from csl.costs.contacts import contact_costs

_ROUNDING = 1e-12  # Ten contacts at 0.68 must fit a budget of 6.80.


def select_contacts(
    expected_profit: Any, contact_cost: Any, budget: float | None = None
) -> NDArray[np.bool_]:
    """Whom to contact: everyone whose expected profit is above 0, as far as the budget goes.

    The budget goes first to the greatest profit per unit of cost, and then to any later rows that still fit.
    With equal costs no choice earns more. With unequal ones, the best earns at most one contact's profit
    more.

    Parameters
    ----------
    expected_profit : array of shape (rows,)
        Net of the contact's cost.
    contact_cost : float or array of shape (rows,)
    budget : float, optional
        The most to spend on these rows.

    Examples
    --------
    >>> select_contacts([0.3, -0.1, 2.0, 0.9], contact_cost=1, budget=2.5).tolist()
    [False, False, True, True]
    """
    profits = finite_array(one_per_row(expected_profit, None, "expected_profit"), "expected_profit")
    costs = contact_costs(contact_cost, len(profits))
    if budget is None:
        return profits > 0

    money = np.longdouble(non_negative_number(budget, "budget")) * (1 + _ROUNDING)
    affordable = np.flatnonzero((profits > 0) & (costs <= money))
    with np.errstate(divide="ignore", over="ignore"):
        queue = affordable[np.argsort(-profits[affordable] / costs[affordable], kind="stable")]
    chosen = _fill(queue, costs, money)
    # A few cheap contacts can crowd out a dear one that earns more than all of them.
    if len(queue) and profits[queue].max() > profits[chosen].sum():
        best = queue[profits[queue].argmax()]
        return _fill(np.r_[best, queue[queue != best]], costs, money)
    return chosen


def _fill(queue: NDArray[np.intp], costs: NDArray[np.float64], money: Any) -> NDArray[np.bool_]:
    """Go down the queue and take each row that still fits, a whole run of them at a time."""
    chosen = np.zeros(len(costs), dtype=bool)
    while len(queue):
        spend = np.cumsum(costs[queue], dtype=np.longdouble)
        n_taken = np.count_nonzero(spend <= money)
        chosen[queue[:n_taken]] = True
        money = money - spend[n_taken - 1]
        queue = queue[n_taken:][costs[queue[n_taken:]] <= money]
    return chosen
