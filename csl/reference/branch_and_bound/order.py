"""The order in which a state's questions are tried. It changes the work, and never the result."""

from collections import deque
from collections.abc import Iterator
from itertools import groupby

from csl.reference.mdp import Question


def coarse_to_fine(questions: list[Question]) -> Iterator[Question]:
    """Bisect each run of thresholds, so that those tried first refute the intervals between them."""
    intervals = deque(list(run) for _, run in groupby(questions, lambda each: (each.column, each.blanks_low)))
    while intervals:
        interval = intervals.popleft()
        middle = len(interval) // 2
        yield interval[middle]
        intervals.extend(filter(None, [interval[:middle], interval[middle + 1 :]]))
