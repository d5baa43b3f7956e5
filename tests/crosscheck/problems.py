"""Small random problems with everything that a Problem can say."""

import numpy as np
from hypothesis import strategies as st

import csl
from tests.crosscheck.brute_force import Spec


def random_spec(random, most_rows=14, most_columns=4):
    """``random`` is a random.Random, so that seeds and Hypothesis can both drive it."""
    n_rows, n_columns = random.randint(1, most_rows), random.randint(1, most_columns)
    columns = []
    for _ in range(n_columns):
        answers = [*range(random.choice([1, 2, 2, 2, 3, 4, 6])), *[None] * (random.random() < 0.25)]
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
        ordered=[column for column in range(n_columns) if random.random() < 0.35],
        max_depth=random.choice([None, None, None, None, 0, 1, 2, 2, 3, 3]),
        split_penalty=random.choice([0, 0, 0, 0.05, 0.5]),
        min_support=random.choice([0, 0, 0, 2, 3]),
    )


def specs(**sizes):
    return st.randoms(use_true_random=True).map(lambda random: random_spec(random, **sizes))


def problem_of(spec):
    prices = csl.PriceList(spec.prices, panels=spec.panels, discounted=spec.discounted)
    X = np.array(spec.X, dtype=float)
    return csl.Problem(X, spec.losses, prices, spec.test_of, spec.ordered, spec.weights)


def rules_of(spec):
    return {"max_depth": spec.max_depth, "split_penalty": spec.split_penalty, "min_support": spec.min_support}
