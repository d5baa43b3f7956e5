"""What each level of recall costs in tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from csl._input.columns import plain
from csl._input.messages import did_you_mean, listing, quoted
from csl.diagnosis.base import PolicyClassifier
from csl.diagnosis.cross_validation import DEFAULT_FOLDS, trial
from csl.diagnosis.evaluation import Evaluation, summarize
from csl.diagnosis.findings import main_class
from csl.diagnosis.rates import Rate
from csl.diagnosis.training.cases import TrainingCases, Variation
from csl.diagnosis.variations import Refit, Study
from csl.exceptions import InputError
from csl.policy import Policy

_PRICES_OF_A_MISS = (0.25, 0.5, 1, 2, 4, 8, 16)  # Times the user's.
_LEAST_RECALLS = (0.7, 0.8, 0.9, 0.95, 0.98)


@dataclass(frozen=True)
class FrontierPoint:
    """One trade of recall against money."""

    #: The class whose recall is meant.
    label: Any
    #: Its held-out recall.
    recall: Rate
    #: The held-out spend on tests per case.
    spend: float
    #: The policy, learned from all rows. The costs in its nodes are at the error costs in ``settings``.
    policy: Policy
    #: All the cross-validated figures, at the model's own error costs.
    evaluation: Evaluation
    #: The arguments that give this policy: ``clone(model).set_params(**settings).fit(X, y)``.
    settings: dict[str, Any]


def frontier(
    model: PolicyClassifier,
    X: Any,
    y: Any,
    label: Any = None,
    *,
    sample_weight: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    groups: Any = None,
) -> list[FrontierPoint]:
    """Held-out recall against spend, with the policy behind each point.

    The policy is learned again with a miss of ``label`` at a quarter to 16 times its price, and without any
    ``min_recall`` for that class. If a miss has no price, that ``min_recall`` is varied instead. The model's
    other constraints hold throughout.

    Parameters
    ----------
    model : DiagnosticClassifier or GreedyDiagnosticClassifier
        Gives the costs and the settings. It need not be fitted, and is not changed.
    X, y, sample_weight, groups
        The cases, as for ``fit``.
    label : optional
        The class. By default it is the dearest to miss, of those with a ``min_recall`` if any has one.
    cv : int or splitter, optional
        By default the model's, or five folds.
    n_jobs : int, optional
        The joblib workers.

    Returns
    -------
    list of FrontierPoint
        By rising recall. A point is left out if another is as good in recall, specificity and spend.
    """
    folds = next(each for each in (cv, model.cv, DEFAULT_FOLDS) if each is not None)
    study = Study(model, X, y, folds, sample_weight=sample_weight, groups=groups)
    cases, label = study.cases, plain(label)
    if label is None:
        label = main_class(cases.errors.by_pair(), cases.constraints, cases.truth.class_weights())
    present = [
        each for each, weight in zip(cases.errors.classes, cases.truth.class_weights(), strict=True) if weight
    ]
    if label not in (decidable := [each for each in present if each in cases.errors.decisions]):
        hint = did_you_mean(label, decidable) or f" There are {listing(decidable) or 'none'}."
        raise InputError(
            f"label is {quoted(label)}. It must be a class that has cases and can be decided.{hint}"
        )
    return frontier_points(study, label, study.refits(aims_for(cases, label), n_jobs=n_jobs))


def aims_for(cases: TrainingCases, label: Any) -> list[Variation]:
    """The terms on which each point is learned."""
    errors, recalls = cases.errors, cases.constraints.min_recall
    is_miss = np.outer(
        [each == label for each in errors.classes], [each != label for each in errors.decisions]
    )
    is_priced = is_miss & (errors.matrix > 0)
    if recalls and not is_priced.any():
        return [Variation(min_recall={**recalls, label: each}) for each in _LEAST_RECALLS]
    others = {name: share for name, share in recalls.items() if name != label}
    return [Variation(np.where(is_priced, each, 1.0), others) for each in _PRICES_OF_A_MISS]


def frontier_points(study: Study, label: Any, refits: Sequence[Refit]) -> list[FrontierPoint]:
    points: dict[tuple[float, ...], FrontierPoint] = {}
    for refit in refits:
        pairs = zip(refit.fold_policies, study.folds, strict=True)
        ledgers = [trial(policy, *map(study.cases.take, fold)).policy for policy, fold in pairs]
        figures, terms = summarize(ledgers, "cross-validated"), study.cases.varied(refit.variation)
        settings: dict[str, Any] = {"error_costs": terms.errors.by_pair()}
        if study.cases.constraints.min_recall:
            recalls, assurance = terms.constraints.min_recall, terms.constraints.assurance
            settings |= {"min_recall": dict(recalls) or None, "assurance": assurance}
        recall, specificity = figures.sensitivity[label], np.nan_to_num(figures.specificity[label].value)
        point = FrontierPoint(label, recall, figures.test_cost, refit.policy, figures, settings)
        points.setdefault((recall.value, -round(point.spend, 9), specificity), point)
    return [
        points[own]
        for own in sorted(points)
        if not any(other != own and np.greater_equal(other, own).all() for other in points)
    ]
