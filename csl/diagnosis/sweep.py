"""How the policy and its cost change with the price of errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn.utils.parallel import Parallel, delayed

from csl._estimator.folds import Fold, draw_seed
from csl._input.arguments import finite_number
from csl.diagnosis.base import PolicyClassifier
from csl.diagnosis.cross_validation import Trial, read_folds, trial
from csl.diagnosis.evaluation import Evaluation, summarize
from csl.diagnosis.learners.learner import Learner
from csl.diagnosis.progress import ignore
from csl.diagnosis.training.cases import TrainingCases
from csl.exceptions import InputError
from csl.policy import Policy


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
    model: PolicyClassifier,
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
    if model._needs_costs and model.error_costs is None:
        raise InputError("The model was fitted with costs=, and has no error_costs to vary. Give it some.")
    learner, cases = model._learner(), model._read(X, y, sample_weight)
    folds = [] if cv is None else read_folds(cv, cases, X, y, draw_seed(model.random_state))
    student = learner.study(cases, ignore)
    tasks = [delayed(student.learn)(factor, ignore) for factor in factors]
    tasks += [delayed(_sweep_fold)(learner, cases, fold, factors) for fold in folds]
    finished = Parallel(n_jobs=n_jobs)(tasks)

    points = []
    for position, factor in enumerate(factors):
        policy, scaled = finished[position][0], cases.scaled(factor)
        trials = [fold[position] for fold in finished[len(factors) :]] or [trial(policy, scaled, scaled)]
        source = "cross-validated" if folds else "training"
        evaluation, nothing = (summarize(ledgers, source) for ledgers in zip(*trials, strict=True))
        points.append(SweepPoint(factor, policy, evaluation, nothing.cost))
    return points


def _sweep_fold(learner: Learner, cases: TrainingCases, fold: Fold, factors: list[float]) -> list[Trial]:
    seen, unseen = map(cases.take, fold)
    student = learner.study(seen, ignore)
    return [trial(student.learn(factor, ignore)[0], seen, unseen.scaled(factor)) for factor in factors]
