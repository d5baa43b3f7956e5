"""What the constraints limit, as a vector of figures for any chart on a search table."""

from dataclasses import dataclass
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

    def by_row(self, policy: Policy, rows: NDArray[np.intp], leaves: NDArray[np.int32]) -> Floats:
        """[figure, row] for rows that end in these leaves, without the count of leaves."""
        paid = np.array([bill.total for bill in policy._pricing.bills])[leaves]
        decided, spent = decided_at(policy, policy.decisions)[leaves], paid * self.shares[rows]
        money = [
            spent + self.losses[rows, decided],
            np.zeros(len(rows)),
            spent,
            paid * self.real_shares[rows],
        ]
        return np.vstack([money, self.members[:, rows] * self.is_miss[:, decided]])

    def of_chart(self, policy: Policy, leaves: NDArray[np.int32]) -> Floats:
        figures = self.by_row(policy, np.arange(len(leaves)), leaves).sum(axis=1)
        figures[LEAVES] = policy._n_leaves
        return figures

    def of_leaf(self, rows: NDArray[np.intp], paid: float) -> Floats:
        """[figure, decision] for one leaf that holds these rows."""
        spent, real_spent = (paid * each[rows].sum() for each in (self.shares, self.real_shares))
        money = np.broadcast_arrays(spent + self.losses[rows].sum(axis=0), 1.0, spent, real_spent)
        return np.vstack([money, self.members[:, rows].sum(axis=1)[:, None] * self.is_miss])

    def shadow_prices(self, multipliers: Floats) -> ShadowPrices:
        """The prices at which a chart costs the product of its figures with these multipliers."""
        return ShadowPrices(
            self.surcharges.T @ (multipliers[MISSES, None] * self.is_miss),
            float(multipliers[SPEND] + multipliers[REAL_SPEND]),
            float(multipliers[LEAVES]),
        )


def excess(figures: Floats, limits: Floats) -> Floats:
    """How far each figure is over its limit. The figures may have a column for each of several charts."""
    return np.maximum(figures.T - limits * (1 + 1e-10), 0).T
