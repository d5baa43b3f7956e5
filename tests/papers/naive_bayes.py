"""Bayer Zubek and Dietterich (2002), section 4.1: Figures 1 to 5 and the sign tests, on simulated cases."""

from functools import partial

import numpy as np

import csl
from tests.datasets import naive_bayes
from tests.papers.output import figure, print_table
from tests.papers.pruning import mean_saving, memory, run_trial, sign_test, stacked, tally, tally_text
from tests.papers.true_model import true_cost

TESTS = 8
PS = [0.1, 0.2, 0.3, 0.4]
PRICES = [tenths / 10 for tenths in range(101)]
# The paper's text gives only the first of these sizes.
SIZES = [1000, 500, 250, 100]
# The figures use seed 0. The others show how much is the luck of one training set.
SEEDS = range(5)
PUBLISHED_SAVINGS = {(0.1, 1.3): 17, (0.2, 0.1): 5, (0.4, 1.9): 1}
EASY = 200  # Figure 5 leaves out the settings in which pruning needs fewer nodes than this.


def problem(p, c, rows, seed):
    return csl.Problem.from_labels(*naive_bayes(TESTS, p, c, rows, seed))


def run_grid(prices, rows, seed):
    """A trial for each (p, c). As in the paper, one training set serves all the prices."""
    return {(p, c): run_trial(problem(p, c, rows, seed), partial(true_cost, p=p)) for p in PS for c in prices}


def main(quick):
    prices, seeds = ([0.1, 1.3, 1.9, 5.0], SEEDS[:1]) if quick else (PRICES, SEEDS)
    grids = {rows: [run_grid(prices, rows, seed) for seed in seeds] for rows in SIZES}
    exhaustive = {p: memory(csl.solve(problem(p, 1.0, SIZES[0], 0), method="exhaustive")) for p in PS}

    first = grids[SIZES[0]][0]
    print_table("Nodes with 1,000 rows, seed 0", [memory_row(p, prices, first, exhaustive[p]) for p in PS])
    print_table(
        "AO*'s memory over that with pruning", [savings_row(at, grids[SIZES[0]]) for at in PUBLISHED_SAVINGS]
    )
    print_table("Pruning's share of AO*'s memory", [share_row(rows, grids[rows]) for rows in SIZES])
    for field in ("equal_memory_cost", "final_cost"):
        print_table(f"Sign tests of {field}", [sign_row(rows, grids[rows], field) for rows in SIZES])
    draw_memory(prices, first, exhaustive, quick)
    draw_shares({rows: grids[rows][0] for rows in SIZES}, quick)


def memory_row(p, prices, grid, exhaustive):
    nodes = stacked(grid[p, c] for c in prices).memory
    row = {"p": p, "exhaustive": f"{exhaustive:,}"}
    for name, chosen in {"c < 2": np.less(prices, 2), "c >= 2": np.greater_equal(prices, 2)}.items():
        row |= {
            f"AO*, mean at {name}": f"{nodes[0, chosen].mean():,.0f}",
            f"pruned, {name}": f"{nodes[1, chosen].mean():,.0f}",
        }
    return row


def savings_row(setting, grids):
    savings = [np.divide(*grid[setting].memory) for grid in grids]
    return {
        "p, c": "{}, {}".format(*setting),
        "paper": PUBLISHED_SAVINGS[setting],
        "seed 0": f"{savings[0]:.1f}",
        "all seeds": f"{min(savings):.1f} to {max(savings):.1f}",
    }


def shares(grid):
    """Pruning's memory as a percentage of AO*'s, in the settings that are not easy."""
    plain, pruned = stacked(grid.values()).memory
    return (100 * pruned / plain)[pruned >= EASY]


def share_row(rows, grids):
    means = [shares(grid).mean() for grid in grids]
    return {
        "rows": rows,
        "settings": len(shares(grids[0])),
        "mean, seed 0": f"{means[0]:.0f}%",
        "all seeds": f"{min(means):.0f}% to {max(means):.0f}%",
    }


def sign_row(rows, grids, field):
    costs = [getattr(stacked(grid.values()), field) for grid in grids]
    significant = [tally(each) for each in costs if sign_test(each) < 0.05]
    for_pruning = sum(better > worse for better, _, worse in significant)
    return {
        "rows": rows,
        "seed 0: better, equal, worse": tally_text(costs[0]),
        "p-value": f"{sign_test(costs[0]):.2g}",
        "mean saving": f"{mean_saving(costs[0])[0]:+.3f}",
        "seeds for pruning, undecided, against": (
            f"{for_pruning}, {len(costs) - len(significant)}, {len(significant) - for_pruning}"
        ),
    }


def draw_memory(prices, grid, exhaustive, quick):
    with figure("naive-bayes-memory", quick, size=(8, 5.6)) as drawing:
        panels = drawing.subplots(2, 2, sharex=True, sharey=True)
        for number, (p, ax) in enumerate(zip(PS, panels.flat, strict=True), start=1):
            plain, pruned = stacked(grid[p, c] for c in prices).memory
            ax.axhline(exhaustive[p], color="grey", ls="--", label="Exhaustive search")
            ax.plot(prices, plain, lw=2.5, label="AO*")
            ax.plot(prices, pruned, label="AO* with pruning")
            ax.set(
                title=f"Figure {number}: p = {p}", yscale="log", xlabel="Price of a test, c", ylabel="Nodes"
            )
            ax.yaxis.set_major_formatter("{x:,.0f}")
            ax.label_outer()
        drawing.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)


def draw_shares(grids, quick):
    with figure("naive-bayes-sizes", quick, size=(8, 3.4)) as drawing:
        ax = drawing.subplots()
        for rows, grid in grids.items():
            ordered = np.sort(shares(grid))
            ax.plot(range(1, len(ordered) + 1), ordered, ".-", ms=4, label=f"{rows:,} rows")
        ax.set(title="Figure 5", xlabel="Settings of p and c, sorted", ylabel="Pruning's % of AO*'s memory")
        ax.set_ylim(bottom=0)
        ax.legend()
