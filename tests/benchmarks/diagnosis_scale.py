"""Time and memory of a default fit and of predictions, as the table grows. Each size has its own process."""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import csl

#: Rows, columns and classes.
SHAPES = {
    "rows": [(100_000, 20, 2), (1_000_000, 20, 2), (10_000_000, 20, 2)],
    "wide": [(100_000, 50, 2)],
    "classes": [(100_000, 50, 10)],
}


def simulated_cases(n_rows, n_columns, n_classes, seed):
    """Each class shifts the mean of every column. The table is filled in place, so it is held only once."""
    centres = np.random.default_rng(0).normal(size=(n_columns, n_classes)) * 0.6
    random = np.random.default_rng(seed)
    y = random.integers(n_classes, size=n_rows)
    X = random.standard_normal((n_rows, n_columns), dtype=np.float32)
    for start in range(0, n_rows, 2**16):
        X[start : start + 2**16] += centres.T[y[start : start + 2**16]]
    return X, y


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(n_rows, n_columns, n_classes):
    model = csl.DiagnosticClassifier(np.linspace(1, 10, n_columns), 200 * (1 - np.eye(n_classes)))
    X, y = simulated_cases(n_rows, n_columns, n_classes, seed=1)
    before, started = peak_megabytes(), time.perf_counter()
    model.fit(X, y)
    fitted, memory = time.perf_counter(), peak_megabytes() - before
    model.predict(X)
    predicted = time.perf_counter()
    cost = -model.score(*simulated_cases(100_000, n_columns, n_classes, seed=2))
    return (
        f"| {n_rows:,} | {n_columns} | {n_classes} | {X.nbytes / 1e6:,.0f} | {fitted - started:.1f} | "
        f"{memory:,.0f} | {predicted - fitted:.3f} | {len(model.policy_.nodes)} | {cost:.2f} |"
    )


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["all", *SHAPES], default="all")
    part = parser.parse_args(arguments).part
    print("| rows | columns | classes | table, MB | fit, s | fit, MB more | predict, s | nodes | new cost |")
    print("|---" * 9 + "|")
    for name, shapes in SHAPES.items():
        for shape in shapes if part in ("all", name) else []:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                print(pool.submit(measure, *shape).result(), flush=True)


if __name__ == "__main__":
    main()
