"""One exact solve by a peer or by csl, in a child process: a peer can crash, and ignores Ctrl-C."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

import csl
from tests import datasets

PEER_TIME_LIMIT = 120
REPEAT_FOR_SECONDS = 0.5


class Run(NamedTuple):
    seconds: float
    megabytes: float  # The rise in the process's peak resident memory.
    value: float | None = None
    optimal: bool = False


def load(case):
    """The raw arrays of a real or a synthetic case, in the form of datasets.lomax_arrays."""
    if isinstance(case, str):
        return datasets.lomax_arrays(case)
    X, y, prices, errors = datasets.naive_bayes(*case)
    return X, y, np.array(errors, float), [(i, price, price, str(i), i, i) for i, price in enumerate(prices)]


def ours(X, y, errors, tests, max_depth):
    def fit():
        result = csl.solve(datasets.lomax_problem(X, y, errors, tests), max_depth=max_depth)
        return result.value, result.optimal

    return fit


def pystreed(X, y, errors, tests, max_depth):
    from pystreed import STreeDCostSensitiveClassifier
    from pystreed.data import CostSpecifier, FeatureCostSpecifier

    def fit():
        costs = CostSpecifier(errors.tolist(), [FeatureCostSpecifier(*test[1:]) for test in tests])
        depth = X.shape[1] if max_depth is None else max_depth
        STreeDCostSensitiveClassifier(max_depth=depth, time_limit=PEER_TIME_LIMIT).fit(X, y, costs)
        return ()

    return fit


def measure(solver, case, max_depth):
    """From the raw arrays to the policy, after imports and a warm-up."""
    solver(*load((3, 0.2, 0.5, 50)), 2)()
    return timed(solver(*load(case), max_depth))


def timed(fit):
    """A short run is repeated, and gives its median time."""
    before = reset_peak_memory()
    times = []
    while sum(times) < REPEAT_FOR_SECONDS:
        started = time.perf_counter()
        outcome = fit()
        times.append(time.perf_counter() - started)
        if len(times) == 1:
            megabytes = peak_memory() - before
    return Run(float(np.median(times)), megabytes, *outcome)


def peak_memory():
    try:
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
    except OSError:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def reset_peak_memory():
    """Where the system allows it, forget the peak that making the data left."""
    try:
        with open("/proc/self/clear_refs", "w") as file:
            file.write("5")
    except OSError:
        pass
    return peak_memory()


def in_child(function, *arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["pystreed", "tests.benchmarks.peer"])
    with ProcessPoolExecutor(1, context) as child:
        return child.submit(function, *arguments).result()
