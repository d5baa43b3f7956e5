import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import csl
from csl.exceptions import CslWarning, InputError
from csl.selection_bias.probit import inverse_mills_ratio

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def mroz(data_dir):
    women = pd.read_csv(data_dir / "mroz" / "mroz.csv")
    return women.assign(
        exper2=women["exper"] ** 2,
        age2=women["age"] ** 2,
        kids=women["kids5"] + women["kids618"] > 0,
        wage=women["wage"].where(women["lfp"] == 1),
    )


def assert_as_printed(values, printed):
    """Each value rounds to the published figure."""
    for value, figure in zip(values, printed.split(), strict=True):
        digits = len(figure.partition("e")[0].partition(".")[2])
        assert f"{value:.{digits}{'e' if 'e' in figure else 'f'}}" == figure


def test_wooldridges_mroz_estimates(mroz):
    selection = ["nwifeinc", "educ", "exper", "exper2", "age", "kids5", "kids618"]
    model = csl.HeckmanRegressor(selection, ["educ", "exper", "exper2"]).fit(mroz, np.log(mroz["wage"]))
    assert_as_printed(
        [model.selection_intercept_, *model.selection_coef_],
        "0.270077 -0.012024 0.130905 0.123348 -0.001887 -0.052853 -0.868329 0.036005",
    )
    assert_as_printed(
        [model.intercept_, *model.coef_, model.mills_coef_], "-0.578103 0.109066 0.043887 -0.000859 0.032262"
    )
    assert_as_printed(model.standard_errors_, "0.305006 0.015523 0.016261 0.000439 0.1336")
    assert_as_printed([model.sigma_, model.rho_], "0.663629 0.048614")


def test_greenes_mroz_estimates(mroz):
    model = csl.HeckmanRegressor(
        ["age", "age2", "faminc", "kids", "educ"], ["exper", "exper2", "educ", "city"]
    )
    model.fit(mroz, mroz["wage"])
    assert_as_printed(
        [model.selection_intercept_, *model.selection_coef_], "-4.16 0.185 -0.00243 4.58e-06 -0.449 0.0982"
    )
    assert_as_printed(
        [model.intercept_, *model.coef_, model.mills_coef_],
        "-0.971200 0.021061 0.000137 0.417017 0.443838 -1.097619",
    )
    assert_as_printed(model.standard_errors_, "2.059351 0.062465 0.001878 0.100250 0.315898 1.266")
    assert_as_printed([model.sigma_, model.rho_], "3.200 -0.343")


def self_selected(n):
    """The outcome is 1 + 2 x, with an error of 2 whose correlation with the selection's is 0.6."""
    random = np.random.default_rng(0)
    X, (u, v) = random.normal(size=(n, 2)), random.normal(size=(2, n))
    return X, np.where(X.sum(axis=1) + u > 0, 1 + 2 * X[:, 0] + 2 * (0.6 * u + 0.8 * v), np.nan)


def test_both_predictions_are_unbiased_in_memory_linear_in_the_rows():
    X, y = self_selected(100_000)
    tracemalloc.start()
    model = csl.HeckmanRegressor(outcome_features=[0]).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes
    assert (model.sigma_, model.rho_) == pytest.approx((2, 0.6), abs=0.03)
    assert model.predict(X, given_selection=False) == pytest.approx(1 + 2 * X[:, 0], abs=0.1)
    assert np.nanmean((y - model.predict(X))[X[:, 1] < -1]) == pytest.approx(0, abs=0.1)
    assert model.selection_probability([[0, 0], [1, 0]]) == pytest.approx([0.5, 0.8413], abs=0.01)


def test_a_weight_counts_as_repeated_rows():
    X, y = self_selected(300)
    weights = np.arange(300) % 3
    weighted = csl.HeckmanRegressor(outcome_features=[0]).fit(X, y, weights)
    repeated = csl.HeckmanRegressor(outcome_features=[0]).fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X))
    np.testing.assert_allclose(weighted.covariance_, repeated.covariance_)


def test_the_inverse_mills_ratio_holds_far_in_the_tails():
    assert inverse_mills_ratio(np.array([-1e8, -50, 0, 50])) == pytest.approx([1e8, 50.01998, 0.7978846, 0])


def test_perfect_separation_is_refused_and_partial_separation_warns():
    X, y = self_selected(300)
    with pytest.raises(InputError, match=r"separate the rows .* perfectly"):
        csl.HeckmanRegressor().fit(np.column_stack([X, np.isnan(y)]), y)
    always_selected = ~np.isnan(y) & (np.arange(300) < 40)
    with pytest.warns(CslWarning, match="separate some rows perfectly"):
        model = csl.HeckmanRegressor(outcome_features=[0]).fit(np.column_stack([X, always_selected]), y)
    assert model.coef_ == pytest.approx([2], abs=0.5)


def test_with_no_selection_it_is_least_squares():
    with pytest.warns(CslWarning, match="Every row has an outcome"):
        model = csl.HeckmanRegressor().fit([[0], [1], [2]], [1, 3, 5])
    assert [model.intercept_, *model.coef_, model.mills_coef_] == pytest.approx([1, 2, 0])
    with pytest.raises(InputError, match="no outcome was seen"):
        model.fit([[0], [1]], [None, None])


def test_the_cap_leaves_out_outliers():
    X, y = np.arange(200.0)[:, None], np.r_[3 + np.arange(197.0), np.nan, np.nan, 1e6]
    for cap in (500, "auto"):
        assert csl.CappedLinearRegressor(cap).fit(X, y).predict([[10]]) == pytest.approx([13])
    assert csl.CappedLinearRegressor(None).fit(X, y).coef_[0] > 100
    with pytest.raises(InputError, match="above the cap"):
        csl.CappedLinearRegressor(1).fit(X, y)


def test_zeros_that_probably_mean_no_response_warn():
    with pytest.warns(CslWarning, match="make it NaN"):
        csl.CappedLinearRegressor().fit([[1], [2], [3]], [0, 0, 10])


def test_text_and_blanks_become_named_terms():
    X = pd.DataFrame(
        {"gift": [1, 2, 3, None, 2], "by": ["post", "post", "post", "post", "web"], "unused": np.inf}
    )
    model = csl.CappedLinearRegressor(features=["gift", "by"]).fit(X, [2, 4, 6, 9, 1])
    assert dict(zip(model.terms_, model.coef_, strict=True)) == pytest.approx(
        {"gift": 2, "gift is blank": 5, "by is web": -3}
    )


def test_the_probability_is_one_more_attribute():
    X, y = self_selected(500)
    seen = ~np.isnan(y)
    attributes = np.column_stack([X[:, 0], LogisticRegression().fit(X, seen).predict_proba(X)[:, 1]])
    expected = LinearRegression().fit(attributes[seen], y[seen]).predict(attributes)
    model = csl.ProbabilityAttributeRegressor(LogisticRegression(), LinearRegression(), features=[0]).fit(
        X, y
    )
    np.testing.assert_allclose(model.predict(X), expected)
