"""Cross-validation of a whole fit, and the sweep of error costs. Both run through joblib."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from csl._arguments import finite_number, whole_number
from csl._folds import Fold, draw_seed, split_rows
from csl.diagnosis.cases import Cases, leaves_of
from csl.diagnosis.evaluation import Baselines, Evaluation, Ledger, Route, bill, summarize
from csl.diagnosis.learner import Learner
from csl.diagnosis.progress import Listener, Progress, ignore
from csl.diagnosis.recipe import largest_sample
from csl.diagnosis.sample import encode
from csl.diagnosis.teacher import Teacher
from csl.exceptions import InputError
from csl.policy import Policy

if TYPE_CHECKING:
    from csl.diagnosis.base import PolicyClassifier


@dataclass(frozen=True)
class SweepPoint:
    """The best policy if every error cost ``factor`` times as much. Its costs are at those prices."""

    #: What the error costs were multiplied by.
    factor: float
    #: The policy learned from all rows.
    policy: Policy
    #: Its training cost, or the cross-validated cost of the fit.
    evaluation: Evaluation
    #: The cost per case of taking no test, measured in the same way.
    nothing: float


def sweep_error_costs(
    model: "PolicyClassifier",
    X: Any,
    y: Any,
    factors: Sequence[float] = (0.25, 0.5, 1, 2, 4),
    *,
    sample_weight: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
) -> list[SweepPoint]:
    """Learn the policy again with cheaper and dearer errors, to see how much their price matters.

    Parameters
    ----------
    model : DiagnosticClassifier or GreedyDiagnosticClassifier
        Gives the costs and the settings. It need not be fitted, and is not changed.
    X, y, sample_weight
        The cases, as for ``fit``.
    factors : sequence of float
        What to multiply every error cost by.
    cv : int or splitter, optional
        Folds for cross-validated costs. Without them the costs are training costs.
    n_jobs : int, optional
        The joblib workers.

    Returns
    -------
    list of SweepPoint
        One for each factor.

    Examples
    --------
    >>> import csl
    >>> X, y, prices, errors = csl.datasets.make_naive_bayes(n_tests=4, c=2)
    >>> model = csl.DiagnosticClassifier(prices, errors, preset="paper")
    >>> [point.policy.depth > 0 for point in sweep_error_costs(model, X, y, factors=[0.25, 1])]
    [False, True]
    """
    factors = [finite_number(factor, "A factor") for factor in factors]
    if not factors or min(factors) <= 0:
        raise InputError(f"factors is {factors}. It must hold at least one number, and all above 0.")
    learner, cases = model._learner(), model._read(X, y, sample_weight)
    folds = [] if cv is None else read_folds(cv, cases, X, y, draw_seed(model.random_state))
    student = learner.study(cases, ignore)
    tasks = [delayed(student.learn)(factor, ignore) for factor in factors]
    tasks += [delayed(_sweep_fold)(learner, cases, fold, factors) for fold in folds]
    finished = Parallel(n_jobs=n_jobs)(tasks)

    points = []
    for position, factor in enumerate(factors):
        policy, scaled = finished[position][0], cases.scaled(factor)
        trials = [fold[position] for fold in finished[len(factors) :]] or [_trial(policy, scaled, scaled)]
        source = "cross-validated" if folds else "training"
        evaluation, nothing = (summarize(ledgers, source) for ledgers in zip(*trials, strict=True))
        points.append(SweepPoint(factor, policy, evaluation, nothing.cost))
    return points


def cross_validate(
    learner: Learner, cases: Cases, folds: list[Fold], seed: int, n_jobs: int | None, listener: Listener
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


def read_folds(cv: Any, cases: Cases, X: Any, y: Any, seed: int) -> list[Fold]:
    """Read ``cv``: a number of stratified folds, a scikit-learn splitter, or pairs of row indices."""
    if isinstance(cv, Real):
        if whole_number(cv, "cv", least=2) > cases.frame.n_rows:
            raise InputError(
                f"cv is {cv}, and there are only {cases.frame.n_rows} cases (n_samples) to hold out."
            )
        return split_rows(cv, None, cases.outcomes.labels, seed)
    folds = split_rows(cv, X, y, seed)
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


class _Trial(NamedTuple):
    policy: Ledger
    nothing: Ledger


def _trial(policy: Policy, seen: Cases, unseen: Cases) -> _Trial:
    """The held-out rows under the policy, and under the one decision that was cheapest on the other rows."""
    no_tests = [Route({}, seen.outcomes.cheapest_decision())]
    return _Trial(
        Ledger.of_policy(policy, leaves_of(policy, unseen.frame), unseen.outcomes),
        Ledger(unseen.prices, no_tests, np.zeros(unseen.frame.n_rows, dtype=np.int32), unseen.outcomes),
    )


def _sweep_fold(learner: Learner, cases: Cases, fold: Fold, factors: list[float]) -> list[_Trial]:
    seen, unseen = map(cases.take, fold)
    student = learner.study(seen, ignore)
    return [_trial(student.learn(factor, ignore)[0], seen, unseen.scaled(factor)) for factor in factors]


def _validate_fold(learner: Learner, cases: Cases, fold: Fold, seed: int) -> tuple[Ledger, Ledger, Ledger]:
    seen, unseen = map(cases.take, fold)
    student = learner.study(seen, ignore)
    random = np.random.default_rng(seed)
    teacher = student.teacher or Teacher.fit(largest_sample(seen, random), None, random)
    return *_trial(student.learn(1, ignore)[0], seen, unseen), _testing_everything(teacher, unseen)


def _testing_everything(teacher: Teacher, cases: Cases) -> Ledger:
    """Pay for every test, opening each panel with the one that has the least discount to lose."""
    prices = cases.prices
    tests = sorted(
        dict.fromkeys(cases.test_of.values()),
        key=lambda test: prices.costs[test] - prices.discounted.get(test, prices.costs[test]),
    )
    paid = bill(prices, tests)
    routes = [Route(paid, decision) for decision in range(len(cases.errors.decisions))]
    probabilities = teacher.probabilities(encode(teacher.features, cases.frame))
    return Ledger(prices, routes, cases.outcomes.losses(probabilities).argmin(axis=1), cases.outcomes)
