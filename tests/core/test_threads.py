"""Threads within a search, searches within threads, and forks after either."""

import multiprocessing
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import csl
from tests import datasets


def hard(seed=0):
    return csl.Problem.from_labels(*datasets.naive_bayes(11, 0.3, 0.3, seed=seed))


def with_thresholds(n_answers=12):
    random = np.random.default_rng(0)
    X = random.integers(0, n_answers, (400, 5))
    return csl.Problem(X, random.random((400, 3)) * X[:, :3] * 12 / n_answers, 0.05, ordered=range(5))


@pytest.mark.parametrize("n_jobs", [2, 5])
@pytest.mark.parametrize(
    ("problem", "arguments"),
    [
        (hard(), {}),
        (hard(1), {"max_depth": 6}),
        (hard(2), {"max_discrepancies": 8}),
        (hard(3), {"max_memory": 1_000_000}),
        (with_thresholds(), {"max_depth": 4}),
        (with_thresholds(n_answers=400), {"max_depth": 3}),
    ],
)
def test_a_finished_search_gives_the_same_policy_on_any_number_of_threads(problem, arguments, n_jobs):
    alone = csl.solve(problem, **arguments)
    together = csl.solve(problem, n_jobs=n_jobs, **arguments)
    assert alone.work > 2**21  # Less would not start the threads.
    assert (together.policy, together.optimal, together.stop_reason) == (
        alone.policy,
        alone.optimal,
        "finished",
    )


def test_a_stopped_search_leaves_no_thread_behind():
    before = threading.active_count()
    problem = csl.Problem.from_labels(*datasets.naive_bayes(30, 0.42, 0.05))
    result = csl.solve(problem, n_jobs=3, max_work=10**7)
    assert result.stop_reason == "max_work" and result.lower_bound < result.value
    assert threading.active_count() == before


def test_threads_solve_one_problem_at_once_and_share_one_policy():
    X, y, prices, errors = datasets.naive_bayes(8, 0.3, 0.5)
    problem = csl.Problem.from_labels(X, y, prices, errors)
    shared = csl.solve(problem).policy

    def work(method):
        return csl.solve(problem, method).policy, shared.test_cost(X) + 20 * (shared.predict(X) != y)

    with ThreadPoolExecutor(6) as threads:
        for policy, costs in threads.map(work, ["aostar", "exhaustive", "branch_and_bound"] * 4):
            assert policy == shared and costs.mean() == pytest.approx(3.925)


def test_the_core_leaves_a_free_threaded_python_without_its_lock():
    for method in ("branch_and_bound", "aostar", "exhaustive"):
        csl.solve(hard(), method, max_depth=1)
    has_lock = getattr(sys, "_is_gil_enabled", lambda: True)()
    assert has_lock != bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


def value_on_two_threads():
    return csl.solve(hard(), n_jobs=2).value


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_a_fork_after_a_threaded_search_can_search_again():
    value = value_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply_async(value_on_two_threads).get(timeout=120) == value
