"""Whether to test at all, when a policy barely beats deciding at once."""

import math

import numpy as np

from csl.diagnosis.cases import Cases, leaves_of
from csl.diagnosis.evaluation import Ledger
from csl.diagnosis.lesson import Lesson
from csl.diagnosis.weights import effective_cases
from csl.policy import Node, Policy

# The search keeps what looks best, so its saving is too high. Below this, new cases tend to show a loss.
_LEAST_STANDARD_ERRORS = 0.75


def unless_doubtful(policy: Policy, value: float, lesson: Lesson, cases: Cases) -> Policy:
    """The policy, or no test if its saving is small beside the standard error on the real cases.

    ``value`` is the policy's cost on the lesson's table.
    """
    table, outcomes = lesson.table.outcomes, cases.outcomes
    at_once = np.average(table.losses(lesson.probabilities), axis=0, weights=table.weights)
    decision = int(np.argmin(at_once))
    if (saving := float(at_once[decision]) - value) <= 0:
        return policy

    ledger = Ledger.of_policy(policy, leaves_of(policy, cases.frame), outcomes)
    by_row = (
        outcomes.loss_of(decision) - outcomes.loss_of(ledger.decisions()) - ledger.test_costs()
    ) / saving
    shares = outcomes.weights / outcomes.weights.sum()
    relative_error = math.sqrt(shares @ (by_row - shares @ by_row) ** 2 / effective_cases(outcomes.weights))
    if _LEAST_STANDARD_ERRORS * relative_error < 1:
        return policy
    return cases.policy([Node(0, 0, decision=cases.errors.decisions[decision])])
