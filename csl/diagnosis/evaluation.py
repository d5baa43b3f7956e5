"""What following a policy costs on cases whose classes are known."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl.costs.truth import Truth
from csl.diagnosis.ledger import Ledger, pooled_truth
from csl.diagnosis.rates import RATES, Rate, Z, rates_by_class
from csl.diagnosis.uncertainty import effective_cases, spread_of_mean
from csl.policy import Policy
from csl.policy.views.wording import money

SOURCES = {"training": "Training cost", "cross-validated": "Cross-validated cost", "given": "Cost"}


@dataclass(frozen=True)
class Evaluation:
    """The mean cost per case of a way to diagnose, and where that money goes."""

    #: Which cases were priced: ``"training"``, ``"cross-validated"``, or ``"given"`` by the caller.
    source: str
    #: The total weight of the cases, which is their number if they have no weights.
    cases: float
    #: Tests and mistakes together.
    cost: float
    #: The part of ``cost`` spent on tests.
    test_cost: float
    #: The part of ``cost`` lost to mistakes.
    error_cost: float
    #: A 95% interval of ``cost``, from the spread among cases. None for a training cost or a single case.
    interval: tuple[float, float] | None
    #: ``test_cost`` by test.
    by_test: dict[Any, float]
    #: The share of the cases that take each test.
    taken: dict[Any, float]
    #: ``error_cost`` by ``(true, decision)``, for the pairs that have a cost.
    by_mistake: dict[tuple[Any, Any], float]
    #: The rows of ``confusion``.
    classes: tuple[Any, ...]
    #: The columns of ``confusion``.
    decisions: tuple[Any, ...]
    #: The weight of the cases of each class that got each decision.
    confusion: tuple[tuple[float, ...], ...]
    #: The number of folds, or 0 if the cost is not cross-validated.
    folds: int = 0
    #: The most that the tests of one case can cost, under any fold's policy. For a subgroup, the most
    #: that one of its cases did. It and the fields below are None in a model fitted before version 0.5.
    max_spend: float | None = None
    #: For a cross-validated cost, the number of folds whose policy has each test.
    chosen: dict[Any, int] | None = None
    #: The same figures for each subgroup, if ``by`` was given.
    subgroups: dict[Any, "Evaluation"] | None = None
    #: The number of cases of each class, whatever their weights.
    class_cases: tuple[float, ...] | None = None
    #: How many independent cases those are worth. Unequal weights, groups and unseen results make it fewer.
    effective_cases: tuple[float, ...] | None = None

    @property
    def sensitivity(self) -> dict[Any, Rate]:
        """By class: the share of its cases that are decided as it. This is its recall."""
        return self._rates("sensitivity")

    @property
    def specificity(self) -> dict[Any, Rate]:
        """By class: the share of the other cases that are decided as another class."""
        return self._rates("specificity")

    @property
    def ppv(self) -> dict[Any, Rate]:
        """The positive predictive value by class: the share that have it, of the cases decided as it."""
        return self._rates("ppv")

    @property
    def npv(self) -> dict[Any, Rate]:
        """The negative predictive value by class: the share that lack it, of those decided as another."""
        return self._rates("npv")

    def _rates(self, kind: str) -> dict[Any, Rate]:
        confusion = np.array(self.confusion)
        cases = (np.array(each or confusion.sum(axis=1)) for each in (self.class_cases, self.effective_cases))
        return rates_by_class(kind, self.classes, self.decisions, confusion, *cases)

    def to_dict(self) -> dict[str, Any]:
        """The figures for :func:`json.dumps`. Mappings become lists of records, and the rates are added."""
        figures = {each.name: getattr(self, each.name) for each in fields(self)}
        taken, chosen = figures.pop("taken"), figures.pop("chosen") or {}
        rates = {
            kind: [
                {"class": label, **asdict(rate), "value": rate.value if rate.total else None}
                for label, rate in self._rates(kind).items()
            ]
            for kind in RATES
        }
        return (
            figures
            | rates
            | {
                "subgroups": self.subgroups
                and [{"subgroup": name, **each.to_dict()} for name, each in self.subgroups.items()],
                "by_test": [
                    {"test": test, "cost": cost, "taken": taken[test], "chosen": chosen.get(test)}
                    for test, cost in self.by_test.items()
                ],
                "by_mistake": [
                    {"true": true, "decision": decision, "cost": cost}
                    for (true, decision), cost in self.by_mistake.items()
                ],
            }
        )

    def __str__(self) -> str:
        interval = " (95% interval {} to {})".format(*map(money, self.interval)) if self.interval else ""
        return (
            f"{SOURCES[self.source]}: {money(self.cost)} per case{interval}, of which "
            f"{money(self.test_cost)} for tests and {money(self.error_cost)} for mistakes"
        )


@dataclass(frozen=True)
class Baselines:
    """The ways to do without a policy, cross-validated on the folds of the policy's own estimate."""

    #: Take no test, and give every case the one cheapest decision.
    nothing: Evaluation
    #: Take every test, and decide from the teacher's probabilities.
    everything: Evaluation
    #: Take the one set of tests that did best, and decide from a model on them. It is None if a fold has
    #: under 30 cases to learn from, one class or over 100, and in a model fitted before version 0.4.
    subset: Evaluation | None = None

    def _subset_beats(self, policy: Evaluation) -> bool:
        """Whether it does so clearly: by more than the standard error of the policy's cost."""
        if self.subset is None or policy.interval is None or not any(self.subset.taken.values()):
            return False
        standard_error = (policy.interval[1] - policy.cost) / Z
        return round(policy.cost - self.subset.cost - standard_error, 9) > 0


def evaluate(
    policy: Policy,
    X: Any,
    y: Any,
    error_costs: Any,
    sample_weight: Any = None,
    *,
    costs: Any = None,
    by: Any = None,
    groups: Any = None,
    weight_kind: str = "auto",
    prevalence: Any = None,
    blank: str = "no-result",
) -> Evaluation:
    """Price a policy on cases whose classes are known.

    Parameters
    ----------
    policy : Policy
        The policy, with its price list.
    X : array or data frame
        The cases.
    y : array
        Their true classes.
    error_costs : mapping or matrix
        The cost of each ``(true, decision)``. None makes every error cost 1.
    sample_weight : array, optional
        The weight of each case.
    costs : array, optional
        ``[row, true, decision]``, for errors whose cost differs from case to case.
    by : array, optional
        The subgroup of each case. A measurement with over 12 values is cut at its quartiles.
    groups, weight_kind, prevalence, blank
        What kind of records the cases are, as for :class:`csl.DiagnosticClassifier`.

    Returns
    -------
    Evaluation
    """
    sampling = {
        "sample_weight": sample_weight,
        "groups": groups,
        "weight_kind": weight_kind,
        "prevalence": prevalence,
    }
    return summarize(
        [Ledger.of_cases(policy, X, y, error_costs, costs=costs, by=by, blank=blank, **sampling)], "given"
    )


def summarize(ledgers: Sequence[Ledger], source: str) -> Evaluation:
    """Pool the cases of one ledger, or of one for each fold."""
    evaluation = _pooled(ledgers, source)
    if source == "cross-validated":
        charts = [{test for route in ledger.routes for test in route.bill.tests} for ledger in ledgers]
        chosen = {test: sum(test in each for each in charts) for test in evaluation.by_test}
        evaluation = replace(evaluation, chosen=chosen)
    if (by := ledgers[0].truth.subgroups) is None:
        return evaluation
    subgroups = {}
    # A prevalence fixes the shares of the classes among all cases, and not in a subgroup.
    ledgers = [each._replace(truth=replace(each.truth, class_factors=None)) for each in ledgers]
    for code, name in enumerate(by.distinct):
        parts = [each.take(_rows_of_subgroup(each.truth, code)) for each in ledgers]
        if parts := [each for each in parts if len(each.truth.labels)]:
            most = max(float(each.test_costs().max()) for each in parts)
            subgroups[name] = replace(_pooled(parts, source), max_spend=most, folds=evaluation.folds)
    return replace(evaluation, subgroups=subgroups)


def _rows_of_subgroup(truth: Truth, code: int) -> NDArray[np.intp]:
    assert truth.subgroups is not None
    return np.flatnonzero((truth.subgroups.codes == code) & (truth.weights > 0))


def _pooled(ledgers: Sequence[Ledger], source: str) -> Evaluation:
    errors = ledgers[0].truth.errors
    cases = float(sum(ledger.truth.weights.sum() for ledger in ledgers))
    by_test, taken = _spending(ledgers, cases)
    confusion, lost = np.zeros((2, *errors.matrix.shape))
    for ledger in ledgers:
        cells, weights = (
            (ledger.truth.labels * confusion.shape[1] + ledger.decisions()).ravel(),
            _weights(ledger),
        )
        confusion += np.bincount(cells, weights, confusion.size).reshape(confusion.shape)
        lost += np.bincount(cells, weights * ledger.losses().ravel(), lost.size).reshape(lost.shape)

    test_cost, error_cost = sum(by_test.values(), 0.0), float(lost.sum()) / cases
    cost = test_cost + error_cost
    truth = pooled_truth(ledgers)

    def by_row(figure: Any) -> NDArray[np.float64]:
        return np.hstack(list(map(figure, ledgers)))

    return Evaluation(
        source=source,
        cases=cases,
        cost=cost,
        test_cost=test_cost,
        error_cost=error_cost,
        interval=None if source == "training" else spread_of_mean(by_row(Ledger.costs), truth).around(cost),
        by_test=by_test,
        taken=taken,
        by_mistake={
            (errors.classes[true], errors.decisions[decision]): float(lost[true, decision]) / cases
            for true, decision in np.argwhere((errors.matrix != 0) | (lost != 0))
        },
        classes=errors.classes,
        decisions=errors.decisions,
        confusion=tuple(map(tuple, confusion.tolist())),
        folds=len(ledgers) if source == "cross-validated" else 0,
        max_spend=max(route.bill.total for ledger in ledgers for route in ledger.routes),
        class_cases=tuple(np.bincount(truth.labels, truth.cases_by_row, truth.n_classes).tolist()),
        effective_cases=tuple(effective_cases(by_row(Ledger.hits), truth).tolist()),
    )


def _weights(ledger: Ledger) -> NDArray[np.float64]:
    """Those of the rows, shared among the fillings, one filling after another."""
    return np.tile(ledger.truth.weights / len(ledger.route_of_row), len(ledger.route_of_row))


def _spending(ledgers: Sequence[Ledger], cases: float) -> tuple[dict[Any, float], dict[Any, float]]:
    """For each test, its cost per case and the share of the cases that take it."""
    spent, takers = (dict.fromkeys(ledgers[0].prices.costs, 0.0) for _ in range(2))
    for ledger in ledgers:
        weights = np.bincount(ledger.route_of_row.ravel(), _weights(ledger), len(ledger.routes))
        for route, weight in zip(ledger.routes, weights.tolist(), strict=True):
            for test, price in zip(route.bill.tests, route.bill.paid, strict=True):
                spent[test] += weight * price
                takers[test] += weight
    by_test = {test: total / cases for test, total in spent.items()}
    return by_test, {test: min(weight / cases, 1.0) for test, weight in takers.items()}
