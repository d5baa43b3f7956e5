"""Where to send an answer that a question never saw in training, a blank included.

Such an answer says nothing about the case. So each way on is priced on all of the question's cases, as if
none had an answer: every branch, and deciding there. Deeper questions are settled first.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._engine.compiled import follow
from csl._engine.routes import step
from csl._input.frames import Columns
from csl.diagnosis.training.cases import TrainingCases
from csl.policy import Node, Policy
from csl.policy.counting import decided_at
from csl.policy.flow_chart import Chances
from csl.policy.nodes import in_preorder, rows_at, subtree_sizes
from csl.policy.router import UNNAMED, follow_onward
from csl.policy.scores import score_of

_MOST_ROWS = 100_000  # Of a larger table, evenly spaced rows show which way is cheapest.
_MOST_ROWS_TO_SCORE = 10_000
_PSEUDO_CASES = 2.0  # Pulls a node's chances towards its parent's.
_ROUNDING = 1e-9  # A way must be cheaper by this share to displace the commonest branch.


def with_safe_fallbacks(policy: Policy, cases: TrainingCases) -> Policy:
    """The policy with the cheapest fallback at each question, and the chances that then hold."""
    if not policy.nodes[0].children:
        return policy
    if cases.frame.n_rows > (most := _MOST_ROWS_TO_SCORE if policy._scores else _MOST_ROWS):
        cases = cases.take(np.linspace(0, cases.frame.n_rows - 1, most).astype(np.intp))
    policy = replace(policy, nodes=tuple(in_preorder(_Trials(policy, cases).with_cheapest_fallbacks())))
    trials = _Trials(policy, cases)
    return replace(policy, _fallback_chances={question: trials.chances(question) for question in trials.open})


class _Trials:
    """Sends the cases of a question down one of its branches, with their answers to it taken away."""

    def __init__(self, policy: Policy, cases: TrainingCases) -> None:
        self.policy, self.truth, self.sizes = policy, cases.truth, subtree_sizes(policy.nodes)
        self.max_leaves = cases.constraints.max_leaves
        self.weights = cases.truth.weights / cases.truth.weights.max()
        self.weights *= cases.truth.n_cases / self.weights.sum()
        #: Where an unseen answer goes on to. A question that is not here decides.
        self.onward: dict[int, Any] = {
            index: node.fallback for index, node in enumerate(policy.nodes) if node.children
        }
        self.answers = policy._router.answers(Columns(cases.frame), every_score=True)
        self.routes = policy._router.routes(self.answers, stops=list(self.onward))
        self.leaves = follow(policy._router.routes(self.answers), self.answers.matrix)
        #: The questions whose fallback no training case takes, as rare categories that were pooled may.
        self.open = [index for index in self.onward if self._is_open(index)]

    def with_cheapest_fallbacks(self) -> list[Node]:
        """The nodes, followed by a new leaf for each question at which it is cheapest to decide."""
        nodes, pricing = list(self.policy.nodes), self.policy._pricing
        room = self.max_leaves - self.policy._n_leaves
        # What a row has paid and is told if it ends at each node. At a question, that is after its test.
        paid = pricing.totals() + pricing.prices
        decided = decided_at(self.policy, self.policy.decisions)
        for index in reversed(self.open):
            node, rows = nodes[index], self._rows_at(index)
            truth, shares = self.truth.take(rows), self.weights[rows] / self.weights[rows].sum()
            losses = shares @ truth.loss_of()
            decided[index] = losses.argmin()
            cost = {}
            for way in dict.fromkeys([self.onward[index], *node.children]):
                ends = self._ends(index, rows, way)
                cost[way] = float(shares @ (paid[ends] + truth.loss_of(decided[ends])))
            if len(nodes) - len(self.sizes) < room:
                cost[index] = paid[index] + losses.min()
            least = min(cost.values())
            best = next(way for way in cost if cost[way] <= least + _ROUNDING * abs(least))
            if best == index:
                del self.onward[index]
                nodes[index] = _with_last_branch(node, len(nodes))
                decision = self.policy.decisions[decided[index]]
                nodes.append(Node(0.0, float(losses.min()), decision, probabilities=node.probabilities))
            else:
                self.onward[index], nodes[index] = best, node._replace(fallback=best)
        return nodes

    def chances(self, question: int) -> tuple[Chances, ...]:
        """At each node from the question's fallback down: the classes of the cases that would get there."""
        nodes, rows, start = self.policy.nodes, self._rows_at(question), self.onward[question]
        counts = np.zeros((self.sizes[start], self.truth.n_classes))
        ends = self._ends(question, rows, start)
        np.add.at(counts, (ends - start, self.truth.labels[rows]), self.weights[rows])
        before = np.vstack([np.zeros(counts.shape[1]), np.cumsum(counts, axis=0)])
        chances = {start: np.array(nodes[question].probabilities)}
        for index in range(start, start + self.sizes[start]):
            for child in nodes[index].children:
                totals = before[child - start + self.sizes[child]] - before[child - start]
                chances[child] = (totals + _PSEUDO_CASES * chances[index]) / (totals.sum() + _PSEUDO_CASES)
        return tuple(tuple(chances[index].tolist()) for index in sorted(chances))

    def _rows_at(self, index: int) -> NDArray[np.intp]:
        return rows_at(self.leaves, index, self.sizes[index])

    def _is_open(self, index: int) -> bool:
        node, rows = self.policy.nodes[index], self._rows_at(index)
        if node.threshold is not None and node.blank is not None:  # Then every answer has its branch.
            return False
        if (score := score_of(node.column)) and not score.can_be_unknown:
            return False
        values = self.answers.matrix[rows, self.answers.slots[node.column]]
        return len(rows) > 0 and bool((step(self.routes, index, values) < len(self.sizes)).all())

    def _ends(self, question: int, rows: NDArray[np.intp], start: int) -> NDArray[np.int32]:
        node, matrix = self.policy.nodes[question], self.answers.matrix[rows]
        if node.blank is None:
            matrix[:, [self.answers.slots[column] for column in self._lost_with(node.column)]] = np.nan
        else:
            matrix[:, self.answers.slots[node.column]] = UNNAMED
        return follow_onward(self.routes, matrix, start, self.onward)

    def _lost_with(self, column: Any) -> list[Any]:
        """A test that fails answers none of its columns, and some scores cannot do without them.

        A score that is unknown is taken to lack the test that it relies on most.
        """
        test_of, own = self.policy.test_of, score_of(column)
        test = test_of[own.inputs[int(np.argmax(own.reliance))].column if own else column]
        failed = {each for each in test_of if test_of[each] == test}
        lost = {score for score in self.policy._scores if score == own or score.is_lost_without(failed)}
        return [each for each in self.answers.slots if each in failed or score_of(each) in lost]


def _with_last_branch(node: Node, child: int) -> Node:
    groups = node.groups if node.threshold is not None else (*node.groups, ())
    return node._replace(children=(*node.children, child), groups=groups, fallback=child)
