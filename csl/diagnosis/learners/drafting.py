"""One search of a table, with any scores, at the user's prices or at the shadow prices of constraints."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from csl.costs.errors import Floats
from csl.costs.truth import Truth
from csl.diagnosis.learners.learner import search
from csl.diagnosis.learners.overfitting import default_penalty
from csl.diagnosis.learners.search_table import Draft, SearchTable
from csl.diagnosis.learners.with_models import Models, Penalties
from csl.diagnosis.learners.with_points import PointScores
from csl.diagnosis.progress import Listener
from csl.diagnosis.training.cases import TrainingCases
from csl.result import Result

# Constraints need many searches. A quick one strays this far from the greedy chart, on this share of work.
_QUICK_DISCREPANCIES = 3
_QUICK_WORK = 1 / 12


class ShadowPrices(NamedTuple):
    """What is added to the user's prices."""

    mistakes: float | Floats = 0.0  # [true, decision]
    tests: float = 0.0  # As a share of each price.
    question: float = 0.0

    def on(self, truth: Truth) -> Truth:
        """Dearer tests come to the same as cheaper mistakes, so the price list stays as it is."""
        return truth.scaled(1 / (1 + self.tests), self.mistakes / (1 + self.tests))


@dataclass(frozen=True, eq=False)
class Drafter:
    """``cases`` has the prices after the tests in ``always``. ``options`` are arguments of ``solve``."""

    cases: TrainingCases
    table: SearchTable
    scores: Models | PointScores | None
    #: By row of the table: the weight of the training cases that it stands for, or 0 if it is simulated.
    real_weights: Floats
    split_penalty: float | None
    min_support: float
    options: dict[str, Any]
    listener: Listener
    #: What the user gets of a draft, if Ctrl-C ends the search.
    present: Callable[[Draft], Result]

    @property
    def weights(self) -> Floats:
        """Those of the table's rows by which a draft is judged."""
        return self.scores.weights if isinstance(self.scores, Models) else self.table.sample.truth.weights

    def penalty(self, prices: ShadowPrices) -> float:
        """What a question must save, in the user's money."""
        if self.split_penalty is not None:
            return self.split_penalty
        return (1 + prices.tests) * default_penalty(self._table_at(prices), self.scores is not None)

    def draft(self, prices: ShadowPrices, thorough: bool = True) -> Draft:
        table, options = self._table_at(prices), self.options
        if not thorough:
            options = options | {
                "max_discrepancies": min(options["max_discrepancies"], _QUICK_DISCREPANCIES),
                "max_work": math.ceil(options["max_work"] * _QUICK_WORK),
            }

        def charged(usual: float) -> float:
            if self.split_penalty is None:
                return usual + prices.question / (1 + prices.tests)
            return (self.split_penalty + prices.question) / (1 + prices.tests)

        draft = self._searched(table, options, charged(default_penalty(table)))
        if isinstance(self.scores, PointScores):
            lower = charged(default_penalty(table, with_scores=True))
            again = partial(self._searched, options=options, penalty=lower, if_interrupted=draft)
            return self.scores.added_to(draft, again, lower, thorough)
        if isinstance(self.scores, Models):
            penalties = Penalties(*map(charged, self.scores.penalties(table)))
            depth = np.inf if options["max_depth"] is None else options["max_depth"]
            return self.scores.added_to(draft, self.cases, penalties, depth, thorough)
        return draft

    def _table_at(self, prices: ShadowPrices) -> SearchTable:
        return self.table.with_truth(prices.on(self.table.sample.truth))

    def _searched(
        self, table: SearchTable, options: dict[str, Any], penalty: float, if_interrupted: Draft | None = None
    ) -> Draft:
        def present(found: Result) -> Result:
            return self.present(if_interrupted or Draft.of(found, table, self.cases))

        problem = table.problem(self.cases.prices)
        return Draft.of(
            search(problem, options | {"split_penalty": penalty}, self.listener, present), table, self.cases
        )
