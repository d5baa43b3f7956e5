"""Scorers for ``cross_validate`` and ``GridSearchCV``.

scikit-learn's ``make_scorer`` calls ``predict(X)`` alone. These also hand each fold's ``costs`` to ``predict``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

from csl._columns import in_order
from csl._inputs import one_per_row
from csl._row_costs import ROUTING_HINT
from csl.costs import factorize_labels
from csl.exceptions import InputError
from csl.metrics.costs import savings, total_cost
from csl.metrics.profits import profit


def cost_scorer(error_costs: Any = None) -> Callable[..., float]:
    """A scorer of minus the :func:`total_cost`, for any classifier.

    ``error_costs`` may also be a function of X. Under metadata routing, per-row ``costs`` take its place.
    """
    return _Scorer(partial(_of_classes, _minus_total_cost), error_costs, "cost_scorer")


def savings_scorer(error_costs: Any = None, *, relative: bool = False) -> Callable[..., float]:
    """A scorer of the :func:`savings`, for any classifier. Its costs are as for :func:`cost_scorer`."""
    return _Scorer(partial(_of_classes, partial(savings, relative=relative)), error_costs, "savings_scorer")


def profit_scorer(contact_cost: Any = None) -> Callable[..., float]:
    """A scorer of the total :func:`profit`, for a model that predicts whom to contact.

    ``contact_cost`` is a number or a function of X. Under metadata routing, per-row ``costs`` take its place.
    """
    return _Scorer(_of_contacts, contact_cost, "profit_scorer")


@dataclass(frozen=True, eq=False)
class _Scorer:
    metric: Callable[..., float]
    stated_costs: Any
    name: str

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, costs: Any = None) -> float:
        wants_costs = costs is not None and get_routing_for_object(estimator).consumes("predict", ["costs"])
        decided = estimator.predict(X, costs=costs) if wants_costs else estimator.predict(X)
        if costs is None:
            costs = self.stated_costs(X) if callable(self.stated_costs) else self.stated_costs
        return self.metric(estimator, y, decided, costs, sample_weight)

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=self.name)
        for name in ("costs", "sample_weight"):
            request.score.add_request(param=name, alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """A search without metadata routing asks this of its scorers."""
        return True

    def __repr__(self) -> str:
        return f"{self.name}({self.stated_costs!r})"


def _minus_total_cost(*arguments: Any, **options: Any) -> float:
    return -total_cost(*arguments, **options)


def _of_classes(
    metric: Callable[..., float], estimator: Any, y: Any, decided: Any, costs: Any, sample_weight: Any
) -> float:
    # A small fold may lack a class, so the axes of an array come from the model as well as from the labels.
    model = _innermost(estimator)
    if hasattr(model, "_axes"):
        classes, decisions = model._axes.classes, model._axes.decisions
    else:
        known = [*getattr(estimator, "classes_", ()), *factorize_labels(one_per_row(y, None))[1]]
        classes = decisions = in_order(set(known)) if hasattr(estimator, "classes_") else None
    return metric(y, decided, costs, classes=classes, decisions=decisions, sample_weight=sample_weight)


def _innermost(estimator: Any) -> Any:
    """The model at the end of a pipeline, or inside a search."""
    if hasattr(estimator, "steps"):
        return _innermost(estimator.steps[-1][1])
    return _innermost(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator


def _of_contacts(estimator: Any, y: Any, contacted: Any, costs: Any, sample_weight: Any) -> float:
    if costs is None:
        raise InputError(f"profit_scorer has no contact_cost. {ROUTING_HINT}")
    return profit(y, contacted, costs, sample_weight=sample_weight)
