"""The default way to learn: a restricted search, with a penalty, of a table that a teacher has smoothed."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl import _compiled
from csl.diagnosis.cases import Cases
from csl.diagnosis.doubt import unless_doubtful
from csl.diagnosis.finishing import finish
from csl.diagnosis.learner import search
from csl.diagnosis.lesson import Lesson, in_raw_values
from csl.diagnosis.outcomes import Outcomes
from csl.diagnosis.penalty import default_penalty
from csl.diagnosis.progress import Listener, Progress
from csl.diagnosis.questions import supervised_questions
from csl.diagnosis.sample import Sample
from csl.diagnosis.screening import screened
from csl.diagnosis.simulation import simulate
from csl.diagnosis.teacher import Teacher
from csl.exceptions import CslWarning
from csl.policy import Policy
from csl.result import Result

_ROOMY_DECISIONS = 50  # More decisions get fewer rows, so that the loss table grows no further.
_FEWEST_CASES_TO_TEACH = 30
_MOST_CLASSES_TO_TEACH = 100
_CASES_THAT_SIMULATION_IS_WORTH = 5000
_LABEL_SHARE_OF_A_REAL_ROW = 0.5
_MOST_SIMULATION = 8  # Times the usual number of rows. More would only cost memory.


@dataclass(frozen=True)
class Budget:
    """How large a table to search, and how hard."""

    real_rows: int
    simulated_rows: int
    columns: int
    cuts: int
    discrepancies: int
    work: int

    @classmethod
    def of(cls, effort: float, engine: str) -> "Budget":
        """The reference engine is hundreds of times slower than the core, and gets a far smaller table."""
        is_compiled = engine == "compiled" or (engine == "auto" and _compiled.available())
        unit = _ON_THE_CORE if is_compiled else _ON_THE_REFERENCE
        more_rows = math.sqrt(effort)
        return replace(
            unit,
            real_rows=math.ceil(unit.real_rows * more_rows),
            simulated_rows=math.ceil(unit.simulated_rows * min(more_rows, _MOST_SIMULATION)),
            discrepancies=max(unit.discrepancies + math.floor(math.log2(effort) / 2), 0),
            work=math.ceil(unit.work * effort),
        )

    def sample(self, cases: Cases, random: np.random.Generator) -> Sample:
        rows = self.real_rows * _ROOMY_DECISIONS // max(len(cases.errors.decisions), _ROOMY_DECISIONS)
        return screened(Sample.draw(cases, rows, random), cases.prices, self.columns)


_ON_THE_CORE = Budget(
    real_rows=30_000, simulated_rows=12_000, columns=200, cuts=28, discrepancies=5, work=6 * 10**8
)
_ON_THE_REFERENCE = Budget(
    real_rows=1_000, simulated_rows=600, columns=24, cuts=8, discrepancies=1, work=2 * 10**7
)


@dataclass(frozen=True)
class DefaultLearner:
    """``teacher`` is "auto", None or a classifier. ``options`` are arguments of ``solve``."""

    budget: Budget
    teacher: Any
    split_penalty: float | None
    min_support: float
    options: dict[str, Any]
    seed: int

    def study(self, cases: Cases, listener: Listener) -> "_DefaultStudent":
        random = np.random.default_rng(self.seed)
        real = self.budget.sample(cases, random)
        table, probabilities, teacher, label_share = real, real.outcomes.certainties(), None, 1.0
        if self.teacher is not None and _can_be_taught(real):
            listener(Progress("teacher"))
            teacher = Teacher.fit(real, None if isinstance(self.teacher, str) else self.teacher, random)
        # Costs that differ by row can make a test worthwhile though it says nothing of the class.
        if teacher is not None and (teacher.has_skill or real.outcomes.row_costs is not None):
            table, from_labels = _with_simulated_rows(real, self.budget.simulated_rows, random)
            probabilities = (1 - from_labels[:, None]) * teacher.probabilities(table.values)
            probabilities += from_labels[:, None] * table.outcomes.certainties()
            label_share = float(np.average(from_labels, weights=table.outcomes.weights))
        questions = supervised_questions(real, table, probabilities, self.budget.cuts)
        return _DefaultStudent(self, cases, Lesson(table, probabilities, questions, teacher, label_share))


@dataclass(frozen=True)
class _DefaultStudent:
    learner: DefaultLearner
    cases: Cases
    lesson: Lesson

    @property
    def teacher(self) -> Teacher | None:
        return self.lesson.teacher

    def learn(self, factor: float, listener: Listener) -> tuple[Policy, Result]:
        learner, cases, lesson = self.learner, self.cases.scaled(factor), self.lesson.scaled(factor)
        penalty = default_penalty(lesson) if learner.split_penalty is None else learner.split_penalty
        options = learner.options | {
            "split_penalty": penalty,
            "min_support": learner.min_support * lesson.table.n_cases / cases.outcomes.weights.sum(),
            "max_discrepancies": learner.budget.discrepancies,
            "max_work": learner.budget.work,
        }

        def present(result: Result) -> Result:
            policy = in_raw_values(result.policy.nodes, lesson.questions, cases)
            if lesson.label_share < 1 and learner.split_penalty is None:
                policy = unless_doubtful(policy, result.value, lesson, cases)
            return _on_true_labels(
                result, finish(policy, cases, lesson, learner.min_support), penalty, cases.outcomes
            )

        result = search(lesson.problem(cases.prices), options, listener, present)
        if result.stop_reason == "max_work" and not result.policy.depth:
            message = (
                "The search used up its budget before it found a test worth taking. Try a higher effort."
            )
            warnings.warn(message, CslWarning, stacklevel=3)
        return result.policy, result


def largest_sample(cases: Cases, random: np.random.Generator) -> Sample:
    """The rows and columns that a default fit on the compiled core learns from. Baselines get the same."""
    return _ON_THE_CORE.sample(cases, random)


def _can_be_taught(real: Sample) -> bool:
    n_rows, n_features = real.values.shape
    return (
        n_rows >= _FEWEST_CASES_TO_TEACH
        and n_features > 0
        and real.outcomes.n_classes <= _MOST_CLASSES_TO_TEACH
    )


def _with_simulated_rows(
    real: Sample, n_simulated: int, random: np.random.Generator
) -> tuple[Sample, NDArray[Any]]:
    """The real rows and their copies, and the share of each row's probabilities that its label gives."""
    n_real = len(real.values)
    copies = round(n_simulated / n_real)
    if copies == 0:
        return real, np.full(n_real, _LABEL_SHARE_OF_A_REAL_ROW)
    simulated = simulate(real, copies, random)
    real_share = real.n_cases / (real.n_cases + _CASES_THAT_SIMULATION_IS_WORTH)
    outcomes = real.outcomes.take(np.tile(np.arange(n_real), 1 + copies))
    is_real = np.arange(len(outcomes.labels)) < n_real
    weights = outcomes.weights * np.where(is_real, real_share, (1 - real_share) / copies)
    table = Sample(real.features, np.vstack([real.values, simulated]), replace(outcomes, weights=weights))
    return table, is_real * _LABEL_SHARE_OF_A_REAL_ROW


def _on_true_labels(result: Result, policy: Policy, penalty: float, outcomes: Outcomes) -> Result:
    """The search's bounds are for another table. On the true labels, only a perfect diagnosis is a bound."""
    value = policy.nodes[0].expected_cost
    objective = value + penalty * sum(bool(node.children) for node in policy.nodes)
    least = np.minimum.reduce([outcomes.loss_of(each) for each in range(len(outcomes.errors.decisions))])
    bound = min(float(np.average(least, weights=outcomes.weights)), objective)
    return replace(
        result, policy=policy, value=value, objective=objective, lower_bound=bound, optimal=bound == objective
    )
