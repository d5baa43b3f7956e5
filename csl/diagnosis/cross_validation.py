"""Cross-validation of a whole fit, through joblib."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from csl._estimator.folds import Fold, split_rows
from csl._input.arguments import whole_number
from csl._input.frames import collected
from csl.diagnosis.evaluation import Baselines, Evaluation, Ledger, Route, summarize
from csl.diagnosis.learners.default import largest_sample
from csl.diagnosis.learners.learner import Learner
from csl.diagnosis.progress import Listener, Progress, ignore
from csl.diagnosis.teacher.teacher import Teacher
from csl.diagnosis.training.cases import TrainingCases, leaves_of
from csl.diagnosis.training.sample import encode
from csl.exceptions import InputError
from csl.policy import Policy
from csl.policy.pricing import Bill


def cross_validate(
    learner: Learner,
    cases: TrainingCases,
    folds: list[Fold],
    seed: int,
    n_jobs: int | None,
    listener: Listener,
) -> tuple[Evaluation, Baselines]:
    """Repeat the whole fit without each fold, and price it on that fold beside the two baselines."""
    listener(Progress("folds", done=0, total=len(folds)))
    ledgers = []
    tasks = [delayed(_validate_fold)(learner, cases, fold, seed) for fold in folds]
    for finished in _in_batches(tasks, n_jobs):
        ledgers.append(finished)
        listener(Progress("folds", done=len(ledgers), total=len(folds)))
    policy, nothing, everything = (summarize(each, "cross-validated") for each in zip(*ledgers, strict=True))
    return policy, Baselines(nothing, everything)


def read_folds(cv: Any, cases: TrainingCases, X: Any, y: Any, seed: int) -> list[Fold]:
    """Read ``cv``: a number of stratified folds, a scikit-learn splitter, or pairs of row indices."""
    if isinstance(cv, Real):
        if whole_number(cv, "cv", least=2) > cases.frame.n_rows:
            raise InputError(
                f"cv is {cv}, and there are only {cases.frame.n_rows} cases (n_samples) to hold out."
            )
        return split_rows(cv, None, cases.truth.labels, seed)
    folds = split_rows(cv, collected(X), y, seed)
    if (kept := cases.rows) is not None:  # Rows of weight 0 are gone.
        folds = [
            (np.flatnonzero(np.isin(kept, seen)), np.flatnonzero(np.isin(kept, unseen)))
            for seen, unseen in folds
        ]
    if not folds or not all(len(seen) and len(unseen) for seen, unseen in folds):
        raise InputError("cv must give folds that each have cases to learn from, and cases held out.")
    return folds


def _in_batches(tasks: list[Any], n_jobs: int | None) -> Iterator[Any]:
    """Results as they become known. Not every joblib backend can return a generator."""
    workers = effective_n_jobs(n_jobs)
    for batch in [[task] for task in tasks] if workers == 1 else [tasks]:
        yield from Parallel(n_jobs=n_jobs)(batch)


class Trial(NamedTuple):
    policy: Ledger
    nothing: Ledger


def trial(policy: Policy, seen: TrainingCases, unseen: TrainingCases) -> Trial:
    """The held-out rows under the policy, and under the one decision that was cheapest on the other rows."""
    no_tests = [Route(Bill(), seen.truth.cheapest_decision())]
    return Trial(
        Ledger.of_policy(policy, leaves_of(policy, unseen.frame), unseen.truth),
        Ledger(unseen.prices, no_tests, np.zeros(unseen.frame.n_rows, dtype=np.int32), unseen.truth),
    )


def _validate_fold(
    learner: Learner, cases: TrainingCases, fold: Fold, seed: int
) -> tuple[Ledger, Ledger, Ledger]:
    seen, unseen = map(cases.take, fold)
    student = learner.study(seen, ignore)
    random = np.random.default_rng(seed)
    teacher = student.teacher or Teacher.fit(largest_sample(seen, random), None, random)
    return *trial(student.learn(1, ignore)[0], seen, unseen), _testing_everything(teacher, unseen)


def _testing_everything(teacher: Teacher, cases: TrainingCases) -> Ledger:
    """Pay for every test, opening each panel with the one that has the least discount to lose."""
    prices = cases.prices
    tests = sorted(
        dict.fromkeys(cases.test_of.values()),
        key=lambda test: prices.costs[test] - prices.discounted.get(test, prices.costs[test]),
    )
    paid = Bill.of(tests, prices)
    routes = [Route(paid, decision) for decision in range(len(cases.errors.decisions))]
    probabilities = teacher.probabilities(encode(teacher.features, cases.frame))
    return Ledger(prices, routes, cases.truth.losses(probabilities).argmin(axis=1), cases.truth)
