"""Many rows at once through a policy."""

from collections.abc import Hashable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._engine.compiled import follow
from csl._engine.routes import Routes
from csl._input.columns import Columns, is_numeric, plain
from csl._input.messages import quoted
from csl.exceptions import InputError
from csl.policy.nodes import Node

# Floats hold every whole number below this, so such answers can stand for themselves.
_EXACT_IN_FLOAT = 2**53
_UNSEEN = -1.0


class Router:
    """Finds the leaf of each row. Text answers are numbered first, so that the walk sees only numbers."""

    def __init__(self, nodes: Sequence[Node], columns: Sequence[Hashable]) -> None:
        self._position = {column: position for position, column in enumerate(columns)}
        answers: dict[Hashable, dict[Any, None]] = {}
        for node in nodes:
            if node.children:
                seen = answers.setdefault(node.column, {})
                seen.update(dict.fromkeys(answer for group in node.groups for answer in group))
        self._asked = list(answers)
        self._thresholded = {node.column for node in nodes if node.threshold is not None}
        self._numbering = {
            column: {answer: float(number) for number, answer in enumerate(seen)}
            for column, seen in answers.items()
            if not all(isinstance(answer, Real) and abs(float(answer)) < _EXACT_IN_FLOAT for answer in seen)
        }
        self._routes = self._tabulate(nodes)

    def leaves(self, table: Columns) -> NDArray[np.int32]:
        """The index of each row's leaf."""
        by_name = table.named and (any(map(table.__contains__, self._position)) or self._has_names())
        if not by_name and len(table.names) != len(self._position):
            raise InputError(f"X has {len(table.names)} columns, and the policy has {len(self._position)}.")
        if not self._asked:
            return np.zeros(table.n_rows, dtype=np.int32)
        if table.matrix is not None and not self._numbering:
            positions = np.array([self._position[column] for column in self._asked], dtype=np.int32)
            return follow(self._routes._replace(column=positions[self._routes.column]), table.matrix)

        matrix = np.empty((table.n_rows, len(self._asked)), order="F")
        for slot, column in enumerate(self._asked):
            values = table[column if by_name else table.names[self._position[column]]]
            matrix[:, slot] = self._as_numbers(values, column)
        return follow(self._routes, matrix)

    def _has_names(self) -> bool:
        return any(isinstance(column, str) for column in self._position)

    def _as_numbers(self, values: NDArray[Any], column: Hashable) -> Any:
        if column in self._numbering:
            number_of = {**self._numbering[column], None: np.nan}.get
            return [number_of(value, _UNSEEN) if value == value else np.nan for value in values.tolist()]
        if is_numeric(values):
            return values
        if column in self._thresholded:
            return [np.nan if value is None else as_number(value, column) for value in values.tolist()]
        # Text among numeric answers was never seen, and no numeric answer here is infinite.
        return [value if value is None or isinstance(value, Real) else np.inf for value in values.tolist()]

    def _tabulate(self, nodes: Sequence[Node]) -> Routes:
        slot = {column: position for position, column in enumerate(self._asked)}
        intervals = [self._intervals(node) for node in nodes]
        blank = [node.fallback if node.blank is None else node.blank for node in nodes]
        return Routes(
            column=np.array([slot[node.column] if node.children else 0 for node in nodes], dtype=np.int32),
            blank=np.array([child or 0 for child in blank], dtype=np.int32),
            first=np.cumsum([0, *map(len, intervals)]).astype(np.int32),
            upper=np.array([upper for each in intervals for upper, _ in each], dtype=np.float64),
            child=np.array([child for each in intervals for _, child in each], dtype=np.int32),
        )

    def _intervals(self, node: Node) -> list[tuple[float, Any]]:
        if not node.children:
            return []
        if node.threshold is not None:
            return [(node.threshold, node.children[0]), (np.inf, node.children[1])]
        numbering = self._numbering.get(node.column)
        points = sorted(
            (float(answer) if numbering is None else numbering[answer], child)
            for group, child in zip(node.groups, node.children, strict=True)
            for answer in group
            if child != node.fallback
        )
        intervals = []
        for point, child in points:
            intervals += [(float(np.nextafter(point, -np.inf)), node.fallback), (point, child)]
        return [*intervals, (np.inf, node.fallback)]


def as_number(value: Any, column: Hashable) -> float:
    """An answer to a threshold question."""
    if not isinstance(plain(value), Real | Decimal):
        raise InputError(f"The column {quoted(column)} holds numbers, and {quoted(value)} is not one.")
    return float(value)
