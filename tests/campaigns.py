"""The real campaign data, and a plain model, that tests, benchmarks and the reproduction share."""

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import KFold

import csl
from tests.datasets import DATA_DIR

MAILING_COST = 0.68


def kdd98():
    """The donors of KDD Cup 1998, and their gifts. ``donated`` only repeats the gift, so it is left out."""
    donors = pd.read_csv(DATA_DIR / "kdd98" / "donors.csv.gz")
    return donors.drop(columns=["donated", "amount"]), donors["amount"].to_numpy()


def kdd98_folds(seed):
    return KFold(5, shuffle=True, random_state=seed)


def bank():
    """The calls to clients in credit: features, who subscribed, and Bahnsen's [row, true, decision]."""
    calls = pd.read_csv(DATA_DIR / "bank" / "bank.csv.gz", sep=";").query("balance > 0")
    costs = np.zeros((len(calls), 2, 2))
    costs[:, :, 1] = 1
    costs[:, 1, 0] = np.maximum(calls["balance"] * 0.25 * 0.02463333, 1)
    return calls.drop(columns=["duration", "y"]), (calls["y"] == "yes").to_numpy(dtype=int), costs


def hillstrom():
    """Hillstrom's customers, what they spent, and their e-mails. Two columns are known only afterwards."""
    people = pd.read_csv(DATA_DIR / "hillstrom" / "hillstrom.csv.gz")
    X = people.drop(columns=["segment", "visit", "conversion", "spend"])
    return X, people["spend"].to_numpy(), people["segment"].to_numpy()


def averages(contact_cost=None, **options):
    """A model whose every estimate can be worked by hand."""
    return csl.CampaignModel(
        contact_cost, response_estimator=DummyClassifier(), amount_estimator=DummyRegressor(), **options
    )
