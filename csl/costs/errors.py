"""What each decision costs, for each true class."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csl._input.arguments import finite_array, finite_number, per_row
from csl._input.capacity import MAX_DECISIONS, refuse_above
from csl._input.columns import in_order, is_blank, plain
from csl._input.messages import did_you_mean, listing, quoted
from csl._input.targets import factorize_labels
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
                cells.append(per_row(costs.get((true, decision), 0), n_rows, place))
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


def cost_of_each_decision(table: NDArray[np.float64], true: NDArray[np.intp]) -> NDArray[np.float64]:
    """[row, decision]: what each decision would cost, given each row's true class."""
    return table[true] if table.ndim == 2 else table[np.arange(len(true)), true]


@dataclass(frozen=True, eq=False)
class CostMatrix:
    """The cost of each decision for each class. The decisions are the classes, then any others."""

    classes: tuple[Hashable, ...]
    decisions: tuple[Hashable, ...]
    matrix: NDArray[np.float64]  # [true, decision]

    @classmethod
    def parse(cls, error_costs: Any, labels: Any, classes: Any = None) -> Self:
        """Read ``error_costs``: a mapping, a matrix, a labelled frame, or None for a cost of 1 per error."""
        if hasattr(error_costs, "index") and hasattr(error_costs, "columns"):
            cells = error_costs.to_dict("index")
            error_costs = {(true, name): cost for true, row in cells.items() for name, cost in row.items()}
        if hasattr(error_costs, "items"):
            return cls._from_mapping(error_costs)

        names = tuple(factorize_labels(labels)[1] if classes is None else map(plain, classes))
        refuse_above(MAX_DECISIONS, len(names), "There are {} classes")
        if len(set(names)) < len(names):
            raise InputError(f"classes names a class twice: {listing(names)}.")
        matrix = 1 - np.eye(len(names)) if error_costs is None else finite_array(error_costs, "error_costs")
        if matrix.shape != (len(names), len(names)):
            raise InputError(
                f"error_costs has the shape {matrix.shape}, and the classes are {listing(names)}. Give a "
                f"{len(names)} by {len(names)} matrix [true, decision], name its classes with classes=, "
                "or give a mapping {(true, decision): cost}."
            )
        ordered = tuple(in_order(names))
        order = [names.index(name) for name in ordered]
        return cls(ordered, ordered, matrix.take(order, axis=0).take(order, axis=1))

    @classmethod
    def _from_mapping(cls, error_costs: Any) -> Self:
        costs = {}
        for pair, cost in error_costs.items():
            if not isinstance(pair, tuple) or len(pair) != 2 or any(map(is_blank, pair)):
                raise InputError(f"error_costs has the key {quoted(pair)}. Keys are pairs (true, decision).")
            true, decision = map(plain, pair)
            costs[true, decision] = finite_number(cost, _cost_of(true, decision))
        if not costs:
            raise InputError("error_costs is empty.")

        classes = in_order({true for true, _ in costs})
        decisions = classes + in_order({decision for _, decision in costs}.difference(classes))
        refuse_above(MAX_DECISIONS, len(decisions), "error_costs names {} decisions")
        for true in classes:
            for decision in decisions:
                if true != decision and (true, decision) not in costs:
                    raise InputError(f"{_cost_of(true, decision)} is missing from error_costs.")
        matrix = [[costs.get((true, decision), 0.0) for decision in decisions] for true in classes]
        return cls(tuple(classes), tuple(decisions), np.array(matrix))

    def encode(self, y: Any) -> NDArray[np.intp]:
        """Each label's index in ``classes``."""
        codes, labels = factorize_labels(y)
        index = {name: position for position, name in enumerate(self.classes)}
        for code, label in enumerate(labels):
            if label not in index:
                raise InputError(
                    f"The label {quoted(label)} (row {np.argmax(codes == code)} of y) has no error costs. "
                    f"They cover {listing(self.classes)}.{did_you_mean(label, self.classes)}"
                )
        return np.array([index[label] for label in labels], dtype=np.intp)[codes]


def _cost_of(true: Hashable, decision: Hashable) -> str:
    return f"The cost of deciding {quoted(decision)} when the truth is {quoted(true)}"
