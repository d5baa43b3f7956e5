"""What a careful user of scikit-learn would do: CART, with its depth and its dearest test chosen by cost."""

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

DEPTHS = (1, 2, 3, 4, 6)
MOST_CAPS = 12


class TunedCart:
    """At least 5 rows a leaf, median fill, one-hot text, and the cheapest decision in each leaf."""

    def __init__(self, prices, errors):
        self.prices = prices
        self.classes = sorted({true for true, _ in errors})
        self.errors = np.array(
            [[errors.get((true, said), 0) for said in self.classes] for true in self.classes]
        )

    def fit(self, X, y):
        self.medians = X.median(numeric_only=True)
        self.levels = {
            column: sorted(X[column].dropna().unique()) for column in X if column not in self.medians
        }
        self.tests = np.array([column for column in X for _ in self.levels.get(column, [None])], dtype=object)
        table, labels = self._encode(X), np.searchsorted(self.classes, y)
        folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(table, labels))

        def validated_cost(setting):
            return sum(
                self._cost(self._grow(table[seen], labels[seen], *setting), table[unseen], labels[unseen])
                for seen, unseen in folds
            )

        caps = np.unique(list(self.prices.costs.values()))
        caps = np.unique(np.quantile(caps, np.linspace(0, 1, MOST_CAPS), method="nearest"))
        settings = [(0, 0)] + [(depth, cap) for depth in DEPTHS for cap in caps]
        self.tree = self._grow(table, labels, *min(settings, key=validated_cost))
        return self

    def score(self, X, y):
        return -self._cost(self.tree, self._encode(X), np.searchsorted(self.classes, y))

    def _encode(self, X):
        parts = [
            pd.DataFrame({level: X[column] == level for level in self.levels[column]})
            if column in self.levels
            else X[column].fillna(self.medians[column])
            for column in X
        ]
        return np.column_stack(parts).astype(np.float32)

    def _grow(self, table, labels, depth, cap):
        """The tree, the columns that it sees, and each node's decision and what the way to it costs."""
        counts = np.bincount(labels, minlength=len(self.classes))
        if depth == 0:
            return None, None, np.array([np.argmin(counts @ self.errors)]), np.zeros(1)
        usable = np.flatnonzero([self.prices.costs[test] <= cap for test in self.tests])
        learner = DecisionTreeClassifier(max_depth=depth, min_samples_leaf=5, random_state=0)
        tree = learner.fit(table[:, usable], labels).tree_
        taken, paid = [()] * tree.node_count, np.zeros(tree.node_count)
        for node in np.flatnonzero(tree.feature >= 0):
            test = self.tests[usable[tree.feature[node]]]
            for child in tree.children_left[node], tree.children_right[node]:
                taken[child] = (*taken[node], test)
                paid[child] = paid[node] + self.prices.price(test, taken[node])
        return learner, usable, np.argmin(tree.value[:, 0] @ self.errors[counts > 0], axis=1), paid

    def _cost(self, tree, table, labels):
        learner, usable, decisions, paid = tree
        leaves = np.zeros(len(table), int) if learner is None else learner.apply(table[:, usable])
        return float(np.mean(paid[leaves] + self.errors[labels, decisions[leaves]]))
