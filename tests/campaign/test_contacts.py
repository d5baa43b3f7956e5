from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from csl.campaign import select_contacts
from csl.campaign.contacts import choose_offers


def best_profit(profits, costs, budget):
    choices = np.array(list(product([0, 1], repeat=len(profits))))
    return (choices @ profits)[choices @ costs <= budget].max()


@given(
    st.lists(st.tuples(st.integers(-5, 20), st.integers(0, 9)), min_size=1, max_size=8), st.integers(0, 30)
)
def test_a_budget_is_kept_and_is_within_one_contact_of_the_best(rows, budget):
    profits, costs = np.array(rows).T
    chosen = select_contacts(profits, costs, budget)
    assert costs[chosen].sum() <= budget
    assert (profits[chosen] > 0).all()
    assert profits[chosen].sum() >= best_profit(profits, costs, budget) - max(profits.max(), 0)
    assert not (~chosen & (profits > 0) & (costs <= budget - costs[chosen].sum())).any()


@given(st.lists(st.integers(-5, 20), min_size=1, max_size=8), st.integers(0, 20))
def test_with_equal_costs_the_choice_is_the_best(profits, budget):
    profits = np.array(profits)
    assert profits[select_contacts(profits, 3, budget)].sum() == best_profit(
        profits, np.full(len(profits), 3), budget
    )


def test_a_dear_contact_is_not_crowded_out_by_a_cheap_one():
    assert select_contacts([2, 10, 1], [1, 10, 0], 10).tolist() == [False, True, True]


def test_rounding_does_not_lose_the_last_contact():
    assert select_contacts(np.ones(200_000), 0.68, 68_000).sum() == 100_000


@given(
    st.lists(
        st.lists(st.tuples(st.integers(-5, 20), st.integers(0, 9)), min_size=3, max_size=3),
        min_size=1,
        max_size=4,
    ),
    st.integers(0, 25),
)
def test_offers_keep_the_budget_and_are_within_one_contact_of_the_best(rows, budget):
    gains, costs = np.array([[(0, 0), *row] for row in rows], dtype=float).T
    every, people = np.array(list(product(range(4), repeat=len(rows)))), np.arange(len(rows))
    best = gains[every, people].sum(axis=1)[costs[every, people].sum(axis=1) <= budget].max()
    chosen = choose_offers(gains[1:], costs[1:], budget)
    left = budget - costs[chosen, people].sum()
    assert left >= 0
    assert gains[chosen, people].sum() >= best - gains.max()
    assert not ((gains > gains[chosen, people]) & (costs - costs[chosen, people] <= left)).any()
    assert choose_offers(gains[1:], costs[1:], None).tolist() == gains.argmax(axis=0).tolist()


def test_a_budget_spreads_cheap_offers_before_it_buys_dear_ones():
    gains, costs = np.array([[4.0, 3], [6, 4]]), np.array([[1.0, 1], [3, 3]])
    assert [choose_offers(gains, costs, budget).tolist() for budget in (1, 3, 4, 6)] == [
        [1, 0],
        [1, 1],
        [2, 1],
        [2, 2],
    ]
