"""The same fit on other terms, as sweeps and the frontier need it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sklearn.utils.parallel import Parallel, delayed

from csl._estimator.folds import Fold, draw_seed
from csl.diagnosis.base import PolicyClassifier
from csl.diagnosis.cross_validation import read_folds, without_fold
from csl.diagnosis.learners.learner import Learner
from csl.diagnosis.progress import ignore
from csl.diagnosis.training.cases import TrainingCases, Variation
from csl.diagnosis.training.filling import filled
from csl.exceptions import InputError
from csl.policy import Policy


class Refit(NamedTuple):
    variation: Variation
    #: Learned from all the rows.
    policy: Policy
    #: Learned without each fold.
    fold_policies: list[Policy]


class Study:
    """An estimator's cases and folds. Each is studied once, for every variation."""

    def __init__(self, model: PolicyClassifier, X: Any, y: Any, cv: Any, **by_row: Any) -> None:
        if model._needs_costs and model.error_costs is None:
            raise InputError(
                "The model was fitted with costs=, and has no error_costs to vary. Give it some."
            )
        self._learner, self._seed = model._learner(), draw_seed(model.random_state)
        self.cases = filled(model._read(X, y, **by_row), self._seed, to_judge=True)
        self.folds = [] if cv is None else read_folds(cv, self.cases, X, y, by_row.get("groups"), self._seed)

    def refits(
        self, validated: Sequence[Variation], others: Sequence[Variation] = (), n_jobs: int | None = None
    ) -> list[Refit]:
        """One for each variation. The ``others`` are learned from all the rows alone."""
        student, variations = (
            self._learner.study(filled(self.cases, self._seed), ignore),
            [*validated, *others],
        )
        tasks = [delayed(student.learn)(each, ignore) for each in variations]
        tasks += [
            delayed(_fold_policies)(self._learner, self.cases, fold, validated, self._seed)
            for fold in self.folds
        ]
        finished = Parallel(n_jobs=n_jobs)(tasks)
        by_fold = finished[len(variations) :]
        return [
            Refit(each, finished[at].policy, [fold[at] for fold in by_fold] if at < len(validated) else [])
            for at, each in enumerate(variations)
        ]


def _fold_policies(
    learner: Learner, cases: TrainingCases, fold: Fold, variations: Sequence[Variation], seed: int
) -> list[Policy]:
    student = learner.study(without_fold(cases, fold, seed), ignore)
    return [student.learn(each, ignore).policy for each in variations]
