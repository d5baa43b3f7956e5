"""Bayer Zubek and Dietterich (2002), section 4.1: twenty attributes and a million nodes, on simulated cases.

The paper only believed its policies close to optimal. Branch and bound measures the gap.
"""

from functools import partial

import numpy as np

import csl
from tests.datasets import naive_bayes
from tests.papers.output import print_table
from tests.papers.pruning import run_trial, stacked, tally
from tests.papers.true_model import least_true_cost, true_cost

# The paper gives neither p, nor its three sizes, nor its three prices.
P = 0.2
SIZES = [100, 300, 1000]
PRICES = [0.1, 0.5, 2.0]


def run_once(tests, rows, c, seed, max_nodes):
    """Both searches, then the optimum on the training set, and what that policy costs on the true model."""
    problem = csl.Problem.from_labels(*naive_bayes(tests, P, c, rows, seed))
    best = csl.solve(problem, method="branch_and_bound")
    assert best.optimal
    return run_trial(problem, partial(true_cost, p=P), max_nodes), best.value, true_cost(best.policy, P)


def main(quick):
    tests, max_nodes, seeds = (10, 10**4, range(2)) if quick else (20, 10**6, range(10))
    training, true, all_trials, all_optima = [], [], [], []
    for rows in SIZES:
        for c in PRICES:
            runs = [run_once(tests, rows, c, seed, max_nodes) for seed in seeds]
            trials, optima, true_costs = zip(*runs, strict=True)
            all_trials += trials
            all_optima += optima
            setting = {"rows": rows, "c": c}
            training.append(setting | training_row(stacked(trials), np.array(optima)))
            true.append(setting | true_row(stacked(trials), true_costs, least_true_cost(tests, P, c)))

    trials = stacked(all_trials)
    training.append({"rows": "all", "c": ""} | training_row(trials, np.array(all_optima)))
    print_table("On the training set: the mean optimum, and the mean gap to it", training)
    print_table("On the true model: mean costs", true)
    print_table(
        f"Pruning against AO* in {len(all_trials)} runs",
        [
            {"cost": field, "better, equal, worse": "{}, {}, {}".format(*tally(getattr(trials, field)))}
            for field in ("final_cost", "equal_memory_cost", "training_cost")
        ],
    )


def training_row(trials, optima):
    plain, pruned = trials.training_cost / optima - 1
    return {
        "optimum": f"{optima.mean():.3f}",
        "AO*": f"{plain.mean():.1%}",
        "pruned": f"{pruned.mean():.1%}",
        "pruned, worst": f"{pruned.max():.1%}",
        "finished: AO*, pruned": "{}, {}".format(*trials.finished.sum(axis=1)),
    }


def true_row(trials, true_costs, least):
    plain, pruned = trials.final_cost.mean(axis=1)
    return {
        "best possible": f"{least:.2f}",
        "training optimum": f"{np.mean(true_costs):.2f}",
        "AO*": f"{plain:.2f}",
        "pruned": f"{pruned:.2f}",
        "better, equal, worse": "{}, {}, {}".format(*tally(trials.final_cost)),
    }
