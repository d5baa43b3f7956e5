"""A plan in stages: ask about a model, decide the cases that it makes clear, and go on with the others.

What going on costs a row is known once the later stages are, so they are settled first: backward induction.
That fixes the first stage. The others are then settled again, on only the cases that it leaves to them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl.diagnosis.questions.kinds import Categories
from csl.diagnosis.scores.logistic import Floats
from csl.diagnosis.scores.offers import Offer
from csl.policy import Node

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
        return [self.node._with_children(children), *below]


class Stage(NamedTuple):
    offer: Offer
    spent: float  # On its tests, and on all before them.


class Priced(NamedTuple):
    """A plan, what it costs each row in all, and the sum of that with the plan's penalties."""

    plan: Plan
    costs: Floats
    objective: float


@dataclass(frozen=True, eq=False)
class Induction:
    """Plans for some rows. Costs are totals: each row's is multiplied by its share of all the weight."""

    shares: Floats
    losses: Floats  # [decision, row], times the shares.
    decisions: Sequence[Any]
    penalty: float

    def best(self, stages: Sequence[Stage], spent: float, rows: Rows) -> Priced:
        """A plan that takes the stages in this order, once so much is spent. It may skip any."""
        at_once = self._decided(spent, rows)
        if not stages:
            return at_once
        best, first, onward = self._as_last(stages[-1], rows), len(stages) - 1, None
        for position in reversed(range(first)):
            ending = self._as_last(stages[position], rows)
            going_on = self._peeled(stages[position], rows, best)
            if ending.objective <= min(best.objective, going_on.objective):
                best, first, onward = ending, position, None
            elif going_on.plan is not best.plan:
                best, first, onward = going_on, position, best
        if onward is not None:
            stage, later = stages[first], stages[first + 1 :]
            best = self._peeled(stage, rows, onward, partial(self.best, later, stage.spent))
        return best if best.objective < at_once.objective else at_once

    def _as_last(self, stage: Stage, rows: Rows) -> Priced:
        """Every case is decided: by the model's verdict if it has one, and otherwise by thresholds."""
        verdict = stage.offer.questions[-1]
        if not isinstance(verdict, Categories):
            return self._peeled(stage, rows, self._decided(stage.spent, rows))
        said = stage.offer.values(verdict).astype(np.intp)
        if len(given := np.unique(said[rows]).tolist()) == 1:
            return self._decided(stage.spent, rows)
        node = Node(0, 0, column=verdict.feature.column, groups=tuple((each,) for each in given))
        plan = Plan(node, tuple(self._leaf(each, rows[said[rows] == each]) for each in given))
        return self._priced(plan, stage.spent * self.shares + self.losses[said, np.arange(len(said))], rows)

    def _peeled(
        self,
        stage: Stage,
        rows: Rows,
        otherwise: Priced,
        for_the_rest: Callable[[Rows], Priced] | None = None,
    ) -> Priced:
        """Decide the end of an output that saves most over ``otherwise``, and so on while any saves."""
        savings = otherwise.costs[rows] - stage.spent * self.shares[rows] - self.losses[:, rows]
        most, best = self.penalty + 1e-12 * float(np.abs(savings).sum()), None
        for question, codes in stage.offer.cuts:
            n_codes = len(question.thresholds) + 1
            counts = np.cumsum(np.bincount(codes[rows], minlength=n_codes))[:-1]
            up_to = np.cumsum([np.bincount(codes[rows], each, n_codes) for each in savings], axis=1)
            gains = np.array([up_to[:, :-1], up_to[:, -1:] - up_to[:, :-1]]).max(axis=1)  # [side, threshold]
            gains[:, (counts == 0) | (counts == len(rows))] = -np.inf
            if gains.max() > most:
                side, rank = divmod(int(gains.argmax()), gains.shape[1])
                most, best = gains.max(), (question, codes, side, rank)
        if best is None:
            return for_the_rest(rows) if for_the_rest else self._priced(otherwise.plan, otherwise.costs, rows)
        question, codes, side, rank = best
        is_decided = (codes[rows] > rank) == bool(side)
        end = self._peeled(stage, rows[is_decided], self._decided(stage.spent, rows[is_decided]))
        rest = self._peeled(stage, rows[~is_decided], otherwise, for_the_rest)
        costs = rest.costs.copy()
        costs[rows[is_decided]] = end.costs[rows[is_decided]]
        node = Node(0, 0, column=question.feature.column, threshold=float(question.thresholds[rank]))
        return self._priced(Plan(node, (rest.plan, end.plan) if side else (end.plan, rest.plan)), costs, rows)

    def _decided(self, spent: float, rows: Rows) -> Priced:
        decision = int(self.losses[:, rows].sum(axis=1).argmin())
        return self._priced(self._leaf(decision, rows), spent * self.shares + self.losses[decision], rows)

    def _leaf(self, decision: int, rows: Rows) -> Plan:
        return Plan(Node(float(self.shares[rows].sum()), 0, self.decisions[decision]))

    def _priced(self, plan: Plan, costs: Floats, rows: Rows) -> Priced:
        return Priced(plan, costs, float(costs[rows].sum()) + self.penalty * plan.n_questions)
