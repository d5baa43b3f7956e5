"""The truth about each case: its class, its weight, and what each decision would cost."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csl._input.targets import Labels
from csl._input.weights import repeats, row_weights
from csl.costs.errors import ErrorCosts, Floats, expected_costs, incurred_costs
from csl.exceptions import InputError


@dataclass(frozen=True, eq=False)
class Truth:
    """The labels of some rows, with the costs of mistakes on them."""

    errors: ErrorCosts
    labels: NDArray[np.intp]  # Indices into errors.classes.
    weights: NDArray[np.float64]
    subgroups: Labels | None = None

    @classmethod
    def read(
        cls, error_costs: Any, y: Any, n_rows: int, classes: Any, sample_weight: Any, costs: Any
    ) -> Self:
        """Check the user's arguments against a table of ``n_rows``."""
        if n_rows == 0:
            raise InputError("X is empty: it has no rows (0 samples).")
        labels = Labels.read(y, n_rows)
        if error_costs is None and classes is None:
            labels.refuse_continuous()
        errors = ErrorCosts.read(error_costs, labels, classes, costs)
        return cls(errors, errors.class_indices(labels), row_weights(sample_weight, n_rows))

    @property
    def n_classes(self) -> int:
        return len(self.errors.classes)

    def take(self, rows: NDArray[np.intp]) -> Self:
        subgroups = self.subgroups and self.subgroups._replace(codes=self.subgroups.codes[rows])
        return type(self)(self.errors.take(rows), self.labels[rows], self.weights[rows], subgroups)

    def scaled(self, factor: float | Floats, surcharge: float | Floats = 0.0) -> Self:
        """The same cases at other error costs."""
        return replace(self, errors=self.errors.scaled(factor, surcharge))

    def class_weights(self) -> NDArray[np.float64]:
        return np.asarray(np.bincount(self.labels, self.weights, self.n_classes), dtype=np.float64)

    def class_cases(self) -> NDArray[np.float64]:
        """How many cases each class has, as evidence: weights that are no counts add none."""
        if (counts := repeats(self.weights)) is not None:
            return np.asarray(np.bincount(self.labels, counts, self.n_classes), dtype=np.float64)
        shares = self.weights / self.weights.max()
        total, squares = (np.bincount(self.labels, each, self.n_classes) for each in (shares, shares**2))
        return np.divide(total**2, squares, out=np.zeros(self.n_classes), where=squares > 0)

    def certainties(self) -> NDArray[np.float64]:
        """The labels as probabilities of 0 and 1, [row, class]."""
        return np.eye(self.n_classes)[self.labels]

    def losses(self, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        """The expected cost of each decision, [row, decision], if the classes had these probabilities."""
        return expected_costs(probabilities, self.errors.in_force)

    def loss_of(self, decisions: Any = slice(None)) -> NDArray[np.float64]:
        """What each row's decision costs, given its true class. By default, [row, decision] for all."""
        return incurred_costs(self.errors.in_force, self.labels, decisions)

    def cheapest_decision(self) -> int:
        """The one decision that costs least on all these rows."""
        return int(
            np.argmin([self.weights @ self.loss_of(each) for each in range(len(self.errors.decisions))])
        )
