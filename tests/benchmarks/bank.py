"""Held-out savings and fit time on the bank's calls, beside empulse and scikit-learn's tuned threshold."""

import time
import warnings

import numpy as np
import pandas as pd
from empulse.models import CSBoostClassifier, CSThresholdClassifier
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedKFold, TunedThresholdClassifierCV

import csl
from tests.campaigns import bank
from tests.papers.output import print_table


def boosted_trees():
    return HistGradientBoostingClassifier(random_state=0)


def as_empulse(costs):
    return {"tp_cost": costs[:, 1, 1], "fp_cost": costs[:, 0, 1], "fn_cost": costs[:, 1, 0], "tn_cost": 0.0}


# Each contender fits, and returns how it decides new rows at their costs.


def direct_decisions(X, y, costs):
    return csl.DirectDecisionClassifier(boosted_trees()).fit(X, y, costs=costs).predict


def default_decisions(X, y, costs):
    return csl.DirectDecisionClassifier().fit(X, y, costs=costs).predict


def empulse_threshold(X, y, costs, **options):
    model = CSThresholdClassifier(boosted_trees(), random_state=0, **options).fit(X, y, **as_empulse(costs))
    return lambda X, costs: model.predict(X, **as_empulse(costs))


def empulse_uncalibrated(X, y, costs):
    return empulse_threshold(X, y, costs, calibrator=None)


def empulse_boosting(X, y, costs):
    model = CSBoostClassifier().fit(X, y, **as_empulse(costs))
    return lambda X, costs: model.predict(X)


def tuned_threshold(X, y, costs):
    def minus_cost(y, decided, costs):
        return -costs[np.arange(len(y)), y, decided].sum()

    folds = StratifiedKFold(5, shuffle=True, random_state=0)  # The calls are in order of date.
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(minus_cost).set_score_request(costs=True)
        model = TunedThresholdClassifierCV(boosted_trees(), scoring=scorer, cv=folds).fit(X, y, costs=costs)
    return lambda X, costs: model.predict(X)


CONTENDERS = {
    "csl DirectDecisionClassifier, by default": default_decisions,
    "csl DirectDecisionClassifier": direct_decisions,
    "empulse CSThresholdClassifier": empulse_threshold,
    "empulse CSThresholdClassifier, no calibrator": empulse_uncalibrated,
    "empulse CSBoostClassifier": empulse_boosting,
    "scikit-learn TunedThresholdClassifierCV": tuned_threshold,
}


def main(seeds=range(3)):
    X, y, costs = bank()
    X = pd.get_dummies(X).to_numpy(dtype=float)
    rows = []
    for name, fit in CONTENDERS.items():
        saved, shares, seconds = [], [], []
        for seed in seeds:
            decided = np.empty(len(y), dtype=int)
            for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
                start = time.perf_counter()
                with warnings.catch_warnings(action="ignore"):
                    predict = fit(X[train], y[train], costs[train])
                seconds.append(time.perf_counter() - start)
                decided[test] = predict(X[test], costs[test])
            saved.append(csl.metrics.savings(y, decided, costs))
            shares.append(csl.metrics.savings(y, decided, costs, relative=True))
        rows.append(
            {
                "model": name,
                "savings": f"{np.mean(saved):,.0f}",
                "share": f"{np.mean(shares):.1%}",
                "range over seeds": f"{min(saved):,.0f} to {max(saved):,.0f}",
                "fit": f"{np.median(seconds):.2f} s",
            }
        )
    print_table(f"Savings out of fold over the best constant decision, on {len(y):,} calls", rows)


if __name__ == "__main__":
    main()
