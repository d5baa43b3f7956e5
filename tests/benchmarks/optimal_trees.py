"""The classic optimal-tree problems, each beside its fastest other solver, on one thread.

Arguments choose among the workloads: numeric, binary, penalty and priced.
"""

import sys
import warnings
from statistics import geometric_mean

import numpy as np

import csl
from tests import datasets
from tests.benchmarks import peer


def ours(X, y, case):
    def fit():
        result = csl.solve(
            datasets.tree_problem(X, y, case), max_depth=case.max_depth, split_penalty=case.split_penalty
        )
        return round(result.value * len(y)), result.optimal

    return fit


def ours_with_prices(X, y, case):
    """Prices of 1 to 5 in turn. A mistake on the first class costs 100, and on any other 400."""
    n_columns, n_classes = X.shape[1], y.max() + 1
    prices = 1 + np.arange(n_columns) % 5
    errors = np.where(np.arange(n_classes) == 0, 100, 400)[:, None] * (1 - np.eye(n_classes))

    def fit():
        problem = csl.Problem.from_labels(X, y, prices, errors, ordered=range(n_columns))
        result = csl.solve(problem, max_depth=case.max_depth)
        return result.value, result.optimal

    return fit


def contree(X, y, case):
    from pycontree import ConTree

    return fitting(lambda: ConTree(max_depth=case.max_depth, time_limit=peer.PEER_TIME_LIMIT), X, y)


def pystreed(X, y, case):
    from pystreed import STreeDClassifier

    limit = peer.PEER_TIME_LIMIT
    return fitting(lambda: STreeDClassifier("accuracy", max_depth=case.max_depth, time_limit=limit), X, y)


def fast_small_tree(X, y, case):
    from imodels import FastSmallTreeClassifier

    return fitting(lambda: FastSmallTreeClassifier(case.split_penalty, peer.PEER_TIME_LIMIT), X, y)


def fitting(model, X, y):
    def fit():
        with warnings.catch_warnings(action="ignore"):
            model().fit(X, y)
        return ()

    return fit


def measure(solver, case):
    X, y = datasets.tree_arrays(case)
    few = np.random.default_rng(0).permutation(len(y))[:40]
    solver(X[few, :4], y[few], case)()
    if solver is fast_small_tree:  # numba compiles whatever a larger search needs on its first run.
        solver(X, y, case)()
    return peer.timed(solver(X, y, case))


def workloads():
    """Name, peer and cases."""
    optima = datasets.tree_optima()
    numeric = [case for case in optima if case.is_numeric]
    numeric.append(datasets.TreeCase("continuous/rice", 3, 0, None, None))  # ConTree's table lacks it.
    return [
        ("numeric", contree, numeric),
        ("binary", pystreed, [case for case in optima if case.max_depth and not case.is_numeric]),
        ("penalty", fast_small_tree, [case for case in optima if case.max_depth is None]),
        ("priced", ours_with_prices, numeric),
    ]


def main(chosen=()):
    for name, other, cases in workloads():
        if chosen and name not in chosen:
            continue
        print(f"\n{name:<28}{'depth':>6}{other.__name__ + ' ms':>21}{'csl ms':>10}{'ratio':>8}")
        ratios = []
        for case in cases:
            theirs, found = (peer.in_child(measure, solver, case) for solver in (other, ours))
            assert found.optimal and case.errors in (found.value, None), (case, found)
            assert theirs.optimal or other is not ours_with_prices, (case, theirs)
            ratios.append(theirs.seconds / found.seconds)
            print(
                f"{case.name:<28}{case.max_depth or '':>6}{1000 * theirs.seconds:21.1f}"
                f"{1000 * found.seconds:10.1f}{ratios[-1]:8.2f}",
                flush=True,
            )
        print(f"geometric mean {geometric_mean(ratios):.2f}x, from {min(ratios):.2f}x to {max(ratios):.2f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
