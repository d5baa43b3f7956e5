"""The measures that the reproduction rests on, against brute force and calculations by hand."""

import itertools

import numpy as np
import pytest

import csl
from tests.datasets import naive_bayes
from tests.papers.pruning import mean_saving, run_trial, sign_test, tally
from tests.papers.true_model import least_true_cost, true_cost


def whole_distribution(tests, p):
    """Every combination of class and answers, with its probability."""
    table = np.array(list(itertools.product([0, 1], repeat=tests + 1)))
    X, y = table[:, 1:], table[:, 0]
    return X, y, np.where(X[:, 1:] == y[:, None], p, 1 - p).prod(axis=1) / 4


@pytest.mark.parametrize("seed", range(3))
def test_true_cost_is_the_mean_over_every_possible_case(seed):
    policy = csl.solve(csl.Problem.from_labels(*naive_bayes(5, 0.3, 0.2, rows=40, seed=seed))).policy
    X, y, chance = whole_distribution(5, 0.3)
    assert true_cost(policy, 0.3) == pytest.approx(
        chance @ (policy.test_cost(X) + 20 * (policy.predict(X) != y))
    )


@pytest.mark.parametrize("c", [0.1, 1.0, 9.0])
def test_least_true_cost_is_the_optimum_of_the_whole_distribution(c):
    X, y, chance = whole_distribution(5, 0.2)
    problem = csl.Problem.from_labels(X, y, [0.1, c, c, c, c], [[0, 20], [20, 0]], sample_weight=chance)
    assert least_true_cost(5, 0.2, c) == pytest.approx(
        csl.solve(problem, method="exhaustive").value, abs=1e-5
    )


def test_the_sign_test_leaves_ties_out():
    costs = np.array([[2.0] * 8, [1.0] * 5 + [2.0, 2.0, 3.0]])
    assert tally(costs) == (5, 2, 1)
    assert sign_test(costs) == pytest.approx(2 * (1 + 6) / 64)


def test_the_paired_interval():
    # The savings 1, 2 and 3 have a standard deviation of 1, and t(2) is 4.303 at 97.5%.
    margin = 4.303 / 3**0.5
    assert mean_saving(np.array([[5, 7, 9], [4, 5, 6]])) == pytest.approx(
        (2, 2 - margin, 2 + margin), abs=1e-3
    )


def test_a_trial_stops_only_the_hungrier_search():
    arguments = X, y, _, _ = naive_bayes(6, 0.3, 0.1, rows=100)
    trial = run_trial(
        csl.Problem.from_labels(*arguments),
        lambda policy: np.mean(policy.test_cost(X) + 20 * (policy.predict(X) != y)),
    )
    assert trial.memory[1] < trial.memory[0]
    assert trial.final_cost == pytest.approx(trial.training_cost)
    assert trial.equal_memory_cost[0] > trial.final_cost[0]
    assert trial.equal_memory_cost[1] == trial.final_cost[1]
