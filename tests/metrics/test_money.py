import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

import csl
from csl import metrics
from csl.exceptions import InputError

Y, DECIDED = ["ill", "ill", "well", "well"], ["ill", "well", "ill", "well"]
COSTS = {("ill", "well"): 10, ("well", "ill"): 3}


def test_total_cost_by_hand():
    assert metrics.total_cost(Y, DECIDED) == 2
    assert metrics.total_cost(Y, DECIDED, COSTS) == metrics.total_cost(Y, DECIDED, [[0, 10], [3, 0]]) == 13
    assert metrics.total_cost(Y, DECIDED, COSTS, sample_weight=[1, 2, 0, 1]) == 20
    assert metrics.total_cost(Y, DECIDED, np.arange(16).reshape(4, 2, 2)) == 0 + 5 + 10 + 15
    assert metrics.total_cost(Y, DECIDED, COSTS | {("ill", "well"): [1, 2, 3, 4]}) == 5
    with pytest.raises(InputError, match=r'decision "refer" \(row 0\)'):
        metrics.total_cost(Y, ["refer"] * 4, COSTS)


def test_savings_are_over_the_best_constant_decision():
    assert metrics.savings(Y, Y, COSTS) == 6
    assert metrics.savings(Y, DECIDED, COSTS, relative=True) == pytest.approx(-7 / 6)
    assert metrics.savings(Y, Y, COSTS | {("ill", "refer"): 1, ("well", "refer"): 1}) == 4
    with pytest.raises(InputError, match="costs 0"):
        metrics.savings(Y[:2], Y[:2], COSTS, relative=True)


def test_scorers_take_any_classifier_and_a_fold_that_lacks_a_class():
    X = np.arange(4)[:, None]
    always_well = DummyClassifier(strategy="constant", constant="well").fit(X, Y)
    assert metrics.cost_scorer(COSTS)(always_well, X, Y) == -20
    assert metrics.savings_scorer(COSTS)(always_well, X, Y) == 6 - 20
    assert metrics.cost_scorer(lambda X: COSTS | {("ill", "well"): X[:, 0]})(always_well, X, Y) == -1
    assert metrics.cost_scorer([[0, 10], [3, 1]])(always_well, X[2:], Y[2:]) == -2


def test_a_scorers_matrix_is_in_sorted_order_whatever_the_models_is():
    X = np.zeros((4, 1))
    always_ill = csl.DirectDecisionClassifier(
        DummyClassifier(), [[0, 3], [10, 0]], classes=["well", "ill"]
    ).fit(X, Y)
    assert metrics.cost_scorer([[0, 10], [3, 0]])(always_ill, X, Y) == -6


def test_profit_by_hand():
    assert metrics.profit([10, None, 0, 7], [1, 1, 0, 0], [1, 2, 3, 4], sample_weight=[2, 1, 1, 1]) == 16
    with pytest.raises(InputError, match=r"contacted\[1\] is 0.3"):
        metrics.profit([10, 0], [1, 0.3], 1)


def test_the_slides_margin_is_1090():
    assert round(metrics.significance_margin([15.62] * 4872 + [0] * 91_495)) == 1090
    assert metrics.significance_margin([0, 0]) == 0


def test_the_interval_is_that_of_a_plain_paired_bootstrap():
    random = np.random.default_rng(0)
    amounts = (random.random(1500) < 0.1) * random.lognormal(2, 1, 1500)
    first, second = random.random((2, 1500)) < 0.6
    differences = (amounts - 1) * (1 * first - second)
    totals = [random.choice(differences, 1500).sum() for _ in range(4000)]
    interval = metrics.profit_difference(amounts, first, second, 1, confidence=0.8, n_resamples=4000)
    assert interval.estimate == pytest.approx(differences.sum())
    assert interval[1:] == pytest.approx(np.quantile(totals, [0.1, 0.9]), abs=0.12 * np.std(totals))
    assert metrics.profit_difference(amounts, first, first, 1) == (0, 0, 0)


def test_the_profit_curve_takes_equal_scores_together():
    curve = metrics.profit_curve([0, 10, 0, 4], [1, 5, 5, 3], [1, 1, 2, 1])
    assert np.array(curve).tolist() == [[0, 2, 3, 4], [0, 3, 4, 5], [0, 7, 10, 9], [np.inf, 5, 3, 1]]


def test_reliability_by_hand():
    result = metrics.reliability([0, 1, 0, 0], [0.6, 0.8, 0.1, 0.3], n_bins=2)
    np.testing.assert_allclose(result, [[0.2, 0.7], [0, 0.5], [2, 2]])
