"""The way of Bayer Zubek and Dietterich (2002): one threshold per number, raw frequencies, and AO*."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csl._input.frames import Columns, Frame
from csl.diagnosis.learners.finishing import as_presented, finish
from csl.diagnosis.learners.learner import Learned, search
from csl.diagnosis.learners.search_table import in_raw_values, prices_of
from csl.diagnosis.progress import Listener
from csl.diagnosis.questions.kinds import Categories, Cuts, Question
from csl.diagnosis.questions.thresholds import most_informative_cut
from csl.diagnosis.training.cases import TrainingCases, Variation
from csl.diagnosis.training.sample import Feature
from csl.problem import Problem
from csl.result import Result

_COSTS = ("value", "objective", "lower_bound")


@dataclass(frozen=True)
class PaperLearner:
    """The optimum of the training rows. ``options`` are arguments of ``solve``."""

    options: dict[str, Any]

    def study(self, cases: TrainingCases, listener: Listener) -> "_PaperStudent":
        return _PaperStudent(self.options, cases, _questions(cases))


@dataclass(frozen=True)
class _PaperStudent:
    options: dict[str, Any]
    cases: TrainingCases
    questions: list[Question]
    teacher = None

    def learn(self, variation: Variation, listener: Listener) -> Learned:
        cases = self.cases.varied(variation)
        later, constraints = cases.after_always(), cases.constraints

        def present(result: Result) -> Result:
            policy = finish(in_raw_values(result.policy.nodes, self.questions, later), later)
            costs = {name: getattr(result, name) + constraints.always.total for name in _COSTS}
            return replace(result, policy=as_presented(policy, cases), **costs)

        options = {"method": "aostar", "max_spend": constraints.left_to_spend} | self.options
        result = present(search(_problem(later, self.questions), options, listener, present))
        return Learned(result.policy, result)


def paper_problem(X: Any, y: Any, test_costs: Any, error_costs: Any) -> Problem:
    """The problem that ``preset="paper"`` searches. It knows its columns and decisions by position."""
    cases = TrainingCases.read(X, y, test_costs, error_costs)
    return _problem(cases, _questions(cases))


def _questions(cases: TrainingCases) -> list[Question]:
    questions: list[Question] = []
    for column in cases.test_of:
        feature = Feature.of(cases, column)
        if feature.thresholds:
            questions.append(Cuts(feature, np.array(feature.thresholds)))
        elif feature.categories is None:
            best = most_informative_cut(
                feature.encode(cases.frame[column]), cases.truth, cases.schema[column].kind
            )
            questions.append(Cuts(feature, np.array([] if best is None else [best[0]])))
        else:
            questions.append(Categories(feature))
    return questions


def _problem(cases: TrainingCases, questions: list[Question]) -> Problem:
    truth, tests = cases.truth, list(cases.test_of.values())
    answers = (each.codes(each.feature.encode(cases.frame[each.feature.column])) for each in questions)
    table = Frame(
        {position: codes.astype(np.float32) for position, codes in enumerate(answers)}, cases.frame.n_rows
    )
    prices = prices_of(tests, cases.prices)
    details: dict[str, Any] = {
        "test_of": tests,
        "ordered": [question.ordered for question in questions],
        "sample_weight": None if (truth.weights == 1).all() else truth.weights,
    }
    if truth.errors.by_row is not None:
        return Problem(table, truth.loss_of(), prices, **details)
    return Problem._of_classes(Columns(table), truth.labels, cases.errors.matrix, prices, **details)
