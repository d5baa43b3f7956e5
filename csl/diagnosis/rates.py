"""Sensitivity, specificity and predictive values, from a confusion table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl.policy.views.wording import case_count, tenths

#: Half the width of a 95% interval, in standard errors.
Z = NormalDist().inv_cdf(0.975)
#: Each kind of rate, and its name in words.
RATES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
}


@dataclass(frozen=True)
class Rate:
    """A share of some cases."""

    #: The share, by weight. It is NaN if there are no such cases.
    value: float
    #: Wilson's 95% interval, or None if there are no such cases.
    interval: tuple[float, float] | None
    #: The cases that count towards it. With unequal weights or unseen results, it may have a fraction.
    count: float
    #: All the cases that it is a share of. Under a prevalence, ``value`` need not be their ratio.
    total: float

    @property
    def _words(self) -> tuple[str, str, str]:
        """The value, the interval and the counts."""
        if self.interval is None:
            return "no cases", "", ""
        counts = f"{case_count(self.count)} of {case_count(self.total)}"
        return tenths(self.value), " to ".join(map(tenths, self.interval)), counts

    def __str__(self) -> str:
        return "{} (95% interval {}; {})".format(*self._words) if self.interval else self._words[0]


def rates_by_class(
    kind: str,
    classes: Sequence[Any],
    decisions: Sequence[Any],
    confusion: NDArray[np.float64],
    *cases: NDArray[np.float64],
) -> dict[Any, Rate]:
    """``cases`` has how many each class has, and is worth. A referral is neither positive nor negative."""
    everyone = confusion.sum(axis=1)
    units = [np.divide(everyone, each, out=np.ones(len(classes)), where=each > 0) for each in cases]
    as_a_class = confusion[:, [each in classes for each in decisions]].sum(axis=1)
    rates = {}
    for position, label in enumerate(classes):
        if label in decisions:
            has, positive = np.arange(len(classes)) == position, confusion[:, decisions.index(label)]
            negative = as_a_class - positive
            part, whole = {
                "sensitivity": (positive * has, everyone * has),
                "specificity": (negative * ~has, everyone * ~has),
                "ppv": (positive * has, positive),
                "npv": (negative * ~has, negative),
            }[kind]
            rates[label] = _rate(part, np.maximum(whole - part, 0), *units)
    return rates


def _rate(
    hits: NDArray[np.float64],
    others: NDArray[np.float64],
    weight_of_a_case: NDArray[np.float64],
    weight_of_an_effective_case: NDArray[np.float64],
) -> Rate:
    """From the weights of both kinds, by true class."""
    count, total = (float((each / weight_of_a_case).sum()) for each in (hits, hits + others))
    if not total:
        return Rate(math.nan, None, 0.0, 0.0)
    share = float(hits.sum() / (hits.sum() + others.sum()))
    # Where classes weigh differently: as many equal cases as would give the log odds the same variance.
    spreads = [
        each / each.sum() @ weight_of_an_effective_case / each.sum() for each in (hits, others) if each.any()
    ]
    n_cases = 1 / (sum(spreads) * (share * (1 - share) or 1))
    low, high = wilson_interval(share, float(n_cases))
    return Rate(share, (max(low, 0.0), min(high, 1.0)), round(count, 9), round(total, 9))


def wilson_interval(share: Any, n_cases: Any) -> tuple[Any, Any]:
    """Wilson's 95% interval of a share."""
    pull = Z**2 / n_cases
    middle = (share + pull / 2) / (1 + pull)
    margin = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return middle - margin, middle + margin
