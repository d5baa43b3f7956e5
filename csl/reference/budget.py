"""The limits of a search on the reference engine."""

import time
from collections.abc import Callable

from csl._engine.limits import Limits
from csl.reference.mdp import Cost

_SECONDS_BETWEEN_REPORTS = 0.1

# About what CPython takes for a node, and for each row that a state lists.
_BYTES_PER_NODE = 400
_BYTES_PER_ROW = 8


class LimitReached(Exception):
    """Unwinds a search. Its argument is the stop reason."""


class Budget:
    """Counts work, nodes and memory, and raises LimitReached before a limit is passed."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.work = self.or_nodes = self.and_nodes = self.expansions = self.memory = self.peak_memory = 0
        self.bounds: Callable[[], tuple[Cost, Cost]] | None = None
        self.next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS

    def spend(self, work: int) -> None:
        if self.work + work > self.limits.max_work:
            raise LimitReached("max_work")
        self.work += work
        now = time.monotonic()
        if now >= self.limits.deadline:
            raise LimitReached("time_limit")
        if now >= self.next_report and self.limits.progress and self.bounds:
            self.limits.progress(*self.bounds())
            self.next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS

    def count(self, or_nodes: int, and_nodes: int) -> None:
        """The first state is always allowed."""
        if self.or_nodes and self.or_nodes + self.and_nodes + or_nodes + and_nodes > self.limits.max_nodes:
            raise LimitReached("max_nodes")
        self.or_nodes += or_nodes
        self.and_nodes += and_nodes

    def reserve(self, nodes: int, rows: int) -> bool:
        """Whether there is memory for these as well."""
        memory = self.memory + nodes * _BYTES_PER_NODE + rows * _BYTES_PER_ROW
        if memory > self.limits.max_memory:
            return False
        self.memory, self.peak_memory = memory, max(self.peak_memory, memory)
        return True
