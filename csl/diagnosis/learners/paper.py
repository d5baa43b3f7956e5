"""The way of Bayer Zubek and Dietterich (2002): one threshold per number, raw frequencies, and AO*."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csl._input.frames import Columns, Frame
from csl.diagnosis.learners.finishing import finish
from csl.diagnosis.learners.learner import search
from csl.diagnosis.learners.search_table import in_raw_values, prices_of
from csl.diagnosis.progress import Listener
from csl.diagnosis.questions.kinds import Categories, Cuts, Question
from csl.diagnosis.questions.thresholds import most_informative_cut
from csl.diagnosis.training.cases import TrainingCases
from csl.diagnosis.training.sample import Feature
from csl.policy import Policy
from csl.problem import Problem
from csl.result import Result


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

    def learn(self, factor: float, listener: Listener) -> tuple[Policy, Result]:
        cases = self.cases.scaled(factor)

        def present(result: Result) -> Result:
            return replace(
                result, policy=finish(in_raw_values(result.policy.nodes, self.questions, cases), cases)
            )

        result = search(
            _problem(cases, self.questions), {"method": "aostar"} | self.options, listener, present
        )
        result = present(result)
        return result.policy, result


def paper_problem(X: Any, y: Any, test_costs: Any, error_costs: Any) -> Problem:
    """The problem that ``preset="paper"`` searches. It knows its columns and decisions by position."""
    cases = TrainingCases.read(X, y, test_costs, error_costs)
    return _problem(cases, _questions(cases))


def _questions(cases: TrainingCases) -> list[Question]:
    questions: list[Question] = []
    for column in cases.test_of:
        feature = Feature.of(cases, column, most=None)
        if feature.categories is None:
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
