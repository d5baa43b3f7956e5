"""The default way to learn: a restricted search, with a penalty, of a table that a teacher has smoothed."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._estimator.folds import folds_of
from csl._input.arguments import whole_number
from csl.costs.truth import Truth
from csl.diagnosis.constraints.search import cheapest_within
from csl.diagnosis.learners.caution import forgone_saving
from csl.diagnosis.learners.drafting import Drafter, ShadowPrices
from csl.diagnosis.learners.finishing import as_presented, finish
from csl.diagnosis.learners.learner import Learned
from csl.diagnosis.learners.overfitting import confusability, default_penalty, unless_doubtful
from csl.diagnosis.learners.search_size import SearchSize
from csl.diagnosis.learners.search_table import Draft, SearchTable
from csl.diagnosis.learners.teaching import can_be_scored, can_be_taught, search_table, with_simulated_rows
from csl.diagnosis.learners.with_models import Models
from csl.diagnosis.learners.with_points import PointScores
from csl.diagnosis.progress import Listener, Progress
from csl.diagnosis.teacher.teacher import Teacher
from csl.diagnosis.training.cases import TrainingCases, Variation
from csl.diagnosis.training.sample import Sample
from csl.exceptions import CslWarning
from csl.policy import Policy
from csl.result import Result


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
        if self.teacher is not None and can_be_taught(real):
            listener(Progress("teacher"))
            teacher = Teacher.fit(
                real, None if isinstance(self.teacher, str) else self.teacher, random, others
            )
        # Costs that differ by row can make a test worthwhile though it says nothing of the class.
        if teacher is not None and (teacher.has_skill or real.truth.errors.by_row is not None):
            sample, from_labels = with_simulated_rows(real, others, self.size.simulated_rows, random)
        table = search_table(real, sample, from_labels, teacher, self.size.cuts)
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
            table = search_table(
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


def _on_true_labels(result: Result, policy: Policy, penalty: float, truth: Truth) -> Result:
    """The search's bounds are for another table. On the true labels, only a perfect diagnosis is a bound."""
    value = policy.nodes[0].expected_cost
    objective = value + penalty * sum(bool(node.children) for node in policy.nodes)
    least = np.minimum.reduce([truth.loss_of(each) for each in range(len(truth.errors.decisions))])
    bound = min(float(np.average(least, weights=truth.weights)), objective)
    return replace(
        result, policy=policy, value=value, objective=objective, lower_bound=bound, optimal=bound == objective
    )
