"""What became of each of some cases under a policy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csl._input.arguments import BLANK_KINDS, one_of
from csl._input.columns import blanks
from csl._input.frames import Columns, Frame
from csl._input.inference import learn_column
from csl._input.messages import listing
from csl.costs import PriceList
from csl.costs.truth import Truth
from csl.diagnosis.subgroups import read_subgroups
from csl.exceptions import InputError
from csl.policy import Policy
from csl.policy.counting import decided_at, truth_for
from csl.policy.pricing import Bill


class Route(NamedTuple):
    """One way through a policy: the tests that it pays for, and the index of the decision."""

    bill: Bill
    decision: int


class Ledger(NamedTuple):
    """Which route each case took. Where results were filled in, that differs from filling to filling."""

    prices: PriceList
    routes: Sequence[Route]
    route_of_row: NDArray[Any]  # [filling, row]
    truth: Truth

    @classmethod
    def of_policy(cls, policy: Policy, leaves: Any, truth: Truth) -> Self:
        """The routes are the policy's nodes. ``leaves`` has those of the rows, for one filling or several."""
        decided = decided_at(policy, truth.errors.decisions).tolist()
        routes = list(map(Route, policy._pricing.bills, decided))
        return cls(policy.prices, routes, np.atleast_2d(leaves), truth)

    @classmethod
    def of_cases(
        cls,
        policy: Policy,
        X: Any,
        y: Any,
        error_costs: Any,
        *,
        by: Any = None,
        blank: str = "no-result",
        **by_row: Any,
    ) -> Self:
        """From the arguments of ``evaluate``."""
        leaves = policy._leaves_to_count(X)
        truth = truth_for(policy, error_costs, y, len(leaves), **by_row)
        truth = replace(truth, subgroups=read_subgroups(by, len(leaves)))
        if one_of(blank, BLANK_KINDS, "blank") == "not-taken" and policy._answers:
            return cls.of_policy(policy, list(map(policy.apply, _fillings(policy, Columns(X), truth))), truth)
        return cls.of_policy(policy, leaves, truth)

    @classmethod
    def of_one_decision(cls, decision: int, prices: PriceList, truth: Truth, n_fillings: int = 1) -> Self:
        """Every row gets it, with no test."""
        return cls(
            prices, [Route(Bill(), decision)], np.zeros((n_fillings, len(truth.labels)), np.int32), truth
        )

    def take(self, rows: NDArray[np.intp]) -> Self:
        return self._replace(route_of_row=self.route_of_row[:, rows], truth=self.truth.take(rows))

    def decisions(self) -> NDArray[np.intp]:
        return np.array([route.decision for route in self.routes])[self.route_of_row]

    def test_costs(self) -> NDArray[np.float64]:
        return np.array([route.bill.total for route in self.routes])[self.route_of_row]

    def losses(self) -> NDArray[np.float64]:
        return self.truth.loss_of(self.decisions())

    def costs(self) -> NDArray[np.float64]:
        return self.losses() + self.test_costs()

    def hits(self) -> NDArray[np.float64]:
        """1 where a case is decided as its own class."""
        classes, decisions = self.truth.errors.classes, self.truth.errors.decisions
        own = np.array([decisions.index(each) if each in decisions else -1 for each in classes])
        return (self.decisions() == own[self.truth.labels]).astype(np.float64)


def pooled_truth(ledgers: Sequence[Ledger]) -> Truth:
    """That of all the rows, without any costs by row or subgroups."""
    truths = [each.truth for each in ledgers]
    first = replace(truths[0], errors=replace(truths[0].errors, by_row=None), subgroups=None)
    if len(truths) == 1:
        return first
    by_row = [name for name in ("labels", "weights", "counts", "groups") if getattr(first, name) is not None]
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(each, name) for each in truths]) for name in by_row
    }
    return replace(first, **joined)


def _fillings(policy: Policy, table: Columns, truth: Truth) -> Sequence[Frame]:
    """Every priced column that the table has helps to fill the others."""
    # Late, as these load scikit-learn, which a saved policy can do without.
    from csl.diagnosis.training.cases import TrainingCases
    from csl.diagnosis.training.filling import filled

    names = {each: each for each in policy.test_of if each in table}
    names = names or {
        each: name for each, name in zip(policy.columns, table.names, strict=True) if each in policy.test_of
    }
    schema = {
        each: policy._schema[each] if each in policy._answers else learn_column(table.source(name))
        for each, name in names.items()
    }
    frame = Frame({each: schema[each].read(table.source(name)) for each, name in names.items()}, table.n_rows)
    rows = np.flatnonzero(truth.weights)
    if never := [each for each in policy._answers if blanks(frame[each][rows]).all()]:
        raise InputError(
            f"No case has a result for {listing(never)}, so what the policy would do is unknown."
        )
    test_of = {each: policy.test_of[each] for each in names}
    cases = TrainingCases(frame, truth, policy.columns, test_of, policy.prices, schema, {})
    return filled(cases.with_blanks_unseen(), seed=0, to_judge=True).frames
