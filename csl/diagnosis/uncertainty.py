"""How sure a mean over cases is, given the way in which they were sampled."""

import math
from typing import NamedTuple

import numpy as np

from csl.costs.errors import Floats
from csl.costs.truth import Truth
from csl.diagnosis.rates import Z


class Spread(NamedTuple):
    """A standard error, which is infinite for a single case, and the degrees of freedom behind it."""

    error: float
    freedom: float = math.inf

    def around(self, mean: float) -> tuple[float, float] | None:
        """The 95% interval."""
        if self.error == math.inf:
            return None
        return mean - self.quantile * self.error, mean + self.quantile * self.error

    @property
    def quantile(self) -> float:
        if self.freedom == math.inf:
            return Z
        from scipy.special import stdtrit  # Late, as a saved policy opens without SciPy.

        return float(stdtrit(self.freedom, 0.975))


def spread_of_mean(values: Floats, truth: Truth) -> Spread:
    """``values`` is [filling, row]. The spread among fillings adds to that among cases, by Rubin's rule.

    A prevalence fixes each class's share, so only the spread within classes counts. A group counts as one.
    """
    shares = truth.weights / truth.weights.max()
    shares /= shares.sum()
    unit = float(np.ptp(values)) or 1.0  # Squares of the values themselves could overflow.
    values, n_fillings = (values - values.min()) / unit, len(values)
    means = values @ shares
    if truth.class_factors is None:
        parts = shares * (values - means[:, None])
    else:
        totals = np.array([np.bincount(truth.labels, shares * each) for each in values])
        parts = shares * (values - (totals / (np.bincount(truth.labels, shares) + 1e-300))[:, truth.labels])
    if truth.groups is None:
        n_cases, freedom = truth.n_cases, math.inf
        squares = parts**2 / np.where(shares > 0, truth.cases_by_row, 1)
    else:
        n_cases = len(np.unique(truth.groups[shares > 0]))
        squares, freedom = np.array([np.bincount(truth.groups, each) for each in parts]) ** 2, n_cases - 1
    if n_cases < 2:
        return Spread(math.inf)
    within = float(squares.sum()) / n_fillings * n_cases / (n_cases - 1)
    between = (1 + 1 / n_fillings) * float(means.var(ddof=1)) if n_fillings > 1 else 0.0
    if between > 1e-9 * within:
        freedom = min(freedom, (n_fillings - 1) * (1 + within / between) ** 2)
    return Spread(unit * math.sqrt(within + between), freedom)


def effective_cases(hits: Floats, truth: Truth) -> Floats:
    """By class: how many independent cases would tell its share of ``hits``, [filling, row], as surely."""
    cases = truth.class_cases()
    for label in np.flatnonzero(cases) if truth.groups is not None or len(hits) > 1 else ():
        rows = np.flatnonzero(truth.labels == label)
        own = truth.take(rows)
        share, spread = (
            np.average(hits[:, rows].mean(axis=0), weights=own.weights),
            spread_of_mean(hits[:, rows], own),
        )
        if 0 < spread.error < math.inf:
            cases[label] = min(cases[label], share * (1 - share) * (Z / spread.quantile / spread.error) ** 2)
        elif own.groups is not None:
            cases[label] = min(cases[label], len(np.unique(own.groups)))
    return cases
