"""Heckman's model as economists use it: maximum likelihood, tests, clusters and factors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.stats import norm

import csl
from csl.exceptions import CslWarning, InputError
from csl.reference.heckman import log_likelihood

pytestmark = pytest.mark.filterwarnings("error")
each_method = pytest.mark.parametrize("method", ["two-step", "ml"])


def panel(n_people=150, years=1, rho=0.6, seed=0):
    """Simulated. A person keeps their z, most of their x, and most of their errors from year to year."""
    random = np.random.default_rng(seed)
    person = np.arange(n_people).repeat(years)
    x, z, u, v = 0.9 * random.normal(size=(4, n_people))[:, person] + 0.44 * random.normal(
        size=(4, len(person))
    )
    y = 1 + 2 * x + 1.5 * (rho * u + np.sqrt(1 - rho**2) * v)
    return pd.DataFrame({"x": x, "z": z}), np.where(0.3 + 0.5 * x + z + u > 0, y, np.nan), person


def heckman(method):
    return csl.HeckmanRegressor(outcome_features=["x"], method=method)


def test_cameron_and_trivedis_rand_estimates(data_dir):
    year = pd.read_csv(data_dir / "randhie" / "randhie.csv.gz").query("year == 2")
    X, y = year.drop(columns=["zper", "year", "lnmeddol"]), year["lnmeddol"]
    model = csl.HeckmanRegressor(method="ml").fit(X, y)
    outcome = model.summary().loc["outcome", "coef"]
    assert model.log_likelihood_ == pytest.approx(-10170.110, abs=5e-4)
    assert [model.sigma_, model.rho_] == pytest.approx([1.5701, 0.7356], abs=5e-5)
    assert [outcome["logc"], outcome["female"]] == pytest.approx([-0.07602, 0.55034], abs=5e-6)
    assert csl.HeckmanRegressor().fit(X, y).rho_ == pytest.approx(0.168, abs=5e-4)


@pytest.mark.parametrize("rho", [-0.7, 0.6])
def test_the_estimates_and_errors_are_those_of_the_references_likelihood(rho):
    X, y, _ = panel(rho=rho)
    w, x = np.c_[np.ones(len(y)), X].tolist(), np.c_[np.ones(len(y)), X["x"]].tolist()

    def loss(p):
        return -log_likelihood(w, x, y, p[:3], p[3:5], p[5], p[6])

    model = heckman("ml").fit(X, y)
    table = model.summary().drop(("errors", "inverse Mills ratio"))
    best = minimize(loss, [0, 0, 0, 1, 2, 1.5, 0], bounds=[(-3, 3)] * 5 + [(1, 3), (-0.9, 0.9)], tol=1e-12)
    assert model.log_likelihood_ == pytest.approx(-best.fun, abs=1e-6)
    np.testing.assert_allclose(table["coef"], best.x, atol=1e-3)
    hessian = approx_fprime(best.x, lambda p: approx_fprime(p, loss, 1e-4), 1e-4)
    np.testing.assert_allclose(table["std_error"], np.sqrt(np.diag(np.linalg.inv(hessian))), rtol=0.01)
    assert model.mills_coef_ == pytest.approx(model.rho_ * model.sigma_)


@each_method
def test_clustered_errors_are_how_far_each_person_moves_the_estimates(method):
    """This is the bootstrap by person without its noise: the infinitesimal jackknife."""
    X, y, person = panel(40, years=8)
    fits = [heckman(method).fit(X, y, 1 + 1e-4 * (person == each)) for each in range(40)]
    moved = [[*each.selection_coef_, each.intercept_, *each.coef_, each.mills_coef_] for each in fits]
    spread = np.std(moved, axis=0, ddof=1) * np.sqrt(40) / 1e-4
    clustered, plain = heckman(method).fit(X, y, groups=person), heckman(method).fit(X, y)
    found = np.r_[clustered.selection_standard_errors_[1:], clustered.standard_errors_]
    np.testing.assert_allclose(found, spread, rtol=1e-3)
    assert (clustered.standard_errors_ > 1.15 * plain.standard_errors_).all()
    np.testing.assert_array_equal(clustered.coef_, plain.coef_)


@each_method
def test_rows_repeated_within_their_group_add_no_precision(method):
    X, y, person = panel()
    once = heckman(method).fit(X, y, groups=person).summary()
    twice = heckman(method).fit(pd.concat([X, X]), np.r_[y, y], groups=np.r_[person, person]).summary()
    pd.testing.assert_frame_equal(twice, once, rtol=1e-5)
    pd.testing.assert_frame_equal(heckman(method).fit(X, y, 2, person).summary(), once, rtol=1e-5)


@each_method
def test_the_summary_has_normal_tests_and_intervals(method):
    model = heckman(method).fit(*panel()[:2])
    table = model.summary(confidence=0.9)
    coef, error = model.coef_[0], model.standard_errors_[1]
    expected = [coef, error, coef / error, 2 * norm.sf(coef / error), *norm.interval(0.9, coef, error)]
    assert table.loc[("outcome", "x")].tolist() == pytest.approx(expected)
    assert table.loc["selection"].index.tolist() == ["intercept", "x", "z"]
    rho = table.loc[("errors", "rho")]
    assert -1 < rho["low"] < rho["coef"] < rho["high"] < 1 if method == "ml" else np.isnan(rho["low"])


@each_method
def test_collinear_columns_are_named_and_dropped(method):
    X, y, _ = panel()
    wider = X.assign(again=3 * X["x"] + 1, both=X["x"] - X["z"], one=1)
    with pytest.warns(CslWarning) as caught:
        model = csl.HeckmanRegressor(outcome_features=["x", "again"], method=method).fit(wider, y)
    assert [str(each.message).partition(": ")[2] for each in caught] == [
        '"again", "both", "one".',
        '"again".',
    ]
    pd.testing.assert_frame_equal(model.summary(), heckman(method).fit(X, y).summary())
    np.testing.assert_allclose(model.predict(wider), heckman(method).fit(X, y).predict(X))


def test_a_mills_ratio_that_the_terms_can_make_is_dropped():
    with pytest.warns(CslWarning, match="Mills ratio is collinear"):
        model = csl.HeckmanRegressor().fit([[0]] * 4 + [[1]] * 4, [1, 3, None, None, 4, 5, 6, None])
    assert [model.intercept_, *model.coef_, model.mills_coef_] == pytest.approx([2, 3, 0])


def test_a_factor_keeps_every_level():
    X, y, _ = panel(2000)
    county = np.array([f"c{each}" for each in np.arange(2000) % 100], dtype=object)
    county[np.argmax(~np.isnan(y))] = "alone"
    model = csl.HeckmanRegressor(["x", "z"], ["x", "county"]).fit(X.assign(county=county), y)
    assert len(model.outcome_terms_) == 1 + 100
    assert "county is alone" in model.outcome_terms_


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_an_ordered_factor_has_its_first_level_as_the_baseline(library):
    X, y, _ = panel(600)
    order = ["unused", "low", "mid", "high"]
    grade = np.array(["high", "high", "high", "mid", "mid", "low"] * 100)
    X = X.assign(grade=pd.Categorical(grade, order, ordered=True))
    if library == "polars":
        X = pl.from_pandas(X).cast({"grade": pl.String}).cast({"grade": pl.Enum(order)})
    model = csl.HeckmanRegressor(["x", "z"], ["x", "grade"]).fit(X, y + 10 * (grade != "low"))
    assert model.outcome_terms_ == ["x", "grade is mid", "grade is high"]
    assert model.coef_[1:] == pytest.approx([10, 10], abs=0.7)


def test_maximum_likelihood_with_no_selection_is_least_squares():
    with pytest.warns(CslWarning, match="Every row has an outcome"):
        model = csl.HeckmanRegressor(method="ml").fit([[0], [0], [1], [1]], [0, 2, 4, 6])
    assert [model.intercept_, *model.coef_, model.sigma_, model.rho_] == pytest.approx([1, 4, 1, 0])
    assert model.standard_errors_ == pytest.approx([np.sqrt(1 / 2), 1, 0])
    assert model.log_likelihood_ == pytest.approx(4 * norm.logpdf(1))


def test_a_correlation_at_its_limit_is_pointed_out():
    with pytest.warns(CslWarning, match="greatest at a rho_ of 1"):
        heckman("ml").fit(*panel(rho=1)[:2])


def test_bad_arguments_are_named():
    X, y, person = panel()
    with pytest.raises(InputError, match='method is "mle"'):
        heckman("mle").fit(X, y)
    with pytest.raises(InputError, match="only one group"):
        heckman("ml").fit(X, y, groups=0 * person)
    with pytest.raises(InputError, match="give y exactly"):
        heckman("ml").fit(X, 0 * y + X["x"])
    with pytest.warns(CslWarning, match="only 5 groups"):
        heckman("ml").fit(X, y, groups=person % 5)
