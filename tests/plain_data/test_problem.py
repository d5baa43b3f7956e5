from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

import csl
from csl.exceptions import CslWarning, InputError
from tests import datasets

X, Y, PRICES, ERRORS = datasets.naive_bayes(8, 0.3, 0.5)
OPTIMUM = 3.925  # From an independent solver.
CASES = pd.DataFrame({"age": [0, 1], "insulin": [1, 0]})
MISTAKES = {("ill", "well"): 9, ("well", "ill"): 3}


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [
        read_only,
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1].copy()[::-1],
        *[
            lambda X, dtype=dtype: X.astype(dtype)
            for dtype in (">i4", ">f8", bool, "f4", "f2", "i1", "u8", "U1")
        ],
        lambda X: X * 256 - 3,
        lambda X: X.tolist(),
        *[lambda X, dtype=dtype: pd.DataFrame(X).astype(dtype) for dtype in ("Int64", "boolean", "category")],
        lambda X: pd.DataFrame(X).astype("string"),
        lambda X: pl.DataFrame(X),
    ],
)
def test_any_kind_of_table_gives_the_same_optimum(convert):
    table = convert(X)
    result = csl.solve(csl.Problem.from_labels(table, read_only(Y), PRICES, ERRORS))
    assert result.value == OPTIMUM
    followed = result.policy.test_cost(table) + 20 * (result.policy.predict(table) != Y)
    assert followed.mean() == pytest.approx(OPTIMUM)


@pytest.mark.parametrize("scale", [1e-9, 1e12, 1e-200, 1e200, np.pi])
@pytest.mark.parametrize("weight", [1, 1e-12, 1e15, 1e-300, 1e300, 1 / 3])
def test_the_scale_of_costs_and_weights_does_not_matter(scale, weight):
    losses = np.array(ERRORS)[Y] * scale
    problem = csl.Problem(X, losses, np.multiply(PRICES, scale), sample_weight=np.full(len(X), weight))
    assert csl.solve(problem).value == pytest.approx(OPTIMUM * scale, rel=1e-12, abs=0)


def test_a_tiny_price_still_counts_beside_a_huge_mistake(engine):
    problem = csl.Problem.from_labels([[0, 0], [1, 1]], [0, 1], [2e-5, 1e-5], [[0, 1e12], [1e12, 0]])
    result = csl.solve(problem, engine=engine)
    assert (result.policy.nodes[0].column, result.value) == (1, pytest.approx(1e-5))


def test_a_tiny_weight_still_counts():
    problem = csl.Problem.from_labels([[0], [1]], [0, 1], 0, None, sample_weight=[1, 1e-13])
    assert csl.solve(problem).policy.predict([[0], [1]]).tolist() == [0, 1]


def test_rounded_costs_and_weights_stay_close_to_the_exact_optimum():
    random = np.random.default_rng(0)
    losses, weights = random.random((200, 3)), random.random(200)
    result = csl.solve(csl.Problem(X[:200, :3], losses, 0, sample_weight=weights))
    cells = X[:200, :3] @ [1, 2, 4]
    exact = sum((weights[cells == cell] @ losses[cells == cell]).min() for cell in range(8)) / weights.sum()
    assert result.value == pytest.approx(exact, rel=1e-12)


def test_decimal_costs_are_exact():
    problem = csl.Problem([[0], [1]], [[0, 0.1], [0.3, 0.1]], 0.05)
    assert Fraction(1, 20) % problem._fixed.cost_unit == 0
    assert len(csl.solve(problem).policy.nodes) == 1  # 0.05 + 0.1 / 2 ties with 0.1, which floats would miss.


def test_weights_are_repeated_rows(engine):
    weights = np.arange(60) % 4
    arguments = {"confidence": 0.7, "min_support": 3, "split_penalty": 0.01, "engine": engine}
    weighted = csl.Problem.from_labels(X[:60, :4], Y[:60], PRICES[:4], ERRORS, sample_weight=weights)
    rows = np.repeat(np.arange(60), weights)
    repeated = csl.Problem.from_labels(X[rows, :4], Y[rows], PRICES[:4], ERRORS)
    first, second = csl.solve(weighted, **arguments), csl.solve(repeated, **arguments)
    assert (first.value, first.expansions) == (pytest.approx(second.value), second.expansions)


def test_a_problem_keeps_its_own_copy():
    table, losses = np.array([[0], [1]], dtype=np.uint8), np.array([[0.0, 9], [9, 0]])
    problem = csl.Problem(table, losses, 1)
    table[:], losses[:] = 0, 5
    assert csl.solve(problem).value == 1


def test_a_decision_need_not_be_a_class_and_a_class_need_not_occur():
    errors = MISTAKES | {("ill", "refer"): 1, ("well", "refer"): 1}
    assert (
        csl.solve(csl.Problem.from_labels(CASES, ["ill", "well"], 5, errors)).policy.nodes[0].decision
        == "refer"
    )
    assert csl.solve(csl.Problem.from_labels(CASES, ["ill", "ill"], 5, MISTAKES)).value == 0


def test_a_column_without_a_price_is_left_out_with_a_warning():
    with pytest.warns(CslWarning, match='no price: "age"'):
        problem = csl.Problem.from_labels(CASES, ["ill", "well"], {"insulin": 1}, MISTAKES)
    assert csl.solve(problem).policy.nodes[0].column == "insulin"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test_costs": {"age": None, "insulin": 1}}, 'price of "age" is blank'),
        ({"test_costs": [1, -2]}, "price of 1 is -2. It cannot be negative"),
        ({"test_costs": [1, 2, 3]}, "3 prices, and X has 2 columns"),
        (
            {"test_costs": {"age": 1, "insuline": 1}},
            '"insuline", which is not a column of X. Did you mean "insulin"',
        ),
        ({"error_costs": [[0, np.nan], [1, 0]]}, r"error_costs\[0, 1\] is NaN"),
        (
            {"error_costs": MISTAKES | {("ill", "well"): np.inf}},
            'deciding "well" when the truth is "ill" is inf',
        ),
        ({"error_costs": [[0, 1, 1], [1, 0, 1]]}, r"shape \(2, 3\)"),
        ({"error_costs": {("ill", "well"): 9, ("well", "well"): 0}}, 'truth is "well" is missing'),
        ({"y": ["ill", "wel"]}, r'"wel" \(row 1 of y\) has no error costs'),
        ({"y": ["ill", None]}, r"y is blank \(NaN\) in row 1"),
        ({"y": ["ill"]}, "y has 1 values, and there are 2 rows"),
        ({"X": CASES[:0], "y": []}, "X is empty"),
        ({"X": [0, 1]}, "rows by columns"),
        ({"X": CASES.assign(age=["a", "b"]), "ordered": ["age"]}, '"age" must hold rank codes'),
        ({"ordered": ["agee"]}, 'ordered names "agee"'),
        ({"sample_weight": [1, -1]}, r"sample_weight\[1\] is -1"),
        ({"sample_weight": [0, 0]}, "Every sample_weight is zero"),
        ({"test_costs": 1e-9, "error_costs": [[0, 1e12], [1e12, 0]]}, "range from 1e-09 to 1e\\+12"),
        ({"test_costs": 1, "error_costs": [[0, 1e-30], [5, 0]]}, "range from 1e-30 to 6"),
        ({"sample_weight": [1e-20, 1e20]}, "weights from 1e-20 to 1e\\+20"),
        ({"X": np.zeros((2, 100_001), int)}, "100,001 columns, and the limit is 100,000"),
        ({"X": np.zeros((10**5, 1)), "y": np.arange(10**5), "error_costs": None}, "100,000 classes"),
    ],
)
def test_bad_input_is_named(changes, message):
    arguments = {"X": CASES, "y": ["ill", "well"], "test_costs": 1, "error_costs": MISTAKES} | changes
    with pytest.raises(InputError, match=message):
        csl.Problem.from_labels(**arguments)


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        ([1, 2], r"shape \(2,\)"),
        ([[1, 2]], r"shape \(1, 2\)"),
        ([[0, 1], [np.inf, 0]], r"losses\[1, 0\] is infinite"),
    ],
)
def test_a_bad_loss_table_is_named(losses, message):
    with pytest.raises(InputError, match=message):
        csl.Problem(CASES, losses, 1)
