"""The probabilities behind direct decisions: the default ones, and the warning about a user's."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import csl
from csl.exceptions import CslWarning

pytestmark = pytest.mark.filterwarnings("error")
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(3000, 1)) + 0.3 * RANDOM.normal(size=(3000, 5))
RISK = expit(X[:, 0] - 1.7)
Y = np.where(RANDOM.random(3000) < RISK, "bad", "good")
BALANCED = LogisticRegression(class_weight="balanced")
FOREST = RandomForestClassifier(30, min_samples_leaf=20, random_state=0)


def test_the_default_finds_the_true_probabilities_in_a_raw_table():
    table = pd.DataFrame({"debt": X[:, 0], "town": ["north", "south", None] * 1000})
    model = csl.DirectDecisionClassifier().fit(table, Y)
    assert isinstance(model.estimator_, csl.BlendedClassifier)
    assert np.abs(model.predict_proba(table)[:, 0] - RISK).mean() < 0.025


def test_the_default_finds_those_of_three_classes():
    truth = softmax(X[:, :1] * [-1, 0, 1], axis=1)
    y = (np.random.default_rng(1).random((3000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    assert np.abs(csl.BlendedClassifier().fit(X, y).predict_proba(X) - truth).mean() < 0.03


def test_a_table_of_large_counts_is_believed():
    model = csl.BlendedClassifier().fit([[0], [0], [1], [1]], [0, 1, 0, 1], [9800, 200, 700, 300])
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.02, 0.3], abs=0.015)


@pytest.mark.parametrize(
    "estimator",
    [BALANCED, FrozenEstimator(BALANCED.fit(X, Y)), GaussianNB(), DecisionTreeClassifier()],
    ids=repr,
)
def test_probabilities_that_are_clearly_off_get_a_warning(estimator):
    with pytest.warns(CslWarning, match=r'probabilities are off.* gives "bad" a chance of about \d'):
        csl.DirectDecisionClassifier(estimator).fit(X, Y)


@pytest.mark.parametrize(
    "estimator",
    [LogisticRegression(), CalibratedClassifierCV(BALANCED), FOREST, FrozenEstimator(FOREST.fit(X, Y))],
    ids=repr,
)
def test_sound_probabilities_get_none(estimator):
    model = csl.DirectDecisionClassifier(estimator).fit(X, Y)
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx(RISK.mean(), abs=0.02)
