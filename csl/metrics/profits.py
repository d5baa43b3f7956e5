"""What a campaign earned, and whether a difference is more than luck."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl._estimator.bins import bin_means
from csl._estimator.folds import draw_seed
from csl._input.arguments import proper_share, whole_number
from csl._input.targets import read_amounts, read_flags
from csl._input.weights import row_weights
from csl.costs.contacts import contact_costs

_N_POOLS = 1024


class Interval(NamedTuple):
    """An estimate, and the ends of its confidence interval."""

    estimate: float
    low: float
    high: float


def profit(amounts: Any, contacted: Any, contact_cost: Any, *, sample_weight: Any = None) -> float:
    """The amounts of those contacted, less the cost of contacting them.

    Parameters
    ----------
    amounts : array of shape (rows,)
        What each row gives if contacted: 0 or blank for no response, and negative for a refund.
    contacted : array of bool
    contact_cost : float or array of shape (rows,)
    sample_weight : array of shape (rows,), optional

    Examples
    --------
    >>> profit([10, 0, 25], [True, True, False], contact_cost=0.5)
    9.0
    """
    gains = contact_gains(amounts, contact_cost, sample_weight)
    return float(gains[read_flags(contacted, len(gains), "contacted")].sum())


def contact_gains(amounts: Any, contact_cost: Any, sample_weight: Any) -> NDArray[np.float64]:
    """What contacting each row adds to the profit."""
    amounts = read_amounts(amounts, what="amounts")
    return row_weights(sample_weight, len(amounts)) * (amounts - contact_costs(contact_cost, len(amounts)))


def significance_margin(amounts: Any) -> float:
    """The margin of Zadrozny and Elkan (2001): the root of the number of donors, times their mean gift.

    It is how far the takings would move on another sample of people. To compare two campaigns on the same
    people, :func:`profit_difference` is sharper.

    Examples
    --------
    >>> round(significance_margin([15.62] * 4872))
    1090
    """
    gifts = read_amounts(amounts, what="amounts")
    gifts = gifts[gifts > 0]
    return float(np.sqrt(len(gifts)) * gifts.mean()) if len(gifts) else 0.0


def profit_difference(
    amounts: Any,
    contacted: Any,
    other: Any,
    contact_cost: Any,
    *,
    confidence: float = 0.95,
    n_resamples: int = 2000,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> Interval:
    """The profit of ``contacted`` less that of ``other``, with a paired bootstrap interval.

    Rows are resampled with both their decisions and their weights. See :func:`profit` for the arguments.
    """
    gains = contact_gains(amounts, contact_cost, sample_weight)
    first, second = read_flags(contacted, len(gains), "contacted"), read_flags(other, len(gains), "other")
    return total_interval(gains * first - gains * second, confidence, n_resamples, random_state)


def total_interval(
    values: NDArray[np.float64], confidence: float, n_resamples: int = 2000, random_state: Any = 0
) -> Interval:
    """The sum of independent values, with its bootstrap interval."""
    confidence = proper_share(confidence, "confidence")
    random = np.random.default_rng(draw_seed(random_state))
    totals = _resampled_totals(values, whole_number(n_resamples, "n_resamples", least=1), random)
    low, high = np.quantile(totals, [(1 - confidence) / 2, (1 + confidence) / 2])
    return Interval(float(values.sum()), float(low), float(high))


def _resampled_totals(
    values: NDArray[np.float64], n_resamples: int, random: np.random.Generator
) -> NDArray[Any]:
    """Bootstrap sums, in a time that does not multiply the rows by the resamples.

    Nearly equal values are pooled, and a resample draws only how many rows come from each pool. The little
    spread within the pools is put back as normal noise.
    """
    steps = np.linspace(values.min(), values.max(), _N_POOLS)
    _, pools, sizes = np.unique(np.searchsorted(steps, values), return_inverse=True, return_counts=True)
    ones = np.ones(len(values))
    means = bin_means(pools, values, ones)
    variances = bin_means(pools, (values - means[pools]) ** 2, ones)
    counts = random.multinomial(len(values), sizes / len(values), size=n_resamples)
    return random.normal(counts @ means, np.sqrt(counts @ variances))
