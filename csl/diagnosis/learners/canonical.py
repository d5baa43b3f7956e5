"""A learner that meets the classes in their canonical order, so that their names cannot sway it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from csl.costs.errors import ErrorCosts
from csl.diagnosis.learners.learner import Learned, Learner, Student
from csl.diagnosis.progress import Listener
from csl.diagnosis.teacher.teacher import Teacher
from csl.diagnosis.training.canonical import class_order
from csl.diagnosis.training.cases import TrainingCases, Variation
from csl.exceptions import SearchInterrupted
from csl.policy.reordering import on_axes


@dataclass(frozen=True)
class Canonical:
    learner: Learner

    def study(self, cases: TrainingCases, listener: Listener) -> "_CanonicalStudent":
        order = class_order(cases)
        canonical = cases.with_classes_in(order)
        return _CanonicalStudent(
            self.learner.study(canonical, listener), cases.errors, canonical.errors, order
        )


@dataclass(frozen=True)
class _CanonicalStudent:
    student: Student
    given: ErrorCosts
    canonical: ErrorCosts
    order: NDArray[np.intp]

    @property
    def teacher(self) -> Teacher | None:
        teacher = self.student.teacher
        return teacher and replace(teacher, positions=np.argsort(self.order))

    def learn(self, variation: Variation, listener: Listener) -> Learned:
        if isinstance(variation.factor, np.ndarray):
            variation = variation._replace(factor=self.given.rearranged(variation.factor, self.canonical))
        try:
            learned = self.student.learn(variation, listener)
        except SearchInterrupted as interruption:
            found = interruption.result
            raise SearchInterrupted(replace(found, policy=on_axes(found.policy, self.given))) from None
        policy = on_axes(learned.policy, self.given)
        return learned._replace(
            policy=policy, result=learned.result and replace(learned.result, policy=policy)
        )
