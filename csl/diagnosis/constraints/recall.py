"""From misses on the search table to misses on new cases.

A chart is fitted to its table, and the teacher can be wrong about rare cases. So charts are made in the same
way without each fold, and the misses that their tables forecast are set beside those on the cases held out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from csl.costs.errors import Floats
from csl.diagnosis.constraints.constraints import Constraints
from csl.diagnosis.constraints.figures import MISSES, Yardstick
from csl.diagnosis.constraints.tuning import Goal, measured, tuned
from csl.diagnosis.learners.drafting import Drafter
from csl.diagnosis.training.cases import leaves_of
from csl.diagnosis.training.sample import Sample
from csl.diagnosis.uncertainty import effective_cases
from csl.policy.counting import decided_at

# Before any case is held out, charts are taken to miss this many times what their tables forecast. That
# belief weighs as much as so many forecast misses.
_USUAL_EXCESS, _WEIGHT_OF_THE_USUAL = 1.25, 3.0


@dataclass(frozen=True, eq=False)
class Misses:
    """For each class with a least recall: its cases, and the share missed by forecast and when held out."""

    constraints: Constraints
    cases: Floats
    forecast: Floats
    held_out: Floats

    @classmethod
    def without_folds(
        cls, real: Sample, folds: Sequence[tuple[Drafter, NDArray[np.intp]]], goal: Goal, multipliers: Floats
    ) -> Self:
        """Each fold is a drafter that lacks some real rows, and those rows."""
        constraints, truth = folds[0][0].cases.constraints, real.truth
        limited = [truth.errors.classes.index(label) for label in constraints.min_recall]
        members = (truth.labels == np.array(limited)[:, None]) * truth.weights
        members /= np.maximum(members.sum(axis=1, keepdims=True), 1e-300)
        forecast, is_missed = np.zeros(len(limited)), np.zeros(len(truth.labels))
        for drafter, unseen in folds:
            yardstick = Yardstick.of(drafter)
            draft = drafter.draft(yardstick.shadow_prices(multipliers), thorough=False)
            frame = draft.table.sample.frame()
            draft, figures = tuned(measured(draft, drafter, yardstick, frame), goal, drafter, yardstick)
            decided = decided_at(draft.policy, truth.errors.decisions)[
                leaves_of(draft.policy, frame.take(unseen))
            ]
            forecast += figures[MISSES] * members[:, unseen].sum(axis=1)
            is_missed[unseen] = ((members[:, unseen] > 0) & yardstick.is_miss[:, decided]).any(axis=0)
        cases = np.maximum(effective_cases(is_missed[None], truth)[limited], 1)
        return cls(constraints, cases, forecast, np.minimum(members @ is_missed, 1))

    @property
    def on_new_cases(self) -> Floats:
        """What the folds' charts would miss: on average, or at most, by Clopper and Pearson's bound."""
        missed = self.held_out * self.cases
        if self.constraints.assurance is None:
            # The limit divides by this count. One more makes up for the times that it is low by luck.
            observed = missed + 1 + _USUAL_EXCESS * _WEIGHT_OF_THE_USUAL
            return self.forecast * observed / (self.forecast * self.cases + _WEIGHT_OF_THE_USUAL)
        return betaincinv(
            missed + 1, np.maximum(self.cases - missed, 1e-9), self.constraints.assurance_of_each
        )

    @property
    def are_few_enough(self) -> NDArray[np.bool_]:
        """Whether the real cases alone show that the folds' charts meet each least recall."""
        shown = self.held_out if self.constraints.assurance is None else self.on_new_cases
        return shown <= allowed_misses(self.constraints) + 1e-12

    def in_truth(self, on_the_table: Floats) -> Floats:
        """What a chart misses of new cases, given what it misses on its table."""
        return np.where(
            self.forecast > 0, on_the_table * self.on_new_cases / (self.forecast + 1e-300), on_the_table
        )

    def limits(self) -> Floats:
        """The most that a chart may miss on its table. If no real case was missed, the folds' will do."""
        limits = allowed_misses(self.constraints) / self.in_truth(np.ones(len(self.cases)))
        return np.where(self.are_few_enough & (self.held_out == 0), np.maximum(limits, self.forecast), limits)


def allowed_misses(constraints: Constraints) -> Floats:
    return 1 - np.array(list(constraints.min_recall.values()))


def _cases_of(constraints: Constraints, real: Sample) -> Floats:
    """How many real rows each class with a least recall is worth. A fold may have none, and is given one."""
    limited = [real.truth.errors.classes.index(label) for label in constraints.min_recall]
    return np.maximum(real.truth.class_cases()[limited], 1)


def first_limits(constraints: Constraints, real: Sample) -> Floats:
    """A guess at ``Misses.limits``, which takes the table at its word.

    Folds that aimed at less than one miss would show nothing.
    """
    allowed, cases = allowed_misses(constraints), _cases_of(constraints, real)
    if constraints.assurance is not None:
        expected = allowed * cases
        allowed = betaincinv(np.maximum(expected, 1), cases - expected + 1, 1 - constraints.assurance_of_each)
    return np.maximum(allowed, np.minimum(1 / cases, np.maximum(allowed, 0.02)))
