"""Training cases as a fit sees them: raw columns with their prices, and the truth about each row."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csl._input.capacity import MAX_COLUMNS, refuse_above
from csl._input.columns import Columns, blocks, is_numeric
from csl._input.messages import quoted
from csl.costs import PriceList
from csl.costs.errors import ErrorCosts
from csl.costs.prices import price_columns
from csl.diagnosis.training.misleading_columns import (
    looks_like_identifier,
    warn_of_identifiers,
    warn_of_telling_blanks,
)
from csl.diagnosis.training.truth import Truth
from csl.exceptions import InputError
from csl.policy import Node, Policy


@dataclass(frozen=True, eq=False)
class Frame:
    """The least that a policy needs of a data frame: named columns of one length."""

    cells: Mapping[Hashable, NDArray[Any]]
    n_rows: int

    @property
    def columns(self) -> tuple[Hashable, ...]:
        return tuple(self.cells)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.cells)

    def __getitem__(self, column: Hashable) -> NDArray[Any]:
        return self.cells[column]

    def take(self, rows: NDArray[np.intp] | slice) -> "Frame":
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        return Frame({column: cells[rows] for column, cells in self.cells.items()}, n_rows)


@dataclass(frozen=True, eq=False)
class TrainingCases:
    """Rows of positive weight, with the columns that a policy may ask about."""

    frame: Frame
    truth: Truth
    columns: tuple[Hashable, ...]  # Every column of X, usable or not.
    test_of: dict[Hashable, Hashable]  # The test of each usable column.
    prices: PriceList
    categorical: frozenset[Hashable]
    rows: NDArray[np.intp] | None = None  # Where the rows are in X, if some were dropped.

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        test_costs: Any,
        error_costs: Any,
        *,
        test_of: Any = None,
        classes: Any = None,
        sample_weight: Any = None,
        costs: Any = None,
    ) -> Self:
        """Check the arguments of a fit, and warn of columns that would mislead it."""
        table = Columns(X)
        if not table.names:
            raise InputError(
                f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required."
            )
        refuse_above(MAX_COLUMNS, len(table.names), "X has {} columns")
        truth = Truth.read(error_costs, y, table.n_rows, classes, sample_weight, costs)
        prices, tests = price_columns(test_costs, table.names, test_of)
        cells = {column: _finite(table[column], column) for column in tests}
        categorical = frozenset(column for column in tests if _is_categorical(X, column, cells[column]))
        cases = cls(Frame(cells, table.n_rows), truth, table.names, tests, prices, categorical)
        if not truth.weights.all():
            rows = np.flatnonzero(truth.weights)
            cases = replace(cases.take(rows), rows=rows)

        identifiers = [name for name in tests if looks_like_identifier(name, cases.frame[name])]
        usable = {column: test for column, test in tests.items() if column not in identifiers}
        warn_of_identifiers(identifiers)
        warn_of_telling_blanks({column: cases.frame[column] for column in usable}, cases.truth)
        return replace(cases, test_of=usable)

    @property
    def errors(self) -> ErrorCosts:
        return self.truth.errors

    def take(self, rows: NDArray[np.intp]) -> Self:
        return replace(self, frame=self.frame.take(rows), truth=self.truth.take(rows), rows=None)

    def scaled(self, factor: float) -> Self:
        """The same cases with every error cost multiplied by ``factor``."""
        return replace(self, truth=self.truth.scaled(factor))

    def policy(self, nodes: list[Node]) -> Policy:
        """A policy over these columns, prices and decisions."""
        errors = self.errors
        return Policy(tuple(nodes), self.columns, self.test_of, self.prices, errors.decisions, errors.classes)


def leaves_of(policy: Policy, frame: Frame) -> NDArray[np.int32]:
    """The leaf of each row. Routing copies the columns, so it takes a block of rows at a time."""
    if not policy.nodes[0].children:  # The frame may have no columns at all.
        return np.zeros(frame.n_rows, dtype=np.int32)
    return np.concatenate([policy.apply(frame.take(rows)) for rows in blocks(frame.n_rows)])


def _finite(cells: NDArray[Any], column: Hashable) -> NDArray[Any]:
    if cells.dtype.kind == "f" and (infinite := np.isinf(cells)).any():
        raise InputError(
            f"The column {quoted(column)} is infinite in row {np.argmax(infinite)}. Use NaN for no result."
        )
    return cells


def _is_categorical(X: Any, column: Hashable, cells: NDArray[Any]) -> bool:
    """Text and booleans are categories, and so are the numbers of an unordered pandas categorical."""
    if cells.dtype.kind == "b" or not is_numeric(cells):
        return True
    return hasattr(X, "columns") and getattr(X[column].dtype, "ordered", None) is False
