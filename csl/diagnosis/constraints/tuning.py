"""Small changes that bring a chart to its limits: thresholds move, leaves change, and branches are cut.

A search at shadow prices lands on one side of a limit or the other, and seldom on it. So each node in turn
takes the change that most lowers the cost plus a fine for any excess. The fine starts at the shadow price, at
which only the cheapest cures are worth it, and rises until the limits are met.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl._engine.routes import follow_in_numpy, step
from csl._input.frames import Columns, Frame
from csl.costs.errors import Floats
from csl.diagnosis.constraints.figures import COST, LEAVES, REAL_SPEND, Yardstick, excess, outcomes_at
from csl.diagnosis.learners.drafting import Drafter
from csl.diagnosis.learners.finishing import supported
from csl.diagnosis.learners.search_table import Draft
from csl.diagnosis.questions.kinds import Cuts
from csl.policy import Node, Policy
from csl.policy.editing import without_required_tests

_FINES = (1.1, 1.6, 3, 10, 1000)  # Times the shadow price.
_FEWEST_ROWS = 2  # A node with fewer has nothing to part.


class Candidate(NamedTuple):
    draft: Draft
    figures: Floats


@dataclass(frozen=True, eq=False)
class Goal:
    """The least cost within the limits. ``penalty`` is per leaf, and ``prices`` per unit of excess."""

    limits: Floats
    prices: Floats
    penalty: float

    def merit(self, figures: Floats, fine: float) -> Floats:
        return (
            figures[COST] + self.penalty * figures[LEAVES] + fine * self.prices @ excess(figures, self.limits)
        )

    def is_met(self, figures: Floats) -> bool:
        return not excess(figures, self.limits).any()

    def rank(self, candidate: Candidate) -> tuple[bool, bool, float]:
        """The best comes first. If none meets all the limits, those on size and money count most."""
        over = excess(candidate.figures, self.limits)
        return (
            bool(over[: REAL_SPEND + 1].any()),
            bool(over.any()),
            float(self.merit(candidate.figures, _FINES[-1])),
        )


def measured(draft: Draft, drafter: Drafter, yardstick: Yardstick, frame: Frame) -> Candidate:
    """The draft without the branches that finishing would drop, and its figures."""
    policy, leaves = supported(draft.policy, frame, drafter.real_weights, drafter.cases, drafter.min_support)
    return Candidate(draft.with_policy(policy), yardstick.of_chart(policy, leaves))


def tuned(start: Candidate, goal: Goal, drafter: Drafter, yardstick: Yardstick) -> Candidate:
    """The best chart on the way."""
    frame, found = start.draft.table.sample.frame(), [start]
    for fine in _FINES:
        draft, figures = found[-1]
        nodes = _Pass(draft, frame, figures, goal, fine, yardstick).nodes
        if nodes != list(draft.policy.nodes):
            required = [index for index in draft.policy._required_for if nodes[index].children]
            policy = drafter.cases.policy(without_required_tests(nodes, required))
            found.append(measured(draft.with_policy(policy), drafter, yardstick, frame))
        if goal.is_met(found[-1].figures):
            break
    return min(found, key=goal.rank)


class _Pass:
    """One visit to each node. A threshold moves before the nodes below it, and a branch is cut after them."""

    def __init__(
        self, draft: Draft, frame: Frame, figures: Floats, goal: Goal, fine: float, yardstick: Yardstick
    ) -> None:
        self._policy: Policy = draft.policy
        self._goal, self._fine, self._yardstick, self._figures = goal, fine, yardstick, figures
        self._cuts = {each.feature.column: each for each in draft.table.questions if isinstance(each, Cuts)}
        answers = self._policy._router.answers(Columns(frame))
        self._matrix, self._routes = answers.matrix, self._policy._router.routes(answers)
        self._paid, self._decided = outcomes_at(self._policy)
        self.nodes = list(self._policy.nodes)
        self._visit(0, np.arange(frame.n_rows))

    def _visit(self, index: int, rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
        """The figures of the node's subtree after the changes to it, and the totals of its rows."""
        node = self.nodes[index]
        if node.children:
            values = self._matrix[:, self._routes.column[index]].take(rows)
            reached = step(self._routes, index, values)
            if node.threshold is not None and len(rows) >= _FEWEST_ROWS:
                known = ~np.isnan(values)
                reached[known] = self._move_threshold(index, rows[known], values[known])
            below = [self._visit(child, rows[reached == child]) for child in node.children]
            own, totals = (np.sum(each, axis=0) for each in zip(*below, strict=True))
            as_leaf = self._yardstick.of_leaf(totals, self._paid[index])
        else:
            totals = self._yardstick.totals(rows)
            as_leaf = self._yardstick.of_leaf(totals, self._paid[index])
            own = as_leaf[:, self._decided[index]]
        if (decision := self._take_best(as_leaf - own[:, None])) is None:
            return own, totals
        self.nodes[index] = Node(0, 0, decision=self._policy.decisions[decision])
        return as_leaf[:, decision], totals

    def _move_threshold(self, index: int, rows: NDArray[np.intp], values: Floats) -> NDArray[np.int32]:
        """The child that each row then goes to."""
        node, matrix = self.nodes[index], self._matrix[rows]
        cuts, threshold = self._cuts[node.column], node.threshold or 0.0
        ends = (follow_in_numpy(self._routes, matrix, child) for child in node.children)
        low, high = (self._yardstick.by_row(rows, self._paid[each], self._decided[each]) for each in ends)
        gains = low - high
        codes, n_cuts = cuts.codes(values).astype(np.intp), len(cuts.thresholds)
        if_low = np.cumsum([np.bincount(codes, each, n_cuts + 1) for each in gains], axis=1)[:, :-1]
        changes = if_low - gains @ (values <= threshold)[:, None]
        if (best := self._take_best(changes)) is not None:
            threshold = float(cuts.thresholds[best])
            self.nodes[index] = node._replace(threshold=threshold)
        return np.where(values <= threshold, *node.children)

    def _take_best(self, changes: Floats) -> int | None:
        """Which of the changes, [figure, change], is made, if any is an improvement."""
        merits = self._goal.merit(self._figures[:, None] + changes, self._fine)
        now, best = self._goal.merit(self._figures, self._fine), int(np.argmin(merits))
        if merits[best] >= now - 1e-9 * abs(now):
            return None
        self._figures = self._figures + changes[:, best]
        return best
