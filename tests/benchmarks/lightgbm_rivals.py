"""What an engineer who pays per feature would build with LightGBM."""

from functools import cached_property
from itertools import combinations

import lightgbm
import numpy as np
from sklearn.model_selection import train_test_split

from csl.policy.pricing import Bill

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 22, 30, 40)
DOUBTS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4)
TRADEOFFS = (3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1)
BOOSTING = {"num_leaves": 12, "min_data_in_leaf": 15, "lambda_l2": 3, "verbose": -1, "num_threads": 1}


def rival_costs(X, y, prices, errors, seen, unseen):
    """The mean cost of each rival on the unseen rows. It is tuned on a quarter of the seen, and refitted."""
    table = Table(X, y, prices, errors)
    tuning = Rivals(table, *train_test_split(seen, test_size=0.25, stratify=y[seen], random_state=0))
    final = Rivals(table, seen, unseen, tuning.order)
    sizes = [size for size in SIZES if size < len(table.tests)] + [len(table.tests)]
    grids = {
        "subset": [(size,) for size in sizes],
        "cascade": [(*pair, doubt) for pair in combinations(sizes, 2) for doubt in DOUBTS],
        "cegb": [(tradeoff,) for tradeoff in TRADEOFFS],
    }
    return {
        name: getattr(final, name)(*min(grid, key=lambda point: getattr(tuning, name)(*point)))
        for name, grid in grids.items()
    }


class Table:
    """The cases as numbers. Tests and classes are known by position."""

    def __init__(self, X, y, prices, errors):
        classes, self.labels = np.unique(y, return_inverse=True)
        self.errors = np.array([[errors.get((true, said), 0.0) for said in classes] for true in classes])
        self.prices, self.tests = prices, list(prices.costs)
        self.full_prices = np.array(list(prices.costs.values()))
        test_of = {
            column: at for at, test in enumerate(self.tests) for column in prices.columns.get(test, [test])
        }
        self.test_of = np.array(list(test_of.values()))
        self.values = np.column_stack(
            [
                X[name] if X[name].dtype.kind in "fi" else X[name].astype("category").cat.codes
                for name in test_of
            ]
        ).astype(float)

    def price(self, positions):
        return Bill.of([self.tests[at] for at in positions], self.prices).total


class Rivals:
    """Each method learns from the seen rows, and gives its mean cost on the unseen."""

    def __init__(self, table, seen, unseen, order=None):
        self.table, self.seen, self.unseen, self.fitted = table, seen, unseen, {}
        if order is not None:
            self.order = order

    @cached_property
    def order(self):
        """The tests by gain per price."""
        gains = np.bincount(self.table.test_of, self.boost(slice(None)).feature_importance("gain"))
        return np.argsort(-gains / (self.table.full_prices + 1e-9))

    def subset(self, size):
        return self.on_first(size)[1].mean()

    def cascade(self, size, larger, doubt):
        risks, costs = self.on_first(size)
        return np.where(risks > doubt * self.table.errors.max(), self.on_first(larger)[1], costs).mean()

    def cegb(self, tradeoff):
        """Cost-efficient gradient boosting (Peter et al., 2017). A row pays for the tests on its paths."""
        table = self.table
        by_test = table.full_prices / np.sqrt(np.bincount(table.test_of)) / table.full_prices.mean()
        booster = self.boost(
            slice(None), cegb_tradeoff=tradeoff, cegb_penalty_feature_lazy=list(by_test[table.test_of])
        )
        leaves = booster.predict(table.values[self.unseen], pred_leaf=True)
        is_used = np.zeros((len(self.unseen), len(table.tests)), bool)
        for tree, reached in zip(booster.dump_model()["tree_info"], leaves.T, strict=True):
            for leaf, columns in paths(tree["tree_structure"]):
                is_used[np.ix_(reached == leaf, table.test_of[columns])] = True
        spent = [table.price(np.flatnonzero(row)) for row in is_used]
        return np.mean(spent + self.judge(booster, slice(None))[1])

    def on_first(self, size):
        """With the first tests of the order: each row's expected loss, and what it really costs in all."""
        if size not in self.fitted:
            columns = np.isin(self.table.test_of, self.order[:size])
            risks, losses = self.judge(self.boost(columns), columns)
            self.fitted[size] = risks, losses + self.table.price(self.order[:size])
        return self.fitted[size]

    def boost(self, columns, **settings):
        data = lightgbm.Dataset(self.table.values[self.seen][:, columns], self.table.labels[self.seen])
        if (n_classes := len(self.table.errors)) == 2:
            return lightgbm.train(BOOSTING | settings | {"objective": "binary"}, data, 120)
        return lightgbm.train(
            BOOSTING | settings | {"objective": "multiclass", "num_class": n_classes}, data, 60
        )

    def judge(self, booster, columns):
        chances = booster.predict(self.table.values[self.unseen][:, columns])
        risks = (np.c_[1 - chances, chances] if chances.ndim == 1 else chances) @ self.table.errors
        return risks.min(axis=1), self.table.errors[self.table.labels[self.unseen], risks.argmin(axis=1)]


def paths(node, columns=()):
    """Each leaf of a dumped tree, and the columns on the way to it."""
    if "split_feature" not in node:
        yield node.get("leaf_index", 0), list(columns)
        return
    for side in ("left_child", "right_child"):
        yield from paths(node[side], (*columns, node["split_feature"]))
