"""``questions="models"``: stages of models replace each part of a plain chart that costs more."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from csl.diagnosis.learners.overfitting import default_penalty
from csl.diagnosis.learners.search_table import Draft, SearchTable
from csl.diagnosis.scores.logistic import Floats
from csl.diagnosis.scores.models import models_to_offer
from csl.diagnosis.scores.offers import Offer
from csl.diagnosis.scores.stages import Induction, Plan, Rows, Stage
from csl.diagnosis.teacher.simulation import weights_with_copies
from csl.diagnosis.training.cases import TrainingCases
from csl.diagnosis.training.sample import Sample
from csl.policy.pricing import Bill, exceeds

# A model's outputs are out of fold, so the real rows judge it fairly, and with this many they count for half.
_CASES_FOR_HALF = 1000
# Times the default penalty. The plain chart was chosen from very many, on the real rows that now judge it.
_FOR_THE_CHART_ON_REAL_ROWS = 16
_LEAST_SHARE = 0.02  # Of the cases, for models to be tried at a node.
_LEAST_SHARE_IF_QUICK = 0.3


class Penalties(NamedTuple):
    for_a_model: float
    for_the_chart: float


@dataclass(frozen=True, eq=False)
class Models:
    """Models on ever more tests, and the weights of the table's rows to judge them by."""

    offers: list[Offer]
    weights: Floats
    real_share: float

    @classmethod
    def fit(cls, real: Sample, table: SearchTable, cases: TrainingCases, random: np.random.Generator) -> Self:
        real_share = real.n_cases**2 / (real.n_cases**2 + _CASES_FOR_HALF**2)
        weights = weights_with_copies(real, len(table.probabilities) // len(real.values) - 1, real_share)
        sample = table.with_weights(weights).sample
        fits = models_to_offer(real, sample, table.probabilities, cases.prices, random)
        return cls([fit() for _, fit in fits], weights, real_share)

    def penalties(self, table: SearchTable) -> Penalties:
        times = max(_FOR_THE_CHART_ON_REAL_ROWS * self.real_share, 1)
        return Penalties(default_penalty(table, with_scores=True), times * default_penalty(table))

    def added_to(
        self, plain: Draft, cases: TrainingCases, penalties: Penalties, depth: float, thorough: bool
    ) -> Draft:
        table = plain.table.with_weights(self.weights)
        offers = [offer.under(table.sample.truth.errors.matrix) for offer in self.offers]
        least_share = _LEAST_SHARE if thorough else _LEAST_SHARE_IF_QUICK
        grafting = _Grafting(
            plain._replace(table=table), offers, penalties, least_share, cases.constraints.left_to_spend
        )
        policy = cases.policy(grafting.best_from(0, depth).plan.nodes())
        used = [offer for offer in offers if offer.score in policy._scores]
        return Draft(replace(plain.result, policy=policy), table.with_scores(used))


class _Way(NamedTuple):
    plan: Plan
    cost: float
    penalties: float


@dataclass(frozen=True, eq=False)
class _Grafting:
    """Works up from the leaves of the plain chart. Costs are totals, as in ``Induction``."""

    plain: Draft
    offers: list[Offer]
    penalties: Penalties
    least_share: float
    max_spend: float

    def best_from(self, index: int, depth: float) -> _Way:
        """The cheaper of keeping the node and going on in stages, with at most ``depth`` questions."""
        rows, bill = self._rows_at[index], self.plain.policy._pricing.bills[index]
        ways = [self._keeping(index, depth)]
        if depth >= 1 and len(rows):
            is_large = self._whole.shares[rows].sum() >= self.least_share
            ways.append(self._in_stages(rows, bill, self.offers if is_large else [], depth))
        return min(ways, key=lambda way: way.cost + way.penalties)

    def _keeping(self, index: int, depth: float) -> _Way:
        policy, rows = self.plain.policy, self._rows_at[index]
        while index in policy._required_for:
            (index,) = policy.nodes[index].children
        node = policy.nodes[index]
        if not node.children:
            spent = policy._pricing.bills[index].total * self._whole.shares[rows].sum()
            lost = self._whole.losses[policy.decisions.index(node.decision), rows].sum()
            return _Way(Plan(node), spent + lost, 0)
        below = [self.best_from(child, depth - 1) for child in node.children]
        plans, costs, penalties = zip(*below, strict=True)
        return _Way(Plan(node, plans), sum(costs), sum(penalties) + self.penalties.for_the_chart)

    def _in_stages(self, rows: Rows, bill: Bill, offers: list[Offer], depth: float) -> _Way:
        policy, whole = self.plain.policy, self._whole
        stages, later = [], bill
        for offer in offers:
            later = later.with_set(
                (policy.test_of[each.column] for each in offer.score.inputs), policy.prices
            )
            if exceeds(later.total, self.max_spend):
                break
            stages.append(Stage(offer.take(rows), later.total))
        induction = replace(whole, shares=whole.shares[rows], losses=whole.losses[:, rows])
        while (best := induction.best(stages, bill.total, np.arange(len(rows)))).plan.depth > depth:
            least = 1e-4 * float(np.abs(best.costs).sum()) + 1e-300
            induction = replace(induction, penalty=max(2 * induction.penalty, least))
        return _Way(best.plan, float(best.costs.sum()), whole.penalty * best.plan.n_questions)

    @cached_property
    def _rows_at(self) -> list[Rows]:
        return self.plain.rows_at()

    @cached_property
    def _whole(self) -> Induction:
        table = self.plain.table
        truth = table.sample.truth
        shares = truth.weights / truth.weights.sum()
        losses = np.ascontiguousarray(truth.losses(table.probabilities).T) * shares
        return Induction(shares, losses, truth.errors.decisions, self.penalties.for_a_model)
