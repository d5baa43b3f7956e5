"""``questions="points"``: one search over thresholds and scores, with new scores for where its chart is weak.

There are too many possible scores to offer them all. So each round makes some for the tests and the cases at
the nodes of the latest chart, as in column generation.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from heapq import nlargest
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csl.diagnosis.learners.search_table import Draft, SearchTable
from csl.diagnosis.scores.offers import Offer
from csl.diagnosis.scores.points import MOST_SCORES, PointsMaker
from csl.diagnosis.training.cases import TrainingCases
from csl.diagnosis.training.sample import Sample
from csl.policy.scores import score_of

_ROUNDS = 2
_SETS_IN_A_ROUND = 6
_SHARE_KEPT = 2 / 3  # Of the scores of a chart that has too many, for the next search.
# Points must save this share of the cost, over the root of the number of cases. Less is the teacher's error.
_LEAST_SAVING = 0.5

Search = Callable[[SearchTable], Draft]


@dataclass(frozen=True, eq=False)
class PointScores:
    """The scores to start from, which are on ever more tests, and the maker of others."""

    offers: list[Offer]
    maker: PointsMaker

    @classmethod
    def fit(cls, real: Sample, table: SearchTable, cases: TrainingCases) -> Self:
        maker = PointsMaker(real, table.sample, table.probabilities, cases.schema)
        return cls(maker.for_nested_sets(cases.prices), maker)

    def added_to(self, plain: Draft, search: Search, penalty: float, thorough: bool) -> Draft:
        """The best chart with points, or the plain one if that is nearly as cheap."""
        drafts, pool = [plain], self.offers
        for _ in range(_ROUNDS if thorough else 1):
            pool = _distinct([*pool, *self._made_for(drafts[-1])]) if thorough else pool
            drafts.append(_with_few_scores(plain.table, pool, search))
            pool = [offer for offer in pool if offer.score in drafts[-1].policy._scores]
        with_points = [draft for draft in drafts if draft.policy._scores]
        return min([plain, *with_points], key=lambda draft: _cautious_cost(draft, penalty))

    def _made_for(self, draft: Draft) -> list[Offer]:
        """Scores on the tests that are paid for where most is at stake, fitted to the cases there."""
        policy, rows_at = draft.policy, draft.rows_at()
        places: dict[frozenset[Any], int] = {}
        for index in np.argsort(-np.array(_stakes(draft, rows_at)), kind="stable").tolist():
            if children := policy.nodes[index].children:
                tests = frozenset(policy._pricing.bills[children[0]].tests)
                n_columns = sum(each.test in tests for each in draft.table.sample.features)
                if n_columns > 1 and len(rows_at[index]):
                    places.setdefault(tests, index)
        chosen = list(places.items())[:_SETS_IN_A_ROUND]
        return [offer for tests, index in chosen for offer in self.maker.offers(tests, rows_at[index])]


def _cautious_cost(draft: Draft, penalty: float) -> float:
    """An item can fit the noise of labels as a question can. It counts in full if they are half the table."""
    policy, cost, table = draft.policy, draft.result.value, draft.table
    n_questions = sum(len(node.children) > 1 for node in policy.nodes)
    n_items = sum(len(score.inputs) for score in policy._scores)
    margin = _LEAST_SAVING * abs(cost) / math.sqrt(table.sample.n_cases) if n_items else 0
    return cost + margin + penalty * (n_questions + min(2 * table.label_share, 1) * n_items)


def _with_few_scores(table: SearchTable, offers: list[Offer], search: Search) -> Draft:
    """Search, and while the chart has too many scores, again with those that have most at stake."""
    draft = search(table.with_scores(offers))
    if len(draft.policy._scores) <= MOST_SCORES:
        return draft
    stakes = dict.fromkeys(draft.policy._scores, 0.0)
    for node, stake in zip(draft.policy.nodes, _stakes(draft, draft.rows_at()), strict=True):
        if score := score_of(node.column):
            stakes[score] += stake
    kept = nlargest(max(int(len(stakes) * _SHARE_KEPT), MOST_SCORES), stakes, key=stakes.__getitem__)
    return _with_few_scores(table, [offer for offer in offers if offer.score in kept], search)


def _stakes(draft: Draft, rows_at: list[NDArray[np.intp]]) -> list[float]:
    """For each node, what the best decision for each row would save over the one best for all of them."""
    truth = draft.table.sample.truth
    losses = truth.losses(draft.table.probabilities) * truth.weights[:, None]
    regrets = losses - losses.min(axis=1, keepdims=True)
    return [float(regrets[rows].sum(axis=0).min()) for rows in rows_at]


def _distinct(offers: Iterable[Offer]) -> list[Offer]:
    return list({offer.score: offer for offer in offers}.values())
