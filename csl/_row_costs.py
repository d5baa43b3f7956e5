"""Costs that may differ from row to row: of decisions, and of contacts."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csl._arguments import finite_array, non_negative_number
from csl._columns import plain
from csl._messages import listing, quoted
from csl.costs import CostMatrix, factorize_labels
from csl.exceptions import InputError

#: Under scikit-learn's metadata routing, ``costs`` travels with its rows without being asked for.
COSTS_REQUESTED = {"costs": True}
ROUTING_HINT = (
    "Pass costs= here too. In a Pipeline or a search, turn on "
    "sklearn.set_config(enable_metadata_routing=True)."
)


@dataclass(frozen=True)
class CostAxes:
    """What the last two axes of a cost table, [true, decision], stand for."""

    classes: tuple[Hashable, ...]
    decisions: tuple[Hashable, ...]

    @classmethod
    def of(cls, costs: Any, labels: Any, classes: Any = None, decisions: Any = None) -> Self:
        """A mapping names its own axes. Those of an array are the sorted labels, unless they are named."""
        if hasattr(costs, "items"):
            named = CostMatrix.parse(dict.fromkeys(_by_pair(costs), 0), labels)
            return cls(named.classes, named.decisions)
        rows = tuple(factorize_labels(labels)[1] if classes is None else map(plain, classes))
        columns = rows if decisions is None else tuple(map(plain, decisions))
        for what, names in (("classes", rows), ("decisions", columns)):
            if len(set(names)) < len(names):
                raise InputError(f"{what} has a name twice: {listing(names)}.")
        return cls(rows, columns)

    def table(self, costs: Any, n_rows: int, what: str) -> NDArray[np.float64]:
        """The costs as [true, decision] if they are the same for all rows, else as [row, true, decision]."""
        if costs is None:
            return np.array(
                [[true != name for name in self.decisions] for true in self.classes], dtype=np.float64
            )
        if hasattr(costs, "items"):
            return self._from_pairs(_by_pair(costs), n_rows, what)
        table = finite_array(costs, what)
        shape = (len(self.classes), len(self.decisions))
        if table.shape not in (shape, (n_rows, *shape)):
            raise InputError(
                f"{what} has the shape {table.shape}. It must be {shape} for [true, decision], or "
                f"{(n_rows, *shape)} for [row, true, decision]. The classes are {listing(self.classes)} and "
                f"the decisions are {listing(self.decisions)}: name others in a mapping "
                f"{{(true, decision): cost}}."
            )
        return table

    def _from_pairs(self, costs: dict[Any, Any], n_rows: int, what: str) -> NDArray[np.float64]:
        cells = []
        for true in self.classes:
            for decision in self.decisions:
                place = f"{what}[{quoted(true)}, {quoted(decision)}]"
                if true != decision and (true, decision) not in costs:
                    raise InputError(f"{place} is missing.")
                cells.append(_per_row(costs.get((true, decision), 0), n_rows, place))
        table = np.stack(np.broadcast_arrays(*cells), axis=-1)
        return table.reshape(*table.shape[:-1], len(self.classes), len(self.decisions))

    def class_indices(self, y: Any) -> NDArray[np.intp]:
        """Each label's place on the first axis."""
        return _indices(y, self.classes, "label")

    def decision_indices(self, decided: Any) -> NDArray[np.intp]:
        """Each decision's place on the second axis."""
        return _indices(decided, self.decisions, "decision")


def _by_pair(costs: Any) -> dict[Any, Any]:
    """A mapping, or a frame with the true classes as its index, as ``{(true, decision): cost}``."""
    if hasattr(costs, "columns"):
        return {(true, name): cost for name, column in costs.items() for true, cost in column.items()}
    return dict(costs.items())


def _indices(values: Any, names: tuple[Hashable, ...], what: str) -> NDArray[np.intp]:
    codes, distinct = factorize_labels(values)
    for code, value in enumerate(distinct):
        if value not in names:
            raise InputError(
                f"The {what} {quoted(value)} (row {np.argmax(codes == code)}) has no costs. They cover "
                f"{listing(names)}."
            )
    return np.array([names.index(value) for value in distinct], dtype=np.intp)[codes]


def _per_row(costs: Any, n_rows: int, what: str) -> NDArray[np.float64]:
    array = finite_array(costs, what)
    if array.shape not in ((), (n_rows,)):
        raise InputError(
            f"{what} has the shape {array.shape}. It must be a number, or one for each of {n_rows} rows."
        )
    return array


def cost_of_each_decision(table: NDArray[np.float64], true: NDArray[np.intp]) -> NDArray[np.float64]:
    """[row, decision]: what each decision would cost, given each row's true class."""
    return table[true] if table.ndim == 2 else table[np.arange(len(true)), true]


def contact_costs(costs: Any, n_rows: int, what: str = "contact_cost") -> NDArray[np.float64]:
    """One cost of at least 0 per row, from a number or from one per row."""
    if np.isscalar(costs) or costs is None:
        return np.broadcast_to(non_negative_number(plain(costs), what), n_rows)
    array = np.broadcast_to(_per_row(costs, n_rows, what), n_rows)
    if (array < 0).any():
        row = np.argmax(array < 0)
        raise InputError(f"{what}[{row}] is {array[row]:g}. It cannot be negative.")
    return array
