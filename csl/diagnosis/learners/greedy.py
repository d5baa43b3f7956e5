"""Trees grown one question at a time by a rule that weighs information against price."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl.diagnosis.learners.finishing import as_presented, finish
from csl.diagnosis.learners.learner import Learned
from csl.diagnosis.learners.overfitting import confusability, default_penalty
from csl.diagnosis.learners.search_size import largest_sample
from csl.diagnosis.learners.search_table import SearchTable, in_raw_values
from csl.diagnosis.progress import Listener
from csl.diagnosis.questions.kinds import supervised_questions
from csl.diagnosis.questions.thresholds import entropy
from csl.diagnosis.training.cases import TrainingCases, Variation
from csl.policy import Node
from csl.policy.pricing import Bill

_CUTS = 100
# Without a least gain, a test already paid for would be asked again and again, for any trace of information.
_LEAST_BITS = 8.0  # Over all the rows of a node.
_NEARLY_FREE = 1e-9  # Stands in for a price of 0, as a share of the dearest test.

# The merit of a question, from its information gain in bits, its price, what it saves per case if the next
# step is to decide, and EG2's exponent.
_Merit = Callable[[NDArray[np.float64], float, NDArray[np.float64], float], NDArray[np.float64]]
RULES: dict[str, _Merit] = {
    "eg2": lambda gain, price, saving, w: (2**gain - 1) / (price + 1) ** w,
    "cs-id3": lambda gain, price, saving, w: gain**2 / price,
    "idx": lambda gain, price, saving, w: gain / price,
    "voi": lambda gain, price, saving, w: saving - price,
}


@dataclass(frozen=True)
class GreedyLearner:
    rule: str
    w: float
    split_penalty: float | None
    max_depth: int
    seed: int

    def study(self, cases: TrainingCases, listener: Listener) -> "_GreedyStudent":
        sample = largest_sample(cases, np.random.default_rng(self.seed))
        labels = sample.truth.certainties()
        questions = supervised_questions(sample, sample, labels, _CUTS)
        table = SearchTable(sample, labels, questions, confusability=confusability(sample, self.seed))
        return _GreedyStudent(self, cases, table)


@dataclass(frozen=True)
class _GreedyStudent:
    learner: GreedyLearner
    cases: TrainingCases
    table: SearchTable
    teacher = None

    def learn(self, variation: Variation, listener: Listener) -> Learned:
        cases, table = self.cases.varied(variation), self.table.scaled(variation.factor)
        _, nodes = _Grower(self.learner, cases, table).grow(np.arange(len(table.probabilities)), Bill(), 0, 0)
        policy = finish(in_raw_values(nodes, table.questions, cases), cases, table)
        return Learned(as_presented(policy, cases), None)


class _Split(NamedTuple):
    merit: float
    question: int
    rank: int  # The greatest code on the low side.
    blanks_low: bool


class _Grower:
    """Grows and prunes in one recursion. Costs are totals over rows."""

    def __init__(self, learner: GreedyLearner, cases: TrainingCases, table: SearchTable) -> None:
        self.learner, self.prices = learner, cases.prices
        self.tests = [question.feature.test for question in table.questions]
        self.codes = [np.nan_to_num(codes + 1).astype(np.intp) for codes in table.codes()]  # 0 is the blank.
        truth = table.sample.truth
        self.weights, self.n_classes = truth.weights, truth.n_classes
        self.classes = table.probabilities * self.weights[:, None]
        self.losses = truth.losses(self.classes)
        per_case = default_penalty(table) if learner.split_penalty is None else learner.split_penalty
        self.penalty = per_case * table.sample.n_cases
        self.least_bits = 1e-6 if learner.rule == "voi" else min(_LEAST_BITS, table.sample.n_cases / 8)
        self.least_price = _NEARLY_FREE * max(self.prices.costs.values(), default=0) or 1e-300

    def grow(self, rows: NDArray[np.intp], bill: Bill, depth: int, index: int) -> tuple[float, list[Node]]:
        """The cost and the nodes of the pruned subtree for these rows, whose root will be at ``index``."""
        losses = self.losses[rows].sum(axis=0)
        deciding = float(losses.min()), [Node(0, 0, decision=int(losses.argmin()))]
        avoidable = losses.min() - self.losses[rows].min(axis=1).sum()
        if depth == self.learner.max_depth or avoidable <= self.penalty:
            return deciding
        splits = [self.best_split(question, rows, bill) for question in range(len(self.codes))]
        split = max(splits, key=lambda each: each.merit, default=None)
        if split is None or split.merit <= 0:
            return deciding

        test, codes = self.tests[split.question], self.codes[split.question][rows]
        is_low = np.where(codes == 0, split.blanks_low, codes <= split.rank)
        after = bill.with_test(test, self.prices)
        low_cost, low = self.grow(rows[is_low], after, depth + 1, index + 1)
        high_cost, high = self.grow(rows[~is_low], after, depth + 1, index + 1 + len(low))
        weights = self.weights[rows]
        cost = after.since(bill) * weights.sum() + self.penalty + low_cost + high_cost
        children = index + 1, index + 1 + len(low)
        node = Node(
            0,
            0,
            column=split.question,
            children=children,
            threshold=split.rank - 1,
            blank=None if codes.all() else children[not split.blanks_low],
            fallback=children[bool(weights[is_low].sum() < weights[~is_low].sum())],
        )
        return (cost, [node, *low, *high]) if cost < deciding[0] else deciding

    def best_split(self, question: int, rows: NDArray[np.intp], bill: Bill) -> _Split:
        codes, figures = self.codes[question][rows], np.hstack([self.classes[rows], self.losses[rows]])
        by_code = np.column_stack([np.bincount(codes, each, minlength=2) for each in figures.T])
        without_blanks = np.cumsum(by_code[1:], axis=0)
        total = without_blanks[-1] + by_code[0]
        low = np.stack([without_blanks, without_blanks + by_code[0]])  # [blanks_low, rank, figure]
        high = total - low

        classes, losses = slice(self.n_classes), slice(self.n_classes, None)
        weight = total[classes].sum()
        gain = (entropy(total[classes]) - entropy(low[..., classes]) - entropy(high[..., classes])) / weight
        saving = (
            total[losses].min() - low[..., losses].min(axis=-1) - high[..., losses].min(axis=-1)
        ) / weight
        price = max(bill.with_test(self.tests[question], self.prices).since(bill), self.least_price)
        merit = np.where(
            gain * weight > self.least_bits, RULES[self.learner.rule](gain, price, saving, self.learner.w), 0
        )
        blanks_low, rank = np.unravel_index(np.argmax(merit), merit.shape)
        return _Split(float(merit.max()), question, int(rank) + 1, bool(blanks_low))
