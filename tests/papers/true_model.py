"""Exact costs under the distribution that ``tests.datasets.naive_bayes`` draws from."""

from functools import cache

import numpy as np

MISTAKE = 20


def true_cost(policy, p):
    """The expected cost of a policy. Column 0 is a coin, and each other equals the class with chance p."""
    cost = 0.0
    pending = [({}, np.array([0.5, 0.5]))]  # Some answers, and their probability together with each class.
    while pending:
        answers, joint = pending.pop()
        step = policy.next_step(answers)
        if step.test is None:
            cost += joint.sum() * step.test_cost + joint[1 - step.decision] * MISTAKE
            continue
        agrees = 0.5 if step.test == 0 else p
        pending.append(({**answers, step.test: 0}, joint * [agrees, 1 - agrees]))
        pending.append(({**answers, step.test: 1}, joint * [1 - agrees, agrees]))
    return cost


def enumerated_cost(policy, p):
    """The same from every possible case at once, which is quicker where scores make the paths long."""
    n_tests = len(policy.columns)
    X = (np.arange(2**n_tests, dtype=np.int32)[:, None] >> np.arange(n_tests, dtype=np.int32) & 1).astype(
        np.int8
    )
    ones = X[:, 1:].sum(axis=1)
    joint = np.array(
        [p**agreeing * (1 - p) ** (n_tests - 1 - agreeing) / 4 for agreeing in (n_tests - 1 - ones, ones)]
    )
    mistakes = joint[1 - policy.predict(X), np.arange(len(X))]
    return float(joint.sum(axis=0) @ policy.test_cost(X) + MISTAKE * mistakes.sum())


def least_true_cost(tests, p, c):
    """What the best policy costs. The useful tests are alike, so a state is a count of zeros and ones."""

    @cache
    def value(zeros, ones):
        joint = [p**zeros * (1 - p) ** ones / 2, (1 - p) ** zeros * p**ones / 2]
        decide = min(joint) * MISTAKE
        if zeros + ones == tests - 1:
            return decide
        return min(decide, sum(joint) * c + value(zeros + 1, ones) + value(zeros, ones + 1))

    return value(0, 0)
