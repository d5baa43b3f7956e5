"""What following a policy costs on cases whose classes are known."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csl._input.weights import effective_cases
from csl.costs import PriceList
from csl.costs.truth import Truth
from csl.diagnosis.rates import RATES, Rate, Z, rates_by_class
from csl.diagnosis.subgroups import read_subgroups
from csl.policy import Policy
from csl.policy.counting import decided_at, truth_for
from csl.policy.pricing import Bill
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
    #: How many cases each class is worth. Unequal weights make that fewer than their number.
    class_cases: tuple[float, ...] | None = None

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
        cases = confusion.sum(axis=1) if self.class_cases is None else np.array(self.class_cases)
        return rates_by_class(kind, self.classes, self.decisions, confusion, cases)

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

    Returns
    -------
    Evaluation
    """
    return summarize([Ledger.of_cases(policy, X, y, error_costs, sample_weight, costs, by)], "given")


class Route(NamedTuple):
    """One way through a policy: the tests that it pays for, and the index of the decision."""

    bill: Bill
    decision: int


class Ledger(NamedTuple):
    """Which route each of some cases took."""

    prices: PriceList
    routes: Sequence[Route]
    route_of_row: NDArray[Any]
    truth: Truth

    @classmethod
    def of_policy(cls, policy: Policy, leaves: NDArray[Any], truth: Truth) -> Self:
        """The routes are the policy's nodes, of which rows end only in the leaves."""
        decided = decided_at(policy, truth.errors.decisions).tolist()
        routes = list(map(Route, policy._pricing.bills, decided))
        return cls(policy.prices, routes, leaves, truth)

    @classmethod
    def of_cases(
        cls,
        policy: Policy,
        X: Any,
        y: Any,
        error_costs: Any,
        sample_weight: Any,
        costs: Any = None,
        by: Any = None,
    ) -> Self:
        """From the arguments of ``evaluate``."""
        leaves = policy._leaves_to_count(X)
        truth = truth_for(policy, error_costs, y, len(leaves), sample_weight, costs)
        return cls.of_policy(policy, leaves, replace(truth, subgroups=read_subgroups(by, len(leaves))))

    @classmethod
    def of_one_decision(cls, decision: int, prices: PriceList, truth: Truth) -> Self:
        """Every row gets it, with no test."""
        return cls(prices, [Route(Bill(), decision)], np.zeros(len(truth.labels), dtype=np.int32), truth)

    def take(self, rows: NDArray[np.intp]) -> Self:
        return self._replace(route_of_row=self.route_of_row[rows], truth=self.truth.take(rows))

    def costs(self) -> NDArray[np.float64]:
        return self.truth.loss_of(self.decisions()) + self.test_costs()

    def decisions(self) -> NDArray[np.intp]:
        return np.array([route.decision for route in self.routes])[self.route_of_row]

    def test_costs(self) -> NDArray[np.float64]:
        return np.array([route.bill.total for route in self.routes])[self.route_of_row]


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
    for code, name in enumerate(by.distinct):
        parts = [each.take(_rows_of_subgroup(each.truth, code)) for each in ledgers]
        if parts := [each for each in parts if len(each.route_of_row)]:
            most = max(float(each.test_costs().max()) for each in parts)
            subgroups[name] = replace(_pooled(parts, source), max_spend=most, folds=evaluation.folds)
    return replace(evaluation, subgroups=subgroups)


def _rows_of_subgroup(truth: Truth, code: int) -> NDArray[np.intp]:
    assert truth.subgroups is not None
    return np.flatnonzero((truth.subgroups.codes == code) & (truth.weights > 0))


def pooled_truth(ledgers: Sequence[Ledger]) -> Truth:
    """The labels and weights of all the rows, without any costs by row."""
    labels, weights = (
        np.concatenate([getattr(each.truth, name) for each in ledgers]) for name in ("labels", "weights")
    )
    return Truth(replace(ledgers[0].truth.errors, by_row=None), labels, weights)


def _pooled(ledgers: Sequence[Ledger], source: str) -> Evaluation:
    errors = ledgers[0].truth.errors
    cases = float(sum(ledger.truth.weights.sum() for ledger in ledgers))
    by_test, taken = _spending(ledgers, cases)
    confusion, lost, row_costs = np.zeros_like(errors.matrix), np.zeros_like(errors.matrix), []
    for ledger in ledgers:
        decisions, weights = ledger.decisions(), ledger.truth.weights
        cells, losses = (
            ledger.truth.labels * confusion.shape[1] + decisions,
            ledger.truth.loss_of(decisions),
        )
        confusion += np.bincount(cells, weights, confusion.size).reshape(confusion.shape)
        lost += np.bincount(cells, weights * losses, lost.size).reshape(lost.shape)
        row_costs.append(losses + ledger.test_costs())

    test_cost, error_cost = sum(by_test.values(), 0.0), float(lost.sum()) / cases
    cost = test_cost + error_cost
    truth = pooled_truth(ledgers)
    return Evaluation(
        source=source,
        cases=cases,
        cost=cost,
        test_cost=test_cost,
        error_cost=error_cost,
        interval=None if source == "training" else mean_interval(np.concatenate(row_costs), truth, cost),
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
        class_cases=tuple(truth.class_cases().tolist()),
    )


def _spending(ledgers: Sequence[Ledger], cases: float) -> tuple[dict[Any, float], dict[Any, float]]:
    """For each test, its cost per case and the share of the cases that take it."""
    spent, takers = (dict.fromkeys(ledgers[0].prices.costs, 0.0) for _ in range(2))
    for ledger in ledgers:
        weights = np.bincount(ledger.route_of_row, ledger.truth.weights, len(ledger.routes))
        for route, weight in zip(ledger.routes, weights.tolist(), strict=True):
            for test, price in zip(route.bill.tests, route.bill.paid, strict=True):
                spent[test] += weight * price
                takers[test] += weight
    by_test = {test: total / cases for test, total in spent.items()}
    return by_test, {test: min(weight / cases, 1.0) for test, weight in takers.items()}


def mean_interval(costs: NDArray[np.float64], truth: Truth, mean: float) -> tuple[float, float] | None:
    """The 95% interval of the mean of a figure for each row."""
    weights = truth.weights
    n_cases = effective_cases(weights)
    if n_cases < 2:
        return None
    unit = float(np.abs(costs - mean).max()) or 1.0  # Squares of the costs themselves could overflow.
    variance = np.average(((costs - mean) / unit) ** 2, weights=weights / weights.max())
    margin = Z * unit * float(np.sqrt(variance / (n_cases - 1)))
    return mean - margin, mean + margin
