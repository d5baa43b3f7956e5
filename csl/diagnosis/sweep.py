"""How the policy and its cost change with the price of errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from csl._input.arguments import finite_number
from csl.diagnosis.base import PolicyClassifier
from csl.diagnosis.cross_validation import trial
from csl.diagnosis.evaluation import Evaluation, summarize
from csl.diagnosis.training.cases import Variation
from csl.diagnosis.variations import Refit, Study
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
    groups: Any = None,
) -> list[SweepPoint]:
    """Learn the policy again with cheaper and dearer errors, to see how much their price matters.

    Parameters
    ----------
    model : DiagnosticClassifier or GreedyDiagnosticClassifier
        Gives the costs and the settings. It need not be fitted, and is not changed.
    X, y, sample_weight, groups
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
    study = Study(model, X, y, cv, sample_weight=sample_weight, groups=groups)
    return [sweep_point(study, each) for each in study.refits(list(map(Variation, factors)), n_jobs=n_jobs)]


def sweep_point(study: Study, refit: Refit) -> SweepPoint:
    cases = study.cases.varied(refit.variation)
    trials = [
        trial(policy, *map(cases.take, fold))
        for policy, fold in zip(refit.fold_policies, study.folds, strict=True)
    ]
    source = "cross-validated" if trials else "training"
    ledgers = zip(*(trials or [trial(refit.policy, cases, cases)]), strict=True)
    evaluation, nothing = (summarize(each, source) for each in ledgers)
    return SweepPoint(float(refit.variation.factor), refit.policy, evaluation, nothing.cost)
