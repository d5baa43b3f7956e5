"""How far branch and bound reaches, and how fast a policy predicts. Arguments choose the parts by name."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import csl
from tests import datasets


def timed(*size, rows=1000, seed=0, **arguments):
    data = datasets.naive_bayes(*size, rows=rows, seed=seed)
    started = time.perf_counter()
    result = csl.solve(csl.Problem.from_labels(*data), **arguments)
    return time.perf_counter() - started, result


def proofs():
    print("The slowest proof over c in (2, 0.5, 0.1) and seeds 0 to 4")
    for tests, p in [(16, 0.3), (20, 0.2), (20, 0.3), (22, 0.2), (22, 0.3)]:
        runs = [timed(tests, p, c, seed=seed) for c, seed in product((2, 0.5, 0.1), range(5))]
        assert all(result.optimal for _, result in runs)
        print(f"N = {tests}, p = {p}: {max(seconds for seconds, _ in runs):.2f} s", flush=True)


def weak():
    print("Weak tests, p = 0.4, within 30 s")
    for tests, c in [*product((16, 18), (0.5,)), *product((20,), (2, 0.5, 0.1)), (22, 0.5)]:
        seconds, result = timed(tests, 0.4, c, time_limit=30)
        bounds = "proved" if result.optimal else f"at least {result.lower_bound:.4f}"
        print(f"N = {tests}, c = {c}: {result.value:.4f}, {bounds}, {seconds:.1f} s", flush=True)


def threads():
    """The best of three. Two separate searches at once show what the machine's cores can give."""
    print("One thread, two threads, their ratio, and the same for two separate searches")
    for size, max_depth in [
        ((16, 0.4, 0.5), None),
        ((26, 0.3, 0.5), None),
        ((30, 0.3, 0.5), 6),
        ((20, 0.4, 0.1), 7),
    ]:
        problem = csl.Problem.from_labels(*datasets.naive_bayes(*size))
        search = partial(csl.solve, problem, max_depth=max_depth)
        ways = search, partial(search, n_jobs=2), partial(twice_at_once, search)
        alone, together, apart = np.min([[seconds_for(way) for way in ways] for _ in range(3)], axis=0)
        ratios = f"{alone / together:.2f}x, {2 * alone / apart:.2f}x"
        print(f"{size}, depth {max_depth}: {alone:.2f} s, {together:.2f} s, {ratios}", flush=True)


def twice_at_once(search):
    with ThreadPoolExecutor(2) as pool:
        for running in [pool.submit(search), pool.submit(search)]:
            running.result()


def anytime():
    print("N = 40, p = 0.42, c = 0.05, 5,000 rows")
    for arguments in [{"max_discrepancies": 0}, {"time_limit": 1}, {"time_limit": 10}]:
        seconds, result = timed(40, 0.42, 0.05, rows=5000, **arguments)
        print(
            f"{arguments}: {result.value:.4f}, at least {result.lower_bound:.4f}, {seconds:.2f} s", flush=True
        )


def prediction():
    print("A million rows through a policy, and through a scikit-learn tree with as many leaves")
    X, y, prices, errors = datasets.naive_bayes(12, 0.3, 0.5)
    new = datasets.naive_bayes(12, 0.3, 0.5, rows=10**6, seed=1)[0]
    for max_depth, dtype in product((3, None), (np.float32, np.int64)):
        policy = csl.solve(csl.Problem.from_labels(X, y, prices, errors), max_depth=max_depth).policy
        tree = DecisionTreeClassifier(max_leaf_nodes=len(policy.nodes) // 2 + 1, random_state=0).fit(X, y)
        rows = new.astype(dtype)
        ours, theirs = (min(seconds_for(model.predict, rows) for _ in range(5)) for model in (policy, tree))
        print(f"{len(policy.nodes)} nodes, {rows.dtype}: {1000 * ours:.0f} ms against {1000 * theirs:.0f} ms")


def requirements():
    """The same table twice: with each sum at the price of its inputs together, and with it requiring them."""
    print("24 simulated tests, and 48 sums of 10 to 19 of them, with 28 quantiles each on 12,000 rows")
    random = np.random.default_rng(0)
    effects, costs = random.normal(size=(12_000, 24)) * random.normal(size=24), random.uniform(0.3, 3, 24)
    inputs = {24 + i: random.choice(24, random.integers(10, 20), replace=False) for i in range(48)}
    X = np.column_stack([effects, *(effects[:, each].sum(axis=1) for each in inputs.values())])
    X = X.argsort(axis=0).argsort(axis=0) * 28 // len(X)
    chance = 1 / (1 + np.exp(-0.6 * effects.sum(axis=1)))
    price_lists = {
        "own prices": csl.PriceList([*costs, *(costs[each].sum() for each in inputs.values())]),
        "requirements": csl.PriceList([*costs, *[0] * 48], requires=inputs),
    }
    for (name, prices), max_spend in product(price_lists.items(), (None, 15)):
        problem = csl.Problem(
            X, np.column_stack([400 * chance, 100 * (1 - chance)]), prices, ordered=range(72)
        )
        search = partial(csl.solve, problem, max_discrepancies=3, split_penalty=0.02, max_spend=max_spend)
        print(
            f"{name}, max_spend={max_spend}: {min(seconds_for(search) for _ in range(3)):.2f} s", flush=True
        )


def seconds_for(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def main(chosen=()):
    for part in (proofs, weak, threads, anytime, requirements, prediction):
        if not chosen or part.__name__ in chosen:
            part()
            print()


if __name__ == "__main__":
    main(sys.argv[1:])
