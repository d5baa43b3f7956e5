"""What following a policy costs on cases whose classes are known."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csl._input.messages import listing
from csl._input.weights import effective_cases
from csl.costs import PriceList
from csl.diagnosis.training.truth import Truth
from csl.exceptions import InputError
from csl.policy import Policy
from csl.policy.pricing import Bill
from csl.policy.views.wording import money

SOURCES = {"training": "Training cost", "cross-validated": "Cross-validated cost", "given": "Cost"}
_STANDARD_ERRORS_IN_INTERVAL = NormalDist().inv_cdf(0.975)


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

    def to_dict(self) -> dict[str, Any]:
        """The figures for :func:`json.dumps`. ``by_test`` and ``by_mistake`` become lists of records."""
        figures = asdict(self)
        taken = figures.pop("taken")
        return figures | {
            "by_test": [
                {"test": test, "cost": cost, "taken": taken[test]} for test, cost in self.by_test.items()
            ],
            "by_mistake": [
                {"true": true, "decision": decision, "cost": cost}
                for (true, decision), cost in self.by_mistake.items()
            ],
        }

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
        standard_error = (policy.interval[1] - policy.cost) / _STANDARD_ERRORS_IN_INTERVAL
        return round(policy.cost - self.subset.cost - standard_error, 9) > 0


def evaluate(
    policy: Policy, X: Any, y: Any, error_costs: Any, sample_weight: Any = None, *, costs: Any = None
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

    Returns
    -------
    Evaluation
    """
    leaves = policy.apply(X)
    truth = Truth.read(error_costs, y, len(leaves), policy.classes or None, sample_weight, costs)
    if unpriced := [each for each in policy.decisions if each not in truth.errors.decisions]:
        raise InputError(f"The policy can decide {listing(unpriced)}, which error_costs does not cover.")
    return summarize([Ledger.of_policy(policy, leaves, truth)], "given")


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
        index = {decision: position for position, decision in enumerate(truth.errors.decisions)}
        routes = [
            Route(bill, 0 if node.children else index[node.decision])
            for node, bill in zip(policy.nodes, policy._pricing.bills, strict=True)
        ]
        return cls(policy.prices, routes, leaves, truth)

    @classmethod
    def of_one_decision(cls, decision: int, prices: PriceList, truth: Truth) -> Self:
        """Every row gets it, with no test."""
        return cls(prices, [Route(Bill(), decision)], np.zeros(len(truth.labels), dtype=np.int32), truth)

    def decisions(self) -> NDArray[np.intp]:
        return np.array([route.decision for route in self.routes])[self.route_of_row]

    def test_costs(self) -> NDArray[np.float64]:
        return np.array([route.bill.total for route in self.routes])[self.route_of_row]


def summarize(ledgers: Sequence[Ledger], source: str) -> Evaluation:
    """Pool the cases of one ledger, or of one for each fold."""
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
    weights = np.concatenate([ledger.truth.weights for ledger in ledgers])
    return Evaluation(
        source=source,
        cases=cases,
        cost=cost,
        test_cost=test_cost,
        error_cost=error_cost,
        interval=None if source == "training" else _interval(np.concatenate(row_costs), weights, cost),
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


def _interval(
    costs: NDArray[np.float64], weights: NDArray[np.float64], mean: float
) -> tuple[float, float] | None:
    n_cases = effective_cases(weights)
    if n_cases < 2:
        return None
    unit = float(np.abs(costs - mean).max()) or 1.0  # Squares of the costs themselves could overflow.
    variance = np.average(((costs - mean) / unit) ** 2, weights=weights / weights.max())
    margin = _STANDARD_ERRORS_IN_INTERVAL * unit * float(np.sqrt(variance / (n_cases - 1)))
    return mean - margin, mean + margin
