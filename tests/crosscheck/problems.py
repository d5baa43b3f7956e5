"""Small random problems with everything that a Problem can say."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

import csl
from tests.crosscheck.brute_force import Spec


def random_spec(random, most_rows=14, most_columns=4, sizes=(1, 2, 2, 2, 3, 4, 6), ordered_share=0.35):
    """``random`` is a random.Random, so that seeds and Hypothesis can both drive it.

    ``sizes`` are the numbers of answers that a column may have.
    """
    n_rows, n_columns = random.randint(1, most_rows), random.randint(1, most_columns)
    columns = []
    for _ in range(n_columns):
        answers = [*range(random.choice(sizes)), *[None] * (random.random() < 0.25)]
        duplicate = columns and random.random() < 0.1
        columns.append(
            random.choice(columns) if duplicate else [random.choice(answers) for _ in range(n_rows)]
        )

    def losses():
        return [random.choice([0, 0, 0, 5, 10, 20, 37.5, 60, -10]) for _ in range(n_decisions)]

    n_decisions = random.choice([1, 2, 2, 2, 2, 3, 3, 5])
    by_class = [losses() for _ in range(random.randint(2, 4))]
    by_row = random.random() < 0.3
    weights = [1] * n_rows
    if random.random() < 0.4:
        weights = [1, *[random.choice([0, 0.5, 1, 2, 3, 10]) for _ in range(n_rows - 1)]]

    shared = random.random() < 0.3
    tests = [random.randint(0, column) if shared else column for column in range(n_columns)]
    test_of = [sorted(set(tests)).index(test) for test in tests]
    prices = [random.choice([0, 0.1, 0.5, 1, 1, 2, 4, 7.25]) for _ in set(tests)]
    in_panels = random.random() < 0.4
    panels = [random.choice([None, "a", "a", "b"]) if in_panels else None for _ in prices]
    order = random.sample(range(len(prices)), len(prices) * (random.random() < 0.35))
    requires = {test: [each for each in order[:at] if random.random() < 0.5] for at, test in enumerate(order)}
    return Spec(
        X=[list(row) for row in zip(*columns, strict=True)],
        losses=[losses() if by_row else random.choice(by_class) for _ in range(n_rows)],
        weights=weights,
        test_of=test_of,
        prices=prices,
        discounted=[
            p * random.choice([0, 0.5, 1]) if panel else p for p, panel in zip(prices, panels, strict=True)
        ],
        panels=panels,
        ordered=[column for column in range(n_columns) if random.random() < ordered_share],
        max_depth=random.choice([None, None, None, None, 0, 1, 2, 2, 3, 3]),
        split_penalty=random.choice([0, 0, 0, 0.05, 0.5]),
        min_support=random.choice([0, 0, 0, 2, 3]),
        requires=requires,
        max_spend=random.choice([0, 0.6, 1, 2, 3, 4.5, 8]) if random.random() < 0.3 else None,
    )


def many_thresholds(random, most_rows=18):
    """Ordered columns in which most rows differ, under a depth limit that brute force can reach."""
    spec = random_spec(random, most_rows, 3, sizes=(2, 9, 30, 30, 30), ordered_share=0.9)
    return replace(spec, max_depth=random.choice([2, 2, 3, 3, 4 if len(spec.X) < 12 else 3]))


def wide(random):
    """So many columns that a state's key takes several words, and that some divide the rows alike."""
    spec = random_spec(random, most_rows=10, most_columns=3)
    n_rows, n_tests, n_more = len(spec.X), len(spec.prices), random.randint(30, 45)
    more = [
        [random.choice([0, 0, 1, 1, 1, 2][: 5 + (i % 9 == 0)]) for _ in range(n_rows)] for i in range(n_more)
    ]
    n_new = random.choice([0, 1, 2])  # Few tests, or brute force would have too many sets of them.
    test_of = [n_tests + i if i < n_new else random.randrange(n_tests + n_new) for i in range(n_more)]
    prices = [random.choice([0, 0, 0.5]) for _ in range(n_new)]
    return replace(
        spec,
        X=[[*row, *added] for row, added in zip(spec.X, zip(*more, strict=True), strict=True)],
        test_of=spec.test_of + test_of,
        prices=spec.prices + prices,
        discounted=spec.discounted + prices,
        panels=spec.panels + [None] * n_new,
        ordered=spec.ordered + [len(spec.test_of) + i for i in range(0, n_more, 9)],
        max_depth=random.choice([2, 2, 3]),
    )


def learnable(random, n_rows=100):
    """Too large for brute force: numbers that tell of the class, so that the bounds have work to do."""
    spec = many_thresholds(random)
    n_decisions = random.choice([2, 2, 3, 4])
    X = [[random.randrange(24) for _ in spec.test_of] for _ in range(n_rows)]
    classes = [(row[0] // 9 + (row[-1] > 15) + (random.random() < 0.1)) % n_decisions for row in X]
    by_class = [[0 if d == c else 20 * (1 + c % 2) for d in range(n_decisions)] for c in range(n_decisions)]
    noise, blanks = random.choice([0, 0, 7]), random.choice([0, 0, 0.1])
    return replace(
        spec,
        X=[[None if random.random() < blanks else value for value in row] for row in X],
        losses=[[loss + round(noise * random.random(), 9) for loss in by_class[c]] for c in classes],
        weights=[1] * n_rows,
        max_depth=min(spec.max_depth, 3),
        min_support=random.choice([0, 0, 0, 2, 9]),
    )


def specs(kind=random_spec, **sizes):
    return st.randoms(use_true_random=True).map(lambda random: kind(random, **sizes))


def problem_of(spec):
    prices = csl.PriceList(
        spec.prices, panels=spec.panels, discounted=spec.discounted, requires=spec.requires
    )
    X = np.array(spec.X, dtype=float)
    return csl.Problem(X, spec.losses, prices, spec.test_of, spec.ordered, spec.weights)


def rules_of(spec):
    return {name: getattr(spec, name) for name in ("max_depth", "split_penalty", "min_support", "max_spend")}
