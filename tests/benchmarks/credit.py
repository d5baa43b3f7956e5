"""Savings on the PAKDD 2009 credit applications, by how well the probabilities are calibrated."""

import warnings

import numpy as np
import pandas as pd
from empulse.datasets import load_credit_scoring_pakdd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold

import csl
from tests.papers.output import print_table

LOSS_GIVEN_DEFAULT = 0.75


def applications():
    """The features, who defaulted, and Bahnsen's [row, true, decision]."""
    data = load_credit_scoring_pakdd(backend=pd)
    costs = np.zeros((len(data.target), 2, 2))
    costs[:, 0, 1] = data.instance_costs["fp_cost"]
    costs[:, 1, 0] = data.instance_costs["cl"] * LOSS_GIVEN_DEFAULT
    return data.data, np.asarray(data.target, dtype=int), costs


def main():
    X, y, costs = applications()
    numbers = X.apply(lambda column: column if column.dtype.kind in "iuf" else column.factorize(sort=True)[0])
    balanced = HistGradientBoostingClassifier(class_weight="balanced", random_state=0)
    contenders = {
        "default": (None, X),
        "AveragedClassifier": (csl.AveragedClassifier(), X),
        'boosted trees, class_weight="balanced"': (balanced, numbers),
        "the same, calibrated": (CalibratedClassifierCV(balanced), numbers),
    }
    rows = []
    for name, (estimator, table) in contenders.items():
        decided = np.empty(len(y), dtype=int)
        with warnings.catch_warnings(record=True, action="always") as caught:
            for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
                model = csl.DirectDecisionClassifier(estimator).fit(
                    table.iloc[train], y[train], costs=costs[train]
                )
                decided[test] = model.predict(table.iloc[test], costs[test])
        n_warned = sum("probabilities" in str(each.message) for each in caught)
        share = csl.metrics.savings(y, decided, costs, relative=True)
        rows.append({"estimator": name, "savings": f"{share:.1%}", "folds that warned": n_warned})
    print_table(f"Savings out of fold over the best constant decision, on {len(y):,} applications", rows)


if __name__ == "__main__":
    main()
