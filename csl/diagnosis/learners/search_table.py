"""What a search is given: coded answers, and class probabilities that are the same at any error costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl._input.frames import Frame
from csl.costs import PriceList
from csl.costs.truth import Truth
from csl.diagnosis.questions.kinds import Question
from csl.diagnosis.scores.offers import Offer
from csl.diagnosis.teacher.teacher import Teacher
from csl.diagnosis.training.cases import TrainingCases, leaves_of
from csl.diagnosis.training.sample import Feature, Sample
from csl.policy import Node, Policy
from csl.policy.editing import without_required_tests
from csl.policy.nodes import rows_at, subtree_sizes
from csl.policy.scores import Score
from csl.problem import Problem
from csl.result import Result


@dataclass(frozen=True, eq=False)
class SearchTable:
    """The table to search. One serves every factor of a sweep."""

    sample: Sample
    probabilities: NDArray[np.float64]  # [row, class]
    questions: Sequence[Question]
    teacher: Teacher | None = None
    #: The share of the probabilities that comes from the true labels.
    label_share: float = 1.0
    #: What the number of classes multiplies the default penalty by.
    confusability: float = 1.0

    def codes(self) -> list[NDArray[Any]]:
        """The answers to each question."""
        values = {
            feature.column: column
            for feature, column in zip(self.sample.features, self.sample.values.T, strict=True)
        }
        return [question.codes(values[question.feature.column]) for question in self.questions]

    def problem(self, prices: PriceList) -> Problem:
        tests = [question.feature.test for question in self.questions]
        return Problem(
            Frame(dict(enumerate(self.codes())), len(self.probabilities)),
            self.sample.truth.losses(self.probabilities),
            prices_of(tests, prices, self.sample.features),
            test_of=tests,
            ordered=[question.ordered for question in self.questions],
            sample_weight=self.sample.truth.weights,
        )

    def with_scores(self, offers: Sequence[Offer]) -> "SearchTable":
        """The table with a column and a question for each output of these scores."""
        questions = [question for offer in offers for question in offer.questions]
        values = [offer.values(question) for offer in offers for question in offer.questions]
        sample = replace(
            self.sample,
            features=(*self.sample.features, *(question.feature for question in questions)),
            values=np.column_stack([self.sample.values, *values]),
        )
        return replace(self, sample=sample, questions=[*self.questions, *questions])

    def with_truth(self, truth: Truth) -> "SearchTable":
        return replace(self, sample=replace(self.sample, truth=truth))

    def with_weights(self, weights: NDArray[np.float64]) -> "SearchTable":
        return self.with_truth(replace(self.sample.truth, weights=weights))

    def scaled(self, factor: float | NDArray[np.float64]) -> "SearchTable":
        return self.with_truth(self.sample.truth.scaled(factor))


def prices_of(tests: Sequence[Any], prices: PriceList, features: Sequence[Feature] = ()) -> PriceList:
    """The part of a price list that covers these tests. A score is free, and requires its inputs."""
    test_of = {each.column: each.test for each in features}
    return PriceList(
        {test: 0 if isinstance(test, Score) else prices.costs[test] for test in tests},
        panels={test: prices.panels.get(test) for test in tests},
        discounted={test: prices.discounted[test] for test in tests if test in prices.discounted},
        requires={
            test: [test_of[each.column] for each in test.inputs]
            if isinstance(test, Score)
            else prices.requires.get(test, ())
            for test in tests
        },
    )


class Draft(NamedTuple):
    """What a search found, in the user's terms and not yet finished. Its figures are those of the table."""

    result: Result
    table: SearchTable

    @classmethod
    def of(cls, found: Result, table: SearchTable, cases: TrainingCases) -> "Draft":
        nodes = without_required_tests(found.policy.nodes, found.policy._required_for)
        return cls(replace(found, policy=in_raw_values(nodes, table.questions, cases)), table)

    @property
    def policy(self) -> Policy:
        return self.result.policy

    def with_policy(self, policy: Policy) -> "Draft":
        return self._replace(result=replace(self.result, policy=policy))

    def rows_at(self) -> list[NDArray[np.intp]]:
        """The table's rows at each node."""
        leaves = leaves_of(self.policy, self.table.sample.frame())
        return [rows_at(leaves, *pair) for pair in enumerate(subtree_sizes(self.policy.nodes))]


def in_raw_values(nodes: Sequence[Node], questions: Sequence[Question], cases: TrainingCases) -> Policy:
    """The policy of a search, whose nodes know questions and decisions by position, in the user's terms."""

    def translate(node: Node) -> Node:
        if not node.children:
            return node._replace(decision=cases.errors.decisions[node.decision])
        question = questions[node.column]
        return question.translate(node)._replace(column=question.feature.column)

    return cases.policy([translate(node) for node in nodes])
