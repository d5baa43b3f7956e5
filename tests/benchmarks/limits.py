"""How long after its time limit, or after Ctrl-C, a search returns."""

import signal
import time

import numpy as np

import csl
from csl.exceptions import SearchInterrupted
from tests import datasets

SEARCHES = [("exhaustive", 1), ("aostar", 1), ("branch_and_bound", 1), ("branch_and_bound", 2)]


def problems():
    """Each with the moments at which to stop. The early ones fall in the preprocessing."""
    yield "5,000 x 40", csl.Problem.from_labels(*datasets.naive_bayes(40, 0.42, 0.05, rows=5000)), (0.01, 2)
    many = datasets.naive_bayes(30, 0.42, 0.05, rows=10**6)
    yield "1,000,000 x 30", csl.Problem.from_labels(*many), (0.01, 0.15, 0.6)
    random = np.random.default_rng(0)
    X, losses = random.integers(0, 5000, (100_000, 20)), random.random((100_000, 3))
    yield "100,000 x 20 ordered", csl.Problem(X, losses, 0.001, ordered=range(20)), (0.01, 0.6)


def delay(problem, moment, by_ctrl_c, **arguments):
    started = time.perf_counter()
    if by_ctrl_c:
        signal.setitimer(signal.ITIMER_REAL, moment)
    try:
        result = csl.solve(problem, time_limit=None if by_ctrl_c else moment, **arguments)
    except SearchInterrupted as interruption:
        result = interruption.result
    assert result.stop_reason == ("interrupted" if by_ctrl_c else "time_limit")
    return time.perf_counter() - started - moment


def main():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    print(f"{'the longest delay, in ms':<56}{'time limit':>10}{'Ctrl-C':>8}")
    for name, problem, moments in problems():
        runs = [(method, n_jobs, "compiled") for method, n_jobs in SEARCHES]
        runs += [("aostar", 1, "reference"), ("branch_and_bound", 1, "reference")]
        for method, n_jobs, engine in runs:
            options = {"method": method, "n_jobs": n_jobs, "engine": engine}
            late = [max(delay(problem, at, ctrl_c, **options) for at in moments) for ctrl_c in (False, True)]
            print(
                f"{name:<22}{f'{method} x{n_jobs}, {engine}':<34}{1000 * late[0]:10.0f}{1000 * late[1]:8.0f}"
            )


if __name__ == "__main__":
    main()
