"""The cost per new case of the default, the paper's way and the greedy rules, as ratios to tuned CART."""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine, make_classification
from sklearn.model_selection import StratifiedShuffleSplit

import csl
from csl.exceptions import CslWarning
from tests.benchmarks.tuned_cart import TunedCart
from tests.datasets import priced_cases

PRICED = {"pima": (100, 400), "bupa": (100, 400), "heart": (100, 1000), "thyroid": (400, 4000)}
OTHERS = dict.fromkeys(["cancer", "wine", "diabetes", "wide", "blobs"], (100, 1000))

LEARNERS = {
    "tuned CART": TunedCart,
    "default": csl.DiagnosticClassifier,
    "default, no teacher": partial(csl.DiagnosticClassifier, teacher=None),
    "paper": partial(csl.DiagnosticClassifier, preset="paper", confidence=0.999999, max_nodes=200_000),
    **{rule: partial(csl.GreedyDiagnosticClassifier, rule=rule) for rule in ("eg2", "cs-id3", "idx", "voi")},
}


def other_cases(name):
    """Three of scikit-learn's sets and two simulated ones, with random prices from 1 to 20."""
    random = np.random.default_rng(0)
    if name == "wide":  # Forty noisy views of four causes.
        causes = random.normal(size=(250, 4))
        X = causes @ random.normal(size=(4, 40)) + random.normal(size=(250, 40))
        y = 2.5 * causes[:, 0] + causes[:, 1] * causes[:, 2] + random.logistic(size=250) > 0
    elif name == "blobs":
        X, y = make_classification(800, 12, n_informative=5, n_classes=3, class_sep=1.3, random_state=0)
    else:
        X, y = {"cancer": load_breast_cancer, "wine": load_wine, "diabetes": load_diabetes}[name](
            return_X_y=True
        )
        y = y > 150 if name == "diabetes" else y
    prices = csl.PriceList(np.exp(random.uniform(0, np.log(20), X.shape[1])).round(1))
    classes = np.unique(y).tolist()
    return (
        pd.DataFrame(X),
        y,
        prices,
        {(true, said): 1 for true in classes for said in classes if true != said},
    )


def setting(name, level):
    """The cases, with the errors scaled so that the dearest costs ``level``."""
    X, y, prices, errors = other_cases(name) if name in OTHERS else priced_cases(name)
    return X, y, prices, {pair: cost * level / max(errors.values()) for pair, cost in errors.items()}


def trial(learner, X, y, prices, errors, seen, unseen):
    """The held-out cost, the nodes of the chart, and the seconds of the fit."""
    started = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", CslWarning)
        model = LEARNERS[learner](prices, errors).fit(X.iloc[seen], y[seen])
    seconds = time.perf_counter() - started
    nodes = len(model.tree[2] if learner == "tuned CART" else model.policy_.nodes)
    return -model.score(X.iloc[unseen], y[unseen]), nodes, seconds


def trials(learner, name, level, seed, n_splits, n_jobs=None):
    X, y, prices, errors = setting(name, level)
    splits = StratifiedShuffleSplit(n_splits, test_size=0.3, random_state=seed).split(X, y)
    return np.array(
        Parallel(n_jobs)(delayed(trial)(learner, X, y, prices, errors, *split) for split in splits)
    )


def print_table(levels, measure):
    """``measure(learner, name, level)`` gives the trials of one cell."""
    settings = [(name, level) for name in levels for level in levels[name]]
    print(
        "| |", " | ".join(f"{name} {level}" for name, level in settings), "| geometric mean | median nodes |"
    )
    print("|---" * (len(settings) + 3) + "|")
    for learner in LEARNERS:
        cells = np.array([measure(learner, *each) for each in settings])
        costs, nodes = cells[:, :, 0].mean(axis=1), np.median(cells[:, :, 1])
        if learner == "tuned CART":
            cart, figures = costs, [f"{cost:.2f}" for cost in costs] + [""]
        else:
            figures = [f"{ratio:.3f}" for ratio in (*costs / cart, np.exp(np.log(costs / cart).mean()))]
        print(f"| {learner} |", " | ".join(figures), f"| {nodes:g} |", flush=True)


def print_pima_times(repeats=5):
    X, y, prices, errors = setting("pima", 100)
    rows = np.arange(len(y))
    seconds = [
        [trial(learner, X, y, prices, errors, rows, rows)[2] for learner in ("tuned CART", "default")]
        for _ in range(repeats)
    ]
    cart, default = np.median(seconds, axis=0)
    print(f"Pima: a default fit takes {default:.2f} s, {default / cart:.1f} times CART's {cart:.3f} s.")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["all", "priced", "others", "time"], default="all")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args(arguments)
    measure = partial(trials, seed=options.seed, n_splits=options.splits, n_jobs=options.jobs)
    for part, levels in {"priced": PRICED, "others": OTHERS}.items():
        if options.part in ("all", part):
            print_table(levels, measure)
            print()
    if options.part in ("all", "time"):
        print_pima_times()


if __name__ == "__main__":
    main()
