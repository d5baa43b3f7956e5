"""The boxes of a flow chart."""

from typing import Any, NamedTuple


class Node(NamedTuple):
    """One box of the flow chart: a decision if it has no children, and otherwise a question."""

    #: The weight of the training cases that get here.
    support: float
    #: The mean cost per case from here on, on the training cases: tests and mistakes.
    expected_cost: float
    #: A leaf's decision.
    decision: Any = None
    #: The column asked about.
    column: Any = None
    #: The children's indices in ``Policy.nodes``. A test taken only to open its panel has one child.
    children: tuple[int, ...] = ()
    #: If set, values up to and including it go to the first child, and greater ones to the second.
    threshold: float | None = None
    #: Without a threshold, the answers that lead to each child.
    groups: tuple[tuple[Any, ...], ...] = ()
    #: The child for a blank, if training had blanks here. Otherwise a blank takes the fallback.
    blank: int | None = None
    #: The child for an answer never seen in training.
    fallback: int | None = None
    #: The probability of each of ``Policy.classes``, if the policy has classes.
    probabilities: tuple[float, ...] = ()
