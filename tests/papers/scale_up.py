"""Bayer Zubek and Dietterich (2002), section 4.1: twenty attributes and a million nodes, on simulated cases.

The paper only believed its policies close to optimal. Branch and bound measures the gap.
"""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

import csl
from tests.datasets import naive_bayes
from tests.papers.output import print_table
from tests.papers.pruning import TIE, Trial, run_trial, stacked, tally_text
from tests.papers.true_model import least_true_cost, true_cost

# The paper gives neither its p, nor its three sizes, nor its three prices. So each p gets its 90 runs.
LEVELS = {"p": [0.1, 0.2, 0.3, 0.4], "rows": [100, 300, 1000], "c": [0.1, 0.5, 2.0]}


class Run(NamedTuple):
    trial: Trial
    #: The least cost on the training set, and what that policy costs on the true model.
    optimum: float
    true_cost_of_optimum: float
    #: The least cost of any policy on the true model.
    best_possible: float


def run_once(tests, max_nodes, p, rows, c, seed):
    problem = csl.Problem.from_labels(*naive_bayes(tests, p, c, rows, seed))
    best = csl.solve(problem, method="branch_and_bound")
    assert best.optimal
    trial = run_trial(problem, partial(true_cost, p=p), max_nodes)
    return Run(trial, best.value, true_cost(best.policy, p), least_true_cost(tests, p, c))


def main(quick):
    tests, max_nodes, seeds = (10, 10**4, range(1)) if quick else (20, 10**6, range(10))
    runs = {setting: run_once(tests, max_nodes, *setting) for setting in product(*LEVELS.values(), seeds)}
    groups = {
        f"{name} = {level}": [run for setting, run in runs.items() if setting[position] == level]
        for position, (name, levels) in enumerate(LEVELS.items())
        for level in levels
    }
    groups["all"] = list(runs.values())
    for title, row in {
        "Pruning against AO* on the true model: better, equal, worse": contest_row,
        "Mean costs on the training set": training_row,
        "Mean costs on the true model": true_row,
    }.items():
        print_table(title, [{"runs": name} | row(group) for name, group in groups.items()])


def contest_row(runs):
    trials = stacked(run.trial for run in runs)
    at_limit = ~trials.finished[0]
    return {
        "at the end": tally_text(trials.final_cost),
        "at equal memory": tally_text(trials.equal_memory_cost),
        "where AO* met the limit": tally_text(trials.final_cost[:, at_limit]),
    }


def training_row(runs):
    optima = np.array([run.optimum for run in runs])
    plain, pruned = stacked(run.trial for run in runs).training_cost
    return {
        "optimum": f"{optima.mean():.2f}",
        "AO*": f"{plain.mean():.2f}",
        "pruned": f"{pruned.mean():.2f}",
        "optimal: AO*, pruned": f"{np.sum(plain - optima < TIE)}, {np.sum(pruned - optima < TIE)}",
    }


def true_row(runs):
    plain, pruned = stacked(run.trial for run in runs).final_cost
    return {
        "best possible": f"{np.mean([run.best_possible for run in runs]):.2f}",
        "the training optimum": f"{np.mean([run.true_cost_of_optimum for run in runs]):.2f}",
        "AO*": f"{plain.mean():.2f}",
        "pruned": f"{pruned.mean():.2f}",
    }
