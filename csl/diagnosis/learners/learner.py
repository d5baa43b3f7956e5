"""What the ways to learn a policy have in common."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

from csl.diagnosis.progress import Listener, Progress
from csl.diagnosis.teacher.teacher import Teacher
from csl.diagnosis.training.cases import TrainingCases, Variation
from csl.exceptions import SearchInterrupted
from csl.policy import Policy
from csl.problem import Problem
from csl.result import Result
from csl.solver import solve


class Learned(NamedTuple):
    policy: Policy
    #: That of the search behind it, if there was one.
    result: Result | None
    #: If the constraints cannot all be met, the message that says so. The policy is then the nearest.
    shortfall: str | None = None
    #: If caution kept the policy from a saving that the rows show, the message that says so.
    caution: str | None = None


class Learner(Protocol):
    """Learns in two steps. The first ignores the costs of errors, so a sweep over them takes it once."""

    def study(self, cases: TrainingCases, listener: Listener) -> "Student": ...


class Student(Protocol):
    """A learner that has studied some cases."""

    @property
    def teacher(self) -> Teacher | None: ...

    def learn(self, variation: Variation, listener: Listener) -> Learned: ...


def search(
    problem: Problem, options: Mapping[str, Any], listener: Listener, present: Callable[[Result], Result]
) -> Result:
    """Solve. If Ctrl-C ends the search, the user gets what ``present`` makes of its result."""
    listener(Progress("search"))
    try:
        return solve(
            problem,
            **options,
            progress=lambda lower, upper: listener(Progress("search", lower=lower, upper=upper)),
        )
    except SearchInterrupted as interruption:
        raise SearchInterrupted(present(interruption.result)) from None
