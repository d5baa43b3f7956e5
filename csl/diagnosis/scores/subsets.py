"""Which sets of tests are worth a model: ever larger ones, in the order of information per price."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._estimator.threads import one_thread
from csl.costs import PriceList
from csl.diagnosis.scores.logistic import Additions, Floats, fit_logistic
from csl.diagnosis.scores.terms import Terms
from csl.policy.pricing import Bill
from csl.policy.scores.model import chances_from

_RIDGE = 2.0
_GROWTH = 1.4  # Of the number of tests, from one set to the next.


@one_thread()
def nested_sets(
    terms: Terms, matrix: NDArray[np.int32], targets: Floats, weights: Floats, prices: PriceList
) -> list[tuple[Any, ...]]:
    """Forward selection with an additive model. The last set has every test.

    A test gains most where the tests so far leave doubt, which is where a policy would buy it.
    """
    design, input_of = terms.bent(matrix)
    columns: dict[Any, list[int]] = {}
    for column, position in enumerate(input_of):
        columns.setdefault(terms.features[position].test, []).append(column)
    least_price = 1e-6 * (Bill.of(list(columns), prices).total or 1)

    bill, sets = Bill(), []
    while not set(bill.tests) >= set(columns):
        chosen = [column for test in bill.tests for column in columns.get(test, ())]
        intercept, slopes = fit_logistic(design[:, chosen], targets, weights, _RIDGE)
        additions = Additions(
            design, chances_from(intercept + design[:, chosen] @ slopes), targets, weights, _RIDGE
        )
        additions.add(chosen)
        size = min(max(math.floor(len(bill.tests) * _GROWTH), len(bill.tests) + 1), len(columns))
        while len(bill.tests) < size:
            offers = {test: bill.with_test(test, prices) for test in columns if test not in bill.tests}
            best = max(
                offers,
                key=lambda test: additions.gain(columns[test]) / (offers[test].since(bill) + least_price),
            )
            for test in offers[best].tests[len(bill.tests) :]:
                additions.add(columns.get(test, []))
            bill = offers[best]
        sets.append((bill.total, tuple(test for test in bill.tests if test in columns)))
    return list(dict(sets).values())  # Of sets at one price, the largest.
