"""A scarce decision goes where it saves most."""

from itertools import product

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import csl
from csl.exceptions import InputError

COSTS = {("bad", "good"): 100, ("good", "bad"): 30, ("bad", "review"): 2, ("good", "review"): 2}


def decide(expected, capacity):
    return csl.decide(np.ones((len(expected), 1)), np.array(expected)[:, None, :], capacity=capacity)


@pytest.mark.parametrize("seed", range(40))
def test_no_other_decisions_within_capacity_cost_less(seed):
    random = np.random.default_rng(seed)
    expected = random.integers(-3, 9, (6, 3)) * 10.0 ** random.integers(-9, 9)
    limited = random.permutation(3)[: 1 + seed % 3]
    capacity = {
        int(each): int(random.integers(2, 4) if len(limited) == 3 else random.integers(3)) for each in limited
    }

    def fits(choice):
        return all(list(choice).count(each) <= most for each, most in capacity.items())

    least = min(expected[range(6), choice].sum() for choice in product(range(3), repeat=6) if fits(choice))
    chosen = decide(expected, capacity)
    assert fits(chosen)
    assert expected[range(6), chosen].sum() == pytest.approx(least, abs=1e-9 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("limit", "count"), [(0.29, 29), (0.055, 5), (1, 1), (1.0, 100), (7.0, 7), (0, 0), (900, 100)]
)
def test_a_limit_is_a_share_or_a_count(limit, count):
    assert (
        decide([[1 + row, 0] for row in range(100)], {1: limit}).tolist() == [0] * (100 - count) + [1] * count
    )


def test_review_goes_to_the_most_doubtful_cases_and_needs_no_refit():
    X = np.linspace(-3, 3, 61)[:, None]
    model = csl.DirectDecisionClassifier(LogisticRegression(), COSTS).fit(
        X, np.where(X[:, 0] > 0, "bad", "good")
    )
    bad = model.predict_proba(X)[:, 0]
    most_doubtful = np.argsort(-np.minimum(100 * bad, 30 * (1 - bad)))[:6]
    decided = model.predict(X, capacity={"review": 0.1})
    assert set(np.flatnonzero(decided == "review")) == set(most_doubtful)
    assert (csl.decide(model.predict_proba(X), COSTS, capacity={"review": 6}) == decided).all()
    assert (model.predict(X) == "review").sum() > 6


@pytest.mark.parametrize(
    ("capacity", "message"),
    [
        ({"reveiw": 1}, 'names "reveiw", which is not a decision. Did you mean "review"'),
        ({"review": -1}, 'capacity of "review" is -1'),
        ({"review": 2.5}, "a share up to 1, or a whole number"),
        (0.05, "must be a mapping"),
        ({"review": 1, "bad": 1, "good": 0}, "room for 2 of 3 rows"),
    ],
)
def test_a_bad_capacity_is_named(capacity, message):
    with pytest.raises(InputError, match=message):
        csl.decide([[0.5, 0.5]] * 3, COSTS, capacity=capacity)
