"""The default way to learn: a restricted search, with a penalty, of a table that a teacher has smoothed."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._engine import compiled
from csl._estimator.folds import folds_of
from csl._input.arguments import whole_number
from csl.costs.truth import Truth
from csl.diagnosis.constraints.search import cheapest_within
from csl.diagnosis.learners.caution import forgone_saving
from csl.diagnosis.learners.drafting import Drafter, ShadowPrices
from csl.diagnosis.learners.finishing import as_presented, finish
from csl.diagnosis.learners.learner import Learned
from csl.diagnosis.learners.overfitting import confusability, default_penalty, unless_doubtful
from csl.diagnosis.learners.search_table import Draft, SearchTable
from csl.diagnosis.learners.with_models import Models
from csl.diagnosis.learners.with_points import PointScores
from csl.diagnosis.progress import Listener, Progress
from csl.diagnosis.questions.kinds import supervised_questions
from csl.diagnosis.questions.screening import screened
from csl.diagnosis.teacher.simulation import simulate, weights_with_copies
from csl.diagnosis.teacher.teacher import Teacher
from csl.diagnosis.training.cases import TrainingCases, Variation
from csl.diagnosis.training.sample import Sample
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
class SearchSize:
    """How large a table to search, and how hard."""

    real_rows: int
    simulated_rows: int
    columns: int
    cuts: int
    discrepancies: int
    work: int

    @classmethod
    def of(cls, effort: float, engine: str) -> "SearchSize":
        """The reference engine is hundreds of times slower than the core, and gets a far smaller table."""
        is_compiled = engine == "compiled" or (engine == "auto" and compiled.available())
        unit = _ON_THE_CORE if is_compiled else _ON_THE_REFERENCE
        more_rows = math.sqrt(effort)
        return replace(
            unit,
            real_rows=math.ceil(unit.real_rows * more_rows),
            simulated_rows=math.ceil(unit.simulated_rows * min(more_rows, _MOST_SIMULATION)),
            discrepancies=max(unit.discrepancies + math.floor(math.log2(effort) / 2), 0),
            work=math.ceil(unit.work * effort),
        )

    def sample(self, cases: TrainingCases, random: np.random.Generator) -> Sample:
        rows = self.real_rows * _ROOMY_DECISIONS // max(len(cases.errors.decisions), _ROOMY_DECISIONS)
        return screened(Sample.draw(cases, rows, random), cases.prices, self.columns)


_ON_THE_CORE = SearchSize(
    real_rows=30_000, simulated_rows=12_000, columns=200, cuts=28, discrepancies=5, work=6 * 10**8
)
_ON_THE_REFERENCE = SearchSize(
    real_rows=1_000, simulated_rows=600, columns=24, cuts=8, discrepancies=1, work=2 * 10**7
)


@dataclass(frozen=True)
class DefaultLearner:
    """``teacher`` is "auto", None or a classifier. ``options`` are arguments of ``solve``."""

    size: SearchSize
    teacher: Any
    split_penalty: float | None
    min_support: float
    options: dict[str, Any]
    seed: int
    questions: str

    def study(self, cases: TrainingCases, listener: Listener) -> "_DefaultStudent":
        random, later = np.random.default_rng(self.seed), cases.after_always()
        real = self.size.sample(later, random)
        sample, from_labels, teacher = real, np.ones(len(real.values)), None
        others = [real.in_frame(each) for each in cases.fillings[1:]]
        if self.teacher is not None and _can_be_taught(real):
            listener(Progress("teacher"))
            teacher = Teacher.fit(
                real, None if isinstance(self.teacher, str) else self.teacher, random, others
            )
        # Costs that differ by row can make a test worthwhile though it says nothing of the class.
        if teacher is not None and (teacher.has_skill or real.truth.errors.by_row is not None):
            sample, from_labels = _with_simulated_rows(real, others, self.size.simulated_rows, random)
        table = _search_table(real, sample, from_labels, teacher, self.size.cuts)
        table = replace(table, confusability=confusability(real, self.seed))
        scores: Models | PointScores | None = None
        if self.questions != "simple" and can_be_scored(real) and (teacher is None or table.label_share < 1):
            listener(Progress("teacher"))
            if self.questions == "models":
                scores = Models.fit(real, table, later, random)
            else:
                scores = PointScores.fit(real, table, later)
        return _DefaultStudent(self, cases, real, from_labels, table, scores)


@dataclass(frozen=True)
class _DefaultStudent:
    learner: DefaultLearner
    cases: TrainingCases
    real: Sample
    from_labels: NDArray[np.float64]
    table: SearchTable
    scores: Models | PointScores | None

    @property
    def teacher(self) -> Teacher | None:
        return self.table.teacher

    def learn(self, variation: Variation, listener: Listener) -> Learned:
        cases, table = self.cases.varied(variation), self.table.scaled(variation.factor)
        drafter, shortfall = self._drafter(cases, table, listener), None
        if cases.constraints.binds_the_whole:
            folds = partial(self._without_each_fold, drafter, variation)
            draft, prices, shortfall = cheapest_within(drafter, self.real, folds)
        else:
            draft, prices = drafter.draft(ShadowPrices()), ShadowPrices()
        result = self._finished(cases, table, draft, prices)
        if result.stop_reason == "max_work" and not result.policy.depth and not draft.policy.depth:
            message = (
                "The search used up its budget before it found a test worth taking. Try a higher effort."
            )
            warnings.warn(message, CslWarning, stacklevel=3)
        caution = (
            None
            if result.policy.depth or cases.constraints.binds_the_whole
            else forgone_saving(drafter, self.real)
        )
        return Learned(result.policy, result, shortfall, caution)

    def _drafter(self, cases: TrainingCases, table: SearchTable, listener: Listener) -> Drafter:
        learner, constraints, total = self.learner, cases.constraints, cases.truth.weights.sum()
        options = learner.options | {
            "min_support": learner.min_support * table.sample.n_cases / total,
            "max_discrepancies": learner.size.discrepancies,
            "max_work": learner.size.work,
            "max_spend": constraints.left_to_spend,
        }
        if constraints.max_leaves < math.inf:
            depth = (
                math.inf if options["max_depth"] is None else whole_number(options["max_depth"], "max_depth")
            )
            options["max_depth"] = min(depth, constraints.max_leaves - 1)
        real_weights = np.zeros(len(table.probabilities))
        real_weights[: len(self.real.values)] = self.real.truth.weights * (total / self.real.n_cases)
        return Drafter(
            cases.after_always(),
            table,
            self.scores,
            real_weights,
            learner.split_penalty,
            learner.min_support,
            options,
            listener,
            partial(self._finished, cases, table, prices=ShadowPrices()),
        )

    def _without_each_fold(
        self, whole: Drafter, variation: Variation
    ) -> list[tuple[Drafter, NDArray[np.intp]]]:
        """A fold's rows and their copies stay in the table, to be routed, and weigh nothing."""
        folds = []
        for table, is_seen, unseen in self._tables_without_each_fold:
            scores = self.scores
            if isinstance(scores, Models):
                scores = replace(scores, weights=scores.weights * is_seen)
            weights = whole.real_weights * is_seen / is_seen.mean()
            drafter = replace(
                whole, table=table.scaled(variation.factor), scores=scores, real_weights=weights
            )
            folds.append((drafter, unseen))
        return folds

    @cached_property
    def _tables_without_each_fold(self) -> list[tuple[SearchTable, NDArray[np.bool_], NDArray[np.intp]]]:
        """The teacher has a committee that never saw the fold."""
        real, teacher, tables = self.real, self.teacher, []
        fold_of_row = (
            teacher.fold_of_row if teacher else real.fold_of_rows(np.random.default_rng(self.learner.seed))
        )
        for fold, (seen, unseen) in enumerate(folds_of(fold_of_row) if fold_of_row.any() else ()):
            is_seen = np.resize(fold_of_row != fold, len(self.from_labels))
            sample = self.table.with_weights(self.table.sample.truth.weights * is_seen).sample
            its_teacher = teacher and teacher.without(fold)
            table = _search_table(
                real.take(seen), sample, self.from_labels, its_teacher, self.learner.size.cuts
            )
            tables.append((replace(table, confusability=self.table.confusability), is_seen, unseen))
        return tables

    def _finished(
        self, cases: TrainingCases, table: SearchTable, draft: Draft, prices: ShadowPrices
    ) -> Result:
        policy, later, penalty = draft.policy, cases.after_always(), self.learner.split_penalty
        if table.label_share < 1 and penalty is None and not cases.constraints.min_recall:
            truth = replace(draft.table.sample.truth, errors=table.sample.truth.errors)
            policy = unless_doubtful(policy, draft.table.with_truth(truth), later)
        policy = finish(
            policy, replace(later, truth=prices.on(later.truth)), draft.table, self.learner.min_support
        )
        penalty = default_penalty(table) if penalty is None else penalty
        return _on_true_labels(draft.result, as_presented(policy, cases), penalty, cases.truth)


def largest_sample(cases: TrainingCases, random: np.random.Generator) -> Sample:
    """The rows and columns that a default fit on the compiled core learns from. Baselines get the same."""
    return _ON_THE_CORE.sample(cases, random)


def can_be_scored(real: Sample) -> bool:
    """Whether there is enough to fit a score to."""
    return _can_be_taught(real) and len(np.unique(real.truth.labels)) > 1


def _can_be_taught(real: Sample) -> bool:
    n_rows, n_features = real.values.shape
    return (
        n_rows >= _FEWEST_CASES_TO_TEACH and n_features > 0 and real.truth.n_classes <= _MOST_CLASSES_TO_TEACH
    )


def _search_table(
    real: Sample, sample: Sample, from_labels: NDArray[np.float64], teacher: Teacher | None, n_cuts: int
) -> SearchTable:
    probabilities, label_share = sample.truth.certainties(), 1.0
    if teacher is not None and (from_labels < 1).any():
        taught = (1 - from_labels[:, None]) * teacher.probabilities(sample.values)
        probabilities = taught + from_labels[:, None] * probabilities
        label_share = float(np.average(from_labels, weights=sample.truth.weights))
    questions = supervised_questions(real, sample, probabilities, n_cuts)
    return SearchTable(sample, probabilities, questions, teacher, label_share)


def _with_simulated_rows(
    real: Sample, others: list[Sample], n_simulated: int, random: np.random.Generator
) -> tuple[Sample, NDArray[Any]]:
    """The real rows and their copies, and the share of each row's probabilities that its label gives."""
    n_real = len(real.values)
    copies = round(n_simulated / n_real)
    if copies == 0:
        return real, np.full(n_real, _LABEL_SHARE_OF_A_REAL_ROW)
    fillings = [*others, real]
    shares = map(len, np.array_split(range(copies), min(copies, len(fillings))))
    simulated = [simulate(each, share, random) for each, share in zip(fillings, shares, strict=False)]
    real_share = real.n_cases / (real.n_cases + _CASES_THAT_SIMULATION_IS_WORTH)
    truth = real.truth.take(np.tile(np.arange(n_real), 1 + copies))
    is_real = np.arange(len(truth.labels)) < n_real
    weights = weights_with_copies(real, copies, real_share)
    sample = Sample(real.features, np.vstack([real.values, *simulated]), replace(truth, weights=weights))
    return sample, is_real * _LABEL_SHARE_OF_A_REAL_ROW


def _on_true_labels(result: Result, policy: Policy, penalty: float, truth: Truth) -> Result:
    """The search's bounds are for another table. On the true labels, only a perfect diagnosis is a bound."""
    value = policy.nodes[0].expected_cost
    objective = value + penalty * sum(bool(node.children) for node in policy.nodes)
    least = np.minimum.reduce([truth.loss_of(each) for each in range(len(truth.errors.decisions))])
    bound = min(float(np.average(least, weights=truth.weights)), objective)
    return replace(
        result, policy=policy, value=value, objective=objective, lower_bound=bound, optimal=bound == objective
    )
