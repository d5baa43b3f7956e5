import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import csl
from csl.calibration import variance_of_average
from csl.exceptions import CslWarning, InputError

# The root (3 of 10) splits into a (0 of 6) and a node (3 of 4), which splits into b (2 of 2) and c (1 of 2).
ROWS = [[0]] * 6 + [[1]] * 2 + [[2]] * 2
GAVE = ["no"] * 6 + ["yes"] * 3 + ["no"]


class FirstColumn(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return np.asarray(X)[:, 0]


@pytest.mark.parametrize(
    "options, expected",
    [
        ({"m": 0, "v": 0}, [0, 1, 1 / 2]),
        ({"m": 10}, [3 / 16, 5 / 12, 4 / 12]),
        ({"v": 2}, [0, 1, 1 / 2]),
        ({"v": 3}, [0, 3 / 4, 3 / 4]),
        ({"v": 5}, [0, 0.3, 0.3]),
        ({"v": 99}, [0.3, 0.3, 0.3]),
        ({"m": 10, "v": 3}, [3 / 16, 6 / 14, 6 / 14]),
    ],
)
def test_smoothing_and_curtailment_by_hand(options, expected):
    model = csl.SmoothedTreeClassifier(**options).fit(ROWS, GAVE)
    assert model.predict_proba([[0], [1], [2]])[:, 1] == pytest.approx(expected)


@pytest.mark.parametrize("rare", ["a", "z"])
def test_the_heuristic_expects_ten_of_the_rarest_class(rare):
    model = csl.SmoothedTreeClassifier().fit(np.zeros((100, 1)), [rare] * 5 + ["m"] * 95)
    assert (model.m_, model.v_) == (200, 200)


def test_cross_validation_smooths_noise_and_not_signal():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 2))
    assert csl.SmoothedTreeClassifier(v="cv").fit(X, random.random(400) < 0.5).v_ >= 80
    assert csl.SmoothedTreeClassifier(m="cv").fit(X, X[:, 0] > 0).m_ < 5


def test_bins_have_equal_size():
    model = csl.BinnedClassifier(FirstColumn(), 2, cv=None).fit(
        [[s] for s in range(8)], [0, 0, 1, 0, 1, 1, 0, 1]
    )
    assert model.predict_proba([[-9], [3.5], [3.6], [99]])[:, 1].tolist() == [0.25, 0.25, 0.75, 0.75]


def test_equal_scores_share_a_bin():
    model = csl.BinnedClassifier(FirstColumn(), 3, cv=None).fit([[0]] * 5 + [[1]], [0, 0, 0, 1, 1, 1])
    assert model.predict_proba([[0], [1]])[:, 1].tolist() == [0.4, 1]


def test_neighbouring_floats_can_be_in_different_bins():
    scores = [[np.nextafter(1, 0)], [1.0]]
    assert csl.BinnedClassifier(FirstColumn(), 2, cv=None).fit(scores, [0, 1]).predict(scores).tolist() == [
        0,
        1,
    ]


def test_out_of_fold_bins_see_through_overfitting():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 2)), random.random(600) < 0.5
    assert set(csl.BinnedClassifier(DecisionTreeClassifier(), cv=None).fit(X, y).predict_proba(X).flat) == {
        0,
        1,
    }
    assert csl.BinnedClassifier(DecisionTreeClassifier()).fit(X, y).predict_proba(X) == pytest.approx(
        0.5, abs=0.1
    )


@pytest.mark.parametrize("scorer", [GaussianNB(), LinearSVC()])
def test_three_classes_are_calibrated(scorer):
    X, y = make_classification(3000, n_informative=4, n_redundant=12, n_classes=3, random_state=0)
    probabilities = csl.BinnedClassifier(scorer).fit(X[:2000], y[:2000]).predict_proba(X[2000:])
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.max(axis=1).mean() == pytest.approx(
        (probabilities.argmax(axis=1) == y[2000:]).mean(), abs=0.06
    )


@pytest.mark.parametrize("method", ["isotonic", "sigmoid"])
def test_scikit_learns_calibration_drops_in(method):
    X, y = make_classification(300, random_state=0)
    theirs = CalibratedClassifierCV(GaussianNB(), method=method, cv=KFold(3), ensemble=False).fit(X, y)
    ours = csl.BinnedClassifier(GaussianNB(), method=method, cv=KFold(3)).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    in_sample = csl.BinnedClassifier(method=method, cv=None).fit(X, y)
    assert in_sample.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)


def test_naive_bayes_by_hand():
    X = pd.DataFrame({"size": [0, 2, 2, 4, np.nan], "colour": ["red", "red", "red", "blue", "blue"]})
    model = csl.MixedNaiveBayes().fit(X, ["a", "a", "b", "b", "b"])
    # The sizes are normal about 1 and 3 with variance 1.
    # Red is 3/4 of a and 2/5 of b, after adding 1 to each count.
    odds_of_b = np.array([3 / 2 * np.exp(2) * (2 / 5) / (3 / 4), 3 / 2 * (2 / 5) / (3 / 4), 3 / 2])
    new = pd.DataFrame({"size": [3, np.nan, np.nan], "colour": ["red", "red", "green"]})
    assert model.predict_proba(new)[:, 1] == pytest.approx(odds_of_b / (1 + odds_of_b))


def test_averaging_by_hand():
    model = csl.AveragedClassifier([csl.SmoothedTreeClassifier(m=0), DummyClassifier()]).fit(ROWS, GAVE)
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.15, 0.65])


@pytest.mark.parametrize("correlation", [-0.5, 0, 0.3, 1])
def test_the_variance_of_an_average_is_the_mean_covariance(correlation):
    covariance = 2 * np.where(np.eye(3), 1, correlation)
    assert variance_of_average(2, 3, correlation) == pytest.approx(covariance.mean())


@pytest.mark.parametrize(
    "model",
    [csl.SmoothedTreeClassifier(), csl.BinnedClassifier(), csl.MixedNaiveBayes(), csl.AveragedClassifier()],
)
def test_one_class_warns_and_any_labels_do(model):
    with pytest.warns(CslWarning, match='only one class, "no"'):
        assert model.fit(ROWS, ["no"] * 10).predict_proba([[1]]).tolist() == [[1]]
    expected = model.fit(ROWS, GAVE).predict_proba(ROWS)
    for no, yes in ((-7, 3), (1.0, 2.0), (0, "gave")):
        model.fit(ROWS, [yes if label == "yes" else no for label in GAVE])
        assert model.classes_.tolist() == [no, yes]
        np.testing.assert_allclose(model.predict_proba(ROWS), expected)


@pytest.mark.parametrize(
    "model, message",
    [
        (csl.SmoothedTreeClassifier(m=-1), "m is -1"),
        (csl.SmoothedTreeClassifier(v="best"), 'one of "auto", "cv"'),
        (
            csl.SmoothedTreeClassifier(estimator=DecisionTreeClassifier(class_weight="balanced")),
            "class_weight",
        ),
        (csl.BinnedClassifier(n_bins=0), "n_bins is 0"),
        (csl.BinnedClassifier(cv=1), "cv is 1"),
        (csl.MixedNaiveBayes(categorical=["age"]), 'names "age"'),
        (csl.AveragedClassifier([]), "empty"),
    ],
)
def test_bad_settings_are_refused(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(ROWS, GAVE)
