"""A policy in stages: ask about a score, decide the cases that it makes clear, and go on with the others.

What going on costs a row is known once the later stages are, so they are settled first: backward induction.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl.costs import PriceList
from csl.diagnosis.questions.kinds import Categories
from csl.diagnosis.scores.logistic import Floats
from csl.diagnosis.scores.offers import Offer
from csl.policy import Node
from csl.policy.pricing import Bill

Rows = NDArray[np.intp]


class Plan(NamedTuple):
    """A decision, if it has no branches, or else a question with a plan for each answer."""

    node: Node
    branches: tuple["Plan", ...] = ()

    @property
    def n_questions(self) -> int:
        return sum(branch.n_questions for branch in self.branches) + bool(self.branches)

    @property
    def depth(self) -> int:
        return max((branch.depth + 1 for branch in self.branches), default=0)

    def nodes(self, start: int = 0) -> list[Node]:
        """In preorder, numbered from ``start``."""
        children: list[int] = []
        below: list[Node] = []
        for branch in self.branches:
            children.append(start + 1 + len(below))
            below += branch.nodes(children[-1])
        return [self.node._replace(children=tuple(children)), *below]


class Priced(NamedTuple):
    """A plan, what it costs each row in all, and the sum of that with the plan's penalties."""

    plan: Plan
    costs: Floats
    objective: float


class Stages:
    """Costs are totals: each row's is multiplied by its share of the weight."""

    def __init__(
        self,
        losses: Floats,
        weights: Floats,
        decisions: Sequence[Any],
        prices: PriceList,
        test_of: dict[Any, Any],
        penalty: float,
    ) -> None:
        self._shares = weights / weights.sum()
        self._losses = np.ascontiguousarray(losses.T) * self._shares  # [decision, row]
        self._decisions, self._prices, self._test_of, self._penalty = decisions, prices, test_of, penalty

    def best(self, offers: Sequence[Offer], rows: Rows, bill: Bill) -> Priced:
        """The best plan that takes the scores in this order, after that bill. It may leave any of them out."""
        at_once, paid = self._decided(bill.total * self._shares, rows), []
        for offer in offers:
            tests = list(dict.fromkeys(self._test_of[each.column] for each in offer.score.inputs))
            bill = bill.with_tests(self._prices._in_buying_order(tests), self._prices)
            paid.append(bill.total * self._shares)
        onward: Priced | None = None
        for offer, spent in zip(reversed(offers), reversed(paid), strict=True):
            ways = [self._last_stage(offer, spent, rows)]
            if onward is not None:
                ways += [onward, self._peeled(offer, spent, rows, onward)]
            onward = min(ways, key=lambda way: way.objective)
        return onward if onward and onward.objective < at_once.objective else at_once

    def _last_stage(self, offer: Offer, spent: Floats, rows: Rows) -> Priced:
        """Every case is decided: by a model's verdict if it has one, and otherwise by thresholds."""
        verdict = offer.questions[-1]
        if not isinstance(verdict, Categories):
            return self._peeled(offer, spent, rows, self._decided(spent, rows))
        said = offer.values(verdict).astype(np.intp)
        given = np.unique(said[rows]).tolist()
        if len(given) == 1:
            return self._decided(spent, rows)
        node = Node(0, 0, column=verdict.feature.column, groups=tuple((each,) for each in given))
        plan = Plan(node, tuple(map(self._leaf, given)))
        return self._priced(plan, spent + self._losses[said, np.arange(len(said))], rows)

    def _peeled(self, offer: Offer, spent: Floats, rows: NDArray[np.intp], otherwise: Priced) -> Priced:
        """Decide the end of an output at which that saves most over ``otherwise``, and so on while any does."""
        savings = otherwise.costs[rows] - spent[rows] - self._losses[:, rows]
        most, best = self._penalty + 1e-12 * float(np.abs(savings).sum()), None
        for question, codes in offer.cuts:
            n_codes = len(question.thresholds) + 1
            counts = np.cumsum(np.bincount(codes[rows], minlength=n_codes))[:-1]
            up_to = np.cumsum([np.bincount(codes[rows], each, n_codes) for each in savings], axis=1)
            gains = np.array([up_to[:, :-1], up_to[:, -1:] - up_to[:, :-1]]).max(axis=1)  # [side, threshold]
            gains[:, (counts == 0) | (counts == len(rows))] = -np.inf
            if gains.size and gains.max() > most:
                most, best = gains.max(), (question, codes, *np.unravel_index(gains.argmax(), gains.shape))
        if best is None:
            return self._priced(otherwise.plan, otherwise.costs, rows)
        question, codes, side, rank = best
        is_decided = (codes[rows] > rank) == bool(side)
        end = self._peeled(offer, spent, rows[is_decided], self._decided(spent, rows[is_decided]))
        rest = self._peeled(offer, spent, rows[~is_decided], otherwise)
        costs = rest.costs.copy()
        costs[rows[is_decided]] = end.costs[rows[is_decided]]
        node = Node(0, 0, column=question.feature.column, threshold=float(question.thresholds[rank]))
        return self._priced(Plan(node, (rest.plan, end.plan) if side else (end.plan, rest.plan)), costs, rows)

    def _decided(self, spent: Floats | float, rows: NDArray[np.intp]) -> Priced:
        decision = int(self._losses[:, rows].sum(axis=1).argmin())
        return self._priced(self._leaf(decision), spent + self._losses[decision], rows)

    def _leaf(self, decision: int) -> Plan:
        return Plan(Node(0, 0, self._decisions[decision]))

    def _priced(self, plan: Plan, costs: Floats, rows: Any = slice(None)) -> Priced:
        return Priced(plan, costs, float(costs[rows].sum()) + self._penalty * plan.n_questions)
