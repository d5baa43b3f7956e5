"""The cheapest chart within limits, by Lagrange multipliers and column generation.

Each limit has a shadow price, which turns it into an ordinary cost that the search can minimise. A linear
programme mixes the charts so far as cheaply as the limits allow, and its dual gives the next prices.
"""

import numpy as np
from scipy.optimize import linprog

from csl.costs.errors import Floats
from csl.diagnosis.constraints.figures import COST, LEAVES, MISSES, REAL_SPEND, SPEND, Yardstick
from csl.diagnosis.constraints.tuning import Candidate, Goal, measured, tuned
from csl.diagnosis.learners.drafting import Drafter
from csl.diagnosis.learners.search_table import Draft
from csl.policy import Node

_CLOSE_ENOUGH = 0.005  # The share of the cost that further searches could still save.
_GROWTH = 6  # Of the highest price allowed, while the charts so far cannot meet a limit.
_MOST_GROWTH = _GROWTH**3
_LEAST_MISSED = 0.01  # A limit below this has its price set as if it were this.


class Pool:
    """The charts found so far."""

    def __init__(self, drafter: Drafter) -> None:
        self._drafter, self.yardstick = drafter, Yardstick.of(drafter)
        self.multipliers = np.zeros(MISSES.start + len(drafter.cases.constraints.min_recall))
        self._growth = np.ones(len(self.multipliers))
        free = self._search(thorough=False)
        leaves = (drafter.cases.policy([Node(0, 0, each)]) for each in drafter.cases.errors.decisions)
        self._charts = [free, *(self._measured(free.draft.with_policy(leaf)) for leaf in leaves)]
        self._scale = abs(float(free.figures[COST])) + sum(drafter.cases.prices.costs.values()) / 4 or 1.0

    def best(self, limits: Floats) -> Candidate:
        return min(self._charts, key=self.goal(limits).rank)

    def goal(self, limits: Floats) -> Goal:
        prices = np.where(self.multipliers > 0, self.multipliers, self._highest_prices(limits))
        return Goal(limits, prices, self._drafter.penalty(self.yardstick.shadow_prices(self.multipliers)))

    def explore(self, limits: Floats, rounds: int) -> None:
        """Quick searches, until more would gain little."""
        for _ in range(rounds):
            before = self.multipliers
            self._reprice(limits)
            if np.allclose(before, self.multipliers, rtol=0.01, atol=0):
                break
            found, goal = self._add(self._search(thorough=False), limits), self.goal(limits)
            slack = np.where(self.multipliers > 0, found.figures - limits, 0)
            bound, best = goal.merit(found.figures, 0) + self.multipliers @ slack, self.best(limits).figures
            if goal.is_met(best) and goal.merit(best, 0) - bound <= _CLOSE_ENOUGH * abs(bound):
                break

    def settle(self, limits: Floats) -> Candidate:
        """The best chart, after one thorough search, and with the mixture's charts tuned to these limits."""
        for chart in self._reprice(limits):
            self._add(chart, limits)
        found = self._add(self._search(thorough=True), limits)
        if not self.multipliers.any() and self.goal(limits).is_met(found.figures):
            return found  # No limit binds, and the chart is that of a fit without them.
        return self.best(limits)

    def _search(self, thorough: bool) -> Candidate:
        return self._measured(self._drafter.draft(self.yardstick.shadow_prices(self.multipliers), thorough))

    def _measured(self, draft: Draft) -> Candidate:
        return measured(draft, self._drafter, self.yardstick, draft.table.sample.frame())

    def _add(self, chart: Candidate, limits: Floats) -> Candidate:
        self._charts += [chart, tuned(chart, self.goal(limits), self._drafter, self.yardstick)]
        return chart

    def _highest_prices(self, limits: Floats) -> Floats:
        """At first, going over a limit by its own size may cost as much as a whole policy."""
        sizes = np.maximum(limits, _LEAST_MISSED)
        sizes[[SPEND, REAL_SPEND]] = np.maximum(limits[SPEND], _LEAST_MISSED * self._scale)
        return self._growth * self._scale / sizes

    def _reprice(self, limits: Floats) -> list[Candidate]:
        """Set the multipliers, and return the charts in the cheapest mixture."""
        figures, limited = np.array([each.figures for each in self._charts]), np.isfinite(limits)
        units = (self._highest_prices(limits) / self._scale)[limited]  # Keep the programme's numbers near 1.
        n_charts, n_limits = len(figures), len(units)
        costs = (figures[:, COST] + self.goal(limits).penalty * figures[:, LEAVES]) / self._scale
        solution = linprog(  # Over each chart's share, and each limit's excess at the highest price.
            np.append(costs, np.ones(n_limits)),
            A_ub=np.hstack([((figures[:, limited] - limits[limited]) * units).T, -np.eye(n_limits)]),
            b_ub=np.zeros(n_limits),
            A_eq=[np.arange(n_charts + n_limits) < n_charts],
            b_eq=[1],
        )
        self.multipliers = np.zeros(len(limits))
        self.multipliers[limited] = np.maximum(-solution.ineqlin.marginals, 0) * units * self._scale
        is_over = solution.x[n_charts:] > 1e-9
        self._growth[limited] = np.minimum(
            self._growth[limited] * np.where(is_over, _GROWTH, 1), _MOST_GROWTH
        )
        return [self._charts[position] for position in np.flatnonzero(solution.x[:n_charts] > 0.1)]
