"""Bayer Zubek and Dietterich (2002), section 4.2: Figures 6 and 7 and Table 1, on the Pima diabetes data."""

import numpy as np
from sklearn.model_selection import train_test_split

import csl
from tests.datasets import pima
from tests.papers.output import figure, print_table
from tests.papers.pruning import mean_saving, run_trial, stacked, tally_text

PUBLISHED_INTERVALS = {537: (0.228, 0.855), 268: (-0.515, 0.070), 134: (-0.399, 0.511)}
SIZES = list(PUBLISHED_INTERVALS)


def run_split(seed):
    """A trial for each size. The training sets are stratified and nested, and share one test set."""
    X, y, prices, errors = pima()
    train, test = train_test_split(np.arange(len(y)), train_size=SIZES[0], stratify=y, random_state=seed)

    def test_set_cost(policy):
        mistakes = [errors.get(pair, 0) for pair in zip(y[test], policy.predict(X[test]), strict=True)]
        return np.mean(policy.test_cost(X[test]) + mistakes)

    trials = {}
    for rows in SIZES:
        if rows < len(train):
            train, _ = train_test_split(train, train_size=rows, stratify=y[train], random_state=seed)
        trials[rows] = run_trial(csl.Problem.from_labels(X[train], y[train], prices, errors), test_set_cost)
    return trials


def main(quick):
    splits = [run_split(seed) for seed in range(4 if quick else 100)]
    trials = {rows: stacked(split[rows] for split in splits) for rows in SIZES}
    print_table("Mean nodes", [memory_row(rows, *trials[rows].memory) for rows in SIZES])
    for field in ("equal_memory_cost", "final_cost"):
        print_table(
            f"AO* less pruning: {field}", [cost_row(rows, getattr(trials[rows], field)) for rows in SIZES]
        )
    draw(trials, quick)


def memory_row(rows, plain, pruned):
    share = np.mean(pruned / plain)
    return {
        "rows": rows,
        "AO*": f"{plain.mean():,.0f}",
        "pruned": f"{pruned.mean():,.0f}",
        "share": f"{share:.0%}",
    }


def cost_row(rows, costs):
    return {
        "rows": rows,
        "AO*": f"{costs[0].mean():.2f}",
        "pruned": f"{costs[1].mean():.2f}",
        "95% interval": "[{1:.3f}, {2:.3f}]".format(*mean_saving(costs)),
        "paper's, at equal memory": "[{:.3f}, {:.3f}]".format(*PUBLISHED_INTERVALS[rows]),
        "better, equal, worse": tally_text(costs),
    }


def draw(trials, quick):
    with figure("pima", quick, size=(8, 3.8)) as drawing:
        left, right = drawing.subplots(1, 2)
        for rows, trial in trials.items():
            shares = np.sort(100 * trial.memory[1] / trial.memory[0])
            left.plot(range(1, len(shares) + 1), shares, label=f"{rows} rows")
        left.set(
            title="Figure 6", xlabel="Splits, sorted", ylabel="Pruning's % of AO*'s memory", ylim=(0, 100)
        )
        left.legend()

        costs = trials[SIZES[0]].equal_memory_cost
        right.plot([costs.min(), costs.max()], [costs.min(), costs.max()], "--", color="grey")
        right.plot(*costs, ".")
        right.set(
            title=f"Figure 7: {SIZES[0]} rows", xlabel="AO*, cost on the test set", ylabel="AO* with pruning"
        )
