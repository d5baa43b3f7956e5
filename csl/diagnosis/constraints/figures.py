"""What the constraints limit, as a vector of figures for any chart on a search table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csl.costs.errors import Floats
from csl.diagnosis.learners.drafting import Drafter, ShadowPrices
from csl.policy import Policy
from csl.policy.counting import decided_at

# The places in the vector. Spending is counted twice: on the whole table, and on its real rows alone.
COST, LEAVES, SPEND, REAL_SPEND = range(4)
#: The share that is missed, of each class that has a least recall.
MISSES = slice(4, None)

# So many cases of a class are taken to look like any case. Else a table of labels could show no miss to cure.
_STRAY_CASES = 0.25


@dataclass(frozen=True, eq=False)
class Yardstick:
    """Each row's part in the figures."""

    shares: Floats
    real_shares: Floats
    losses: Floats  # [row, decision], times the shares.
    members: Floats  # [limited class, row]: the row's share of that class.
    is_miss: NDArray[np.bool_]  # [limited class, decision]
    surcharges: Floats  # [limited class, true]: what a miss adds to the figure, per share of all the rows.

    @classmethod
    def of(cls, drafter: Drafter) -> Self:
        table, errors = drafter.table, drafter.cases.errors
        labels = list(drafter.cases.constraints.min_recall)
        limited = [errors.classes.index(label) for label in labels]
        shares = drafter.weights / drafter.weights.sum()
        stray = _STRAY_CASES / np.maximum(drafter.cases.truth.class_cases()[limited], 1)[:, None]
        prevalence = np.maximum(shares @ table.probabilities, 1e-12)
        surcharges = (1 - stray) * np.eye(len(prevalence))[limited] / prevalence + stray
        return cls(
            shares,
            drafter.real_weights / drafter.real_weights.sum(),
            table.sample.truth.losses(table.probabilities) * shares[:, None],
            surcharges @ table.probabilities.T * shares,
            np.array([[each != label for each in errors.decisions] for label in labels], dtype=bool).reshape(
                len(labels), len(errors.decisions)
            ),
            surcharges,
        )

    def by_row(self, rows: NDArray[np.intp], paid: Floats, decided: NDArray[np.intp]) -> Floats:
        """[figure, row] for rows that pay and are told this, without the count of leaves."""
        figures = np.zeros((MISSES.start + len(self.members), len(rows)))
        figures[SPEND], figures[REAL_SPEND] = paid * self.shares[rows], paid * self.real_shares[rows]
        figures[COST] = figures[SPEND] + self.losses.take(rows * self.losses.shape[1] + decided)
        figures[MISSES] = self.members.take(rows, axis=1) * self.is_miss.take(decided, axis=1)
        return figures

    def of_chart(self, policy: Policy, leaves: NDArray[np.int32]) -> Floats:
        paid, decided = outcomes_at(policy)
        figures = self.by_row(np.arange(len(leaves)), paid[leaves], decided[leaves]).sum(axis=1)
        figures[LEAVES] = policy._n_leaves
        return figures

    def totals(self, rows: NDArray[np.intp]) -> Floats:
        """All that ``of_leaf`` needs to know of some rows. The totals of two sets of rows add up."""
        return self._parts.take(rows, axis=1).sum(axis=1)

    def of_leaf(self, totals: Floats, paid: float) -> Floats:
        """[figure, decision] for one leaf that holds the rows with these totals."""
        n_limited, n_decisions = self.is_miss.shape
        figures = np.ones((MISSES.start + n_limited, n_decisions))
        figures[SPEND], figures[REAL_SPEND] = paid * totals[:2]
        figures[COST] = figures[SPEND] + totals[2 + n_limited :]
        figures[MISSES] = totals[2 : 2 + n_limited, None] * self.is_miss
        return figures

    @cached_property
    def _parts(self) -> Floats:
        return np.vstack([self.shares, self.real_shares, self.members, self.losses.T])

    def shadow_prices(self, multipliers: Floats) -> ShadowPrices:
        """The prices at which a chart costs the product of its figures with these multipliers."""
        return ShadowPrices(
            self.surcharges.T @ (multipliers[MISSES, None] * self.is_miss),
            float(multipliers[SPEND] + multipliers[REAL_SPEND]),
            float(multipliers[LEAVES]),
        )


def outcomes_at(policy: Policy) -> tuple[Floats, NDArray[np.intp]]:
    """What a row has paid, and is told, if it ends at each node."""
    return policy._pricing.totals(), decided_at(policy, policy.decisions)


def excess(figures: Floats, limits: Floats) -> Floats:
    """How far each figure is over its limit. The figures may have a column for each of several charts."""
    return np.maximum(figures.T - limits * (1 + 1e-10), 0).T
