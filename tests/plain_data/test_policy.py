import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import csl
from csl._engine import compiled
from csl.exceptions import InputError
from tests.crosscheck.problems import problem_of, specs

CASES = pd.DataFrame({"pain": ["none", "none", "none", "sharp", "sharp", None], "ecg": [0, 0, 1, 0, 1, 0]})
PRICES = csl.PriceList(
    {"pain": 1, "ecg": 10}, panels={"pain": "visit", "ecg": "visit"}, discounted={"ecg": 4}
)


@pytest.fixture(scope="module")
def policy():
    """Ask about pain. With none, decide well. With sharp pain, go by the ECG. With a blank, decide ill."""
    y = ["well", "well", "well", "well", "ill", "ill"]
    return csl.solve(csl.Problem.from_labels(CASES, y, PRICES, [[0, 90], [90, 0]])).policy


def test_every_node_keeps_its_support_and_its_expected_cost(policy):
    assert [(node.support, node.expected_cost) for node in policy.nodes] == [
        (6, pytest.approx(1 + 4 * 2 / 6)), (3, 0), (2, 4), (1, 0), (1, 0), (1, 0),
    ]  # fmt: skip


def test_rows_pay_what_the_price_list_charges_for_their_path(policy):
    assert policy.test_cost(CASES[["ecg", "pain"]]).tolist() == [1, 1, 1, 5, 5, 1]


def test_an_unseen_answer_takes_the_heaviest_branch_and_a_blank_its_own(policy):
    assert policy.predict(pd.DataFrame({"pain": ["dull", np.nan], "ecg": [1, 0]})).tolist() == ["well", "ill"]


def test_a_missing_key_is_a_test_not_taken(policy):
    assert (policy.next_step({}).test, policy.next_step({"pain": None}).decision) == ("pain", "ill")
    step = policy.next_step({"pain": "sharp"})
    assert (step.test, step.decision, step.price, step.tests, step.test_cost) == (
        "ecg",
        None,
        4,
        ("pain",),
        1,
    )
    with pytest.raises(InputError, match='Did you mean "pain"'):
        policy.next_step({"pains": "sharp"})


def test_diagnose_measures_only_what_it_needs(policy):
    results = {"pain": "none", "ecg": 1}
    assert policy.diagnose(results.pop).decision == "well" and results == {"ecg": 1}


def test_a_missing_column_is_named(policy):
    with pytest.raises(InputError, match='no column "ecg"'):
        policy.predict(CASES[["pain"]])


def test_a_policy_pickles(policy):
    policy.predict(CASES)
    assert pickle.loads(pickle.dumps(policy)) == policy


@settings(max_examples=150)
@given(specs(most_rows=40))
def test_the_three_walks_reach_the_same_leaves(spec):
    policy = csl.solve(problem_of(spec)).policy
    X = np.random.default_rng(0).choice([0, 1, 2, 3, 5, 0.5, -1, 9, np.nan], (50, len(spec.test_of)))
    one_by_one = [policy.next_step(dict(enumerate(row))).node for row in X]
    assert policy.apply(X).tolist() == one_by_one
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compiled, "available", lambda: False)
        assert policy.apply(X).tolist() == one_by_one


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"discounted": {"a": 5}, "panels": {"a": 1}}, "above its full price"),
        ({"discounted": {"a": 1}}, "in no panel"),
        ({"panels": {"b": 1}}, 'names "b", which has no price'),
    ],
)
def test_a_price_list_refuses_what_cannot_be_meant(arguments, message):
    with pytest.raises(InputError, match=message):
        csl.PriceList({"a": 2}, **arguments)
