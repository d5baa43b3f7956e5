import numpy as np
import pandas as pd
import pytest

import csl
from csl import GreedyDiagnosticClassifier
from csl.exceptions import InputError

RULES = ["eg2", "cs-id3", "idx", "voi"]

# Each column is wrong on a share of each class. Its gain is 1 - H(share): 0.119, 0.531 and 1 bit.
Y = np.repeat([0, 1], 100)
X = pd.DataFrame(
    {name: Y ^ (np.arange(200) % 10 < wrong) for name, wrong in {"weak": 3, "fair": 1, "sure": 0}.items()}
)
PRICES = {"weak": 0.2, "fair": 2, "sure": 20}


@pytest.mark.parametrize(
    ("settings", "first"),
    [
        ({"rule": "idx"}, "weak"),  # 0.59, 0.27, 0.05
        ({"rule": "cs-id3"}, "fair"),  # 0.07, 0.14, 0.05
        ({"rule": "eg2"}, "fair"),  # 0.07, 0.15, 0.05
        ({"rule": "eg2", "w": 0}, "sure"),
        ({"rule": "voi"}, "sure"),  # 199.8, 398, 480
    ],
)
def test_each_rule_asks_first_what_its_formula_favours(settings, first):
    model = GreedyDiagnosticClassifier(PRICES, [[0, 1000], [1000, 0]], **settings).fit(X, Y)
    assert isinstance(model.policy_, csl.Policy)
    assert model.next_step({}).test == first


@pytest.mark.parametrize("rule", RULES)
def test_a_test_that_costs_more_than_it_saves_is_pruned(rule):
    for price, cost in [(4, 4), (6, 5)]:
        model = GreedyDiagnosticClassifier(price, [[0, 10], [10, 0]], rule=rule).fit(X[["sure"]], Y)
        assert model.score(X, Y) == -cost


@pytest.mark.filterwarnings("ignore:Being blank")
@pytest.mark.parametrize("rule", RULES)
def test_free_tests_text_and_blanks(rule):
    cases = pd.DataFrame({"level": [1, 5, None, 5, 1] * 20, "kind": list("aaabb") * 20})
    y = ["low", "high", "low", "other", "other"] * 20
    assert GreedyDiagnosticClassifier(rule=rule).fit(cases, y).predict(cases).tolist() == y


def test_an_unknown_rule_is_refused():
    with pytest.raises(InputError, match='rule is "id3"'):
        GreedyDiagnosticClassifier(rule="id3").fit(X, Y)
