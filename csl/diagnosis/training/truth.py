"""The truth about each case: its class, its weight, and what each decision would cost."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csl._input.arguments import finite_array
from csl._input.capacity import MAX_DECISIONS, refuse_above
from csl._input.columns import as_column, factorize
from csl._input.weights import row_weights
from csl.costs.errors import CostMatrix
from csl.exceptions import InputError


@dataclass(frozen=True, eq=False)
class Truth:
    """The labels of some rows, with the costs of mistakes on them."""

    errors: CostMatrix
    labels: NDArray[np.intp]  # Indices into errors.classes.
    weights: NDArray[np.float64]
    row_costs: NDArray[np.float64] | None = None  # [row, true, decision], in place of errors.matrix.

    @classmethod
    def read(
        cls, error_costs: Any, y: Any, n_rows: int, classes: Any, sample_weight: Any, costs: Any
    ) -> Self:
        """Check the user's arguments against a table of ``n_rows``."""
        if n_rows == 0:
            raise InputError("X is empty: it has no rows (0 samples).")
        errors = _read_errors(error_costs, y, classes)
        labels = errors.encode(y)
        if len(labels) != n_rows:
            raise InputError(f"X has {n_rows} rows, and y has {len(labels)} labels.")
        if costs is not None:
            costs, shape = finite_array(costs, "costs"), (n_rows, *errors.matrix.shape)
            if costs.shape != shape:
                raise InputError(
                    f"costs has the shape {costs.shape}. It must be {shape}: [row, true, decision]."
                )
        return cls(errors, labels, row_weights(sample_weight, n_rows), costs)

    @property
    def n_classes(self) -> int:
        return len(self.errors.classes)

    def take(self, rows: NDArray[np.intp]) -> Self:
        row_costs = None if self.row_costs is None else self.row_costs[rows]
        return replace(self, labels=self.labels[rows], weights=self.weights[rows], row_costs=row_costs)

    def scaled(self, factor: float) -> Self:
        """The same cases with every error cost multiplied by ``factor``."""
        row_costs = None if self.row_costs is None else self.row_costs * factor
        return replace(
            self, errors=replace(self.errors, matrix=self.errors.matrix * factor), row_costs=row_costs
        )

    def class_weights(self) -> NDArray[np.float64]:
        return np.asarray(np.bincount(self.labels, self.weights, self.n_classes), dtype=np.float64)

    def certainties(self) -> NDArray[np.float64]:
        """The labels as probabilities of 0 and 1, [row, class]."""
        return np.eye(self.n_classes)[self.labels]

    def losses(self, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        """The expected cost of each decision, [row, decision], if the classes had these probabilities."""
        if self.row_costs is None:
            return probabilities @ self.errors.matrix
        return np.einsum("rt,rtd->rd", probabilities, self.row_costs)

    def loss_of(self, decisions: NDArray[np.intp] | int) -> NDArray[np.float64]:
        """What each row's decision costs, given its true class."""
        if self.row_costs is None:
            return self.errors.matrix[self.labels, decisions]
        return self.row_costs[np.arange(len(self.labels)), self.labels, decisions]

    def cheapest_decision(self) -> int:
        """The one decision that costs least on all these rows."""
        return int(
            np.argmin([self.weights @ self.loss_of(each) for each in range(len(self.errors.decisions))])
        )


def _read_errors(error_costs: Any, y: Any, classes: Any) -> CostMatrix:
    if y is None:
        raise InputError("A diagnosis requires y to be passed, but the target y is None.")
    if error_costs is None and classes is None:  # Nothing else says that y holds classes, and how many.
        labels = factorize(as_column(y).ravel())[1]
        if any(isinstance(label, float) and not label.is_integer() for label in labels):
            raise InputError("Unknown label type: continuous. y must hold the class of each case.")
        refuse_above(MAX_DECISIONS, len(labels), "y has {} classes")
    return CostMatrix.parse(error_costs, y, classes)
