"""Cross-validation of a whole fit, through joblib."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.utils.parallel import Parallel, delayed

from csl._estimator.folds import Fold, deal_groups, folds_of, split_rows
from csl._input.arguments import whole_number
from csl._input.frames import collected
from csl._input.messages import counted
from csl.diagnosis.evaluation import Baselines, Evaluation, summarize
from csl.diagnosis.fixed_tests import with_best_subset, with_every_test
from csl.diagnosis.learners.learner import Learner
from csl.diagnosis.learners.search_size import largest_sample
from csl.diagnosis.ledger import Ledger
from csl.diagnosis.progress import Listener, Progress, ignore
from csl.diagnosis.teacher.teacher import Teacher
from csl.diagnosis.training.canonical import class_order
from csl.diagnosis.training.cases import TrainingCases, Variation, leaves_of
from csl.diagnosis.training.filling import filled
from csl.exceptions import InputError
from csl.policy import Policy

DEFAULT_FOLDS = 5


class Validation(NamedTuple):
    estimate: Evaluation
    baselines: Baselines
    cases: TrainingCases
    #: For each fold, its rows among those, and what became of them.
    held_out: list[tuple[NDArray[np.intp], Ledger]]


def cross_validate(
    learner: Learner,
    cases: TrainingCases,
    folds: list[Fold],
    seed: int,
    n_jobs: int | None,
    listener: Listener,
) -> Validation:
    """Repeat the whole fit without each fold, and price it on that fold beside the baselines."""
    listener(Progress("folds", done=0, total=len(folds)))
    cases, ledgers = filled(cases, seed, to_judge=True), []
    tasks = [delayed(_validate_fold)(learner, cases, fold, seed) for fold in folds]
    for finished in _in_batches(tasks, n_jobs):
        ledgers.append(finished)
        listener(Progress("folds", done=len(ledgers), total=len(folds)))
    complete = (each for each in zip(*ledgers, strict=True) if all(each))
    policy, *baselines = (summarize(each, "cross-validated") for each in complete)
    held_out = [(unseen, each[0]) for (_, unseen), each in zip(folds, ledgers, strict=True)]
    return Validation(
        policy, Baselines(*(replace(each, subgroups=None) for each in baselines)), cases, held_out
    )


def read_folds(cv: Any, cases: TrainingCases, X: Any, y: Any, groups: Any, seed: int) -> list[Fold]:
    """Read ``cv``: a number of stratified folds, a scikit-learn splitter, or pairs of row indices."""
    truth = cases.truth
    if isinstance(cv, Real):
        n_folds, strata = whole_number(cv, "cv", least=2), np.argsort(class_order(cases))[truth.labels]
        if n_folds > cases.frame.n_rows:
            raise InputError(
                f"cv is {cv}, and there are only {cases.frame.n_rows} cases (n_samples) to hold out."
            )
        if truth.groups is None:
            return split_rows(cv, None, strata, seed)
        if n_folds > (n_groups := len(np.unique(truth.groups))):
            raise InputError(f"cv is {cv}, and there are only {counted(n_groups, 'group')} to hold out.")
        return folds_of(deal_groups(truth.groups, strata, n_folds, np.random.default_rng(seed)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")  # The error below says more.
        folds = split_rows(cv, collected(X), y, seed, groups)
    if (kept := cases.rows) is not None:  # Rows of weight 0 are gone.
        folds = [
            (np.flatnonzero(np.isin(kept, seen)), np.flatnonzero(np.isin(kept, unseen)))
            for seen, unseen in folds
        ]
    if not folds or not all(len(seen) and len(unseen) for seen, unseen in folds):
        raise InputError("cv must give folds that each have cases to learn from, and cases held out.")
    if truth.groups is not None and any(np.isin(truth.groups[a], truth.groups[b]).any() for a, b in folds):
        raise InputError("cv puts rows of one group on both sides of a fold. Give a number, or a GroupKFold.")
    return folds


def _in_batches(tasks: list[Any], n_jobs: int | None) -> Iterator[Any]:
    """Results as they become known. Not every joblib backend can return a generator."""
    workers = effective_n_jobs(n_jobs)
    for batch in [[task] for task in tasks] if workers == 1 else [tasks]:
        yield from Parallel(n_jobs=n_jobs)(batch)


class Trial(NamedTuple):
    policy: Ledger
    nothing: Ledger


def ledger_of(policy: Policy, cases: TrainingCases) -> Ledger:
    return Ledger.of_policy(policy, [leaves_of(policy, frame) for frame in cases.frames], cases.truth)


def without_fold(cases: TrainingCases, fold: Fold, seed: int) -> TrainingCases:
    """The rows to learn from, with their blanks filled from each other alone."""
    return filled(replace(cases, fillings=()).take(fold[0]), seed)


def trial(policy: Policy, seen: TrainingCases, unseen: TrainingCases) -> Trial:
    """The held-out rows under the policy, and under the one decision that was cheapest on the other rows."""
    return Trial(
        ledger_of(policy, unseen),
        Ledger.of_one_decision(seen.truth.cheapest_decision(), unseen.prices, unseen.truth),
    )


def _validate_fold(
    learner: Learner, cases: TrainingCases, fold: Fold, seed: int
) -> tuple[Ledger, Ledger, Ledger, Ledger | None]:
    seen, unseen = without_fold(cases, fold, seed), cases.take(fold[1])
    student = learner.study(seen, ignore)
    random = np.random.default_rng(seed)
    sample = largest_sample(seen, random)
    everything = with_every_test(student.teacher or Teacher.fit(sample, None, random), unseen)
    policy = student.learn(Variation(), ignore).policy
    return *trial(policy, seen, unseen), everything, with_best_subset(sample, unseen, random)
