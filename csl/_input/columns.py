"""Arrays and data frames as named NumPy columns, with one spelling of a blank."""

from collections import Counter
from collections.abc import Hashable, Iterator
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.messages import did_you_mean, listing, quoted
from csl.exceptions import InputError


class _CellTypeError(InputError, TypeError):
    """A cell holds something like a list. scikit-learn's callers expect a TypeError for that."""


class Columns:
    """A table of cases. Columns are known by name in a pandas or Polars frame, and by position otherwise.

    A column comes out as numbers or booleans, with NaN for a blank, or as objects, with None for a blank.
    """

    names: tuple[Hashable, ...]
    named: bool
    n_rows: int
    #: The whole table, if it is one array of numbers.
    matrix: NDArray[Any] | None

    def __init__(self, X: Any) -> None:
        self.named = hasattr(X, "columns")
        self._table: Any = X if self.named else two_dimensional(X)
        self.names = tuple(map(plain, X.columns)) if self.named else tuple(range(self._table.shape[1]))
        self.n_rows = self._table.shape[0]
        self.matrix = None if self.named or not is_numeric(self._table) else self._table
        self._positions = {name: position for position, name in enumerate(self.names)}
        if len(self._positions) < len(self.names):
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise InputError(f"X has more than one column named {listing(repeated)}.")

    def __contains__(self, name: Hashable) -> bool:
        return name in self._positions

    def __getitem__(self, name: Hashable) -> NDArray[Any]:
        if name not in self:
            raise InputError(f"X has no column {quoted(name)}.{did_you_mean(name, self.names)}")
        return as_column(self._table[name] if self.named else self._table[:, self._positions[name]])


def two_dimensional(X: Any) -> NDArray[Any]:
    if hasattr(X, "toarray"):
        raise InputError("Sparse input is not supported. Pass X.toarray().")
    try:
        table = _as_array(X)
    except InputError:
        raise
    except ValueError as error:
        raise InputError("X must be a table, and its rows differ in length.") from error
    if table.ndim != 2:
        raise InputError(
            f"X must be a table of rows by columns, and has the shape {table.shape}. "
            "Reshape your data, with X.reshape(1, -1) if it is one case."
        )
    return table


def _as_array(values: Any) -> NDArray[Any]:
    if np.ma.is_masked(values):
        return np.where(values.mask, np.array(None), values.data)
    array = np.asarray(values)
    if array.dtype.kind == "U" and not isinstance(values, np.ndarray):
        return np.asarray(values, dtype=object)  # NumPy would turn the numbers among the text into text.
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported.")
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_column(values: Any) -> NDArray[Any]:
    """One column, series or list as numbers if all its values are numbers or blank, else as objects."""
    array = _as_array(values)
    if is_numeric(array):
        return array
    if array.dtype.kind == "m":
        return array / np.timedelta64(1, "D")  # Durations count in days.
    if array.dtype.kind == "M":
        return np.where(np.isnat(array), np.array(None), array.astype(str).astype(object))
    objects = array.astype(object, copy=False)
    kinds = set(map(type, objects.flat))
    if kinds <= {str, type(None)} and str in kinds:
        return objects
    objects = _without_blanks(objects)
    kinds = set(map(type, objects.flat)) - {type(None)}
    if not all(issubclass(kind, Real | Decimal | np.bool_) for kind in kinds):
        return objects
    if kinds and kinds <= {bool, np.bool_}:
        return objects if None in objects.tolist() else objects.astype(bool)
    if kinds == {int} and None not in objects.tolist() and np.abs(objects).max() < 2**63:
        return objects.astype(np.int64)
    return objects.astype(np.float64)


def is_numeric(array: NDArray[Any]) -> bool:
    """Whether an array holds numbers or booleans."""
    return array.dtype.kind in "biuf"


def is_blank(value: object) -> bool:
    """Whether one value is None, NaN, or pandas' NA or NaT."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value.
        return True


def blanks(column: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows of a column from this module are blank."""
    return column != column if is_numeric(column) else np.equal(column, np.array(None))


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it stands for."""
    return value.item() if isinstance(value, np.generic) else value


_without_blanks = np.frompyfunc(lambda value: None if is_blank(value) else plain(value), 1, 1)


def blocks(n_rows: int, size: int = 65_536) -> Iterator[slice]:
    """Runs of rows, for work whose memory would otherwise be many times the table's."""
    return (slice(start, start + size) for start in range(0, n_rows, size))


def in_order(values: Any) -> list[Any]:
    """Values sorted, with numbers before text where they are mixed, and the blank last."""
    known = [value for value in values if value is not None]
    try:
        known.sort()
    except TypeError:
        known.sort(key=lambda value: (0, value, "") if isinstance(value, Real) else (1, 0, str(value)))
    return known if len(known) == len(values) else [*known, None]


def factorize(column: NDArray[Any]) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's index among a column's sorted distinct values, and those values. A blank is None, last."""
    if column.dtype.kind in "iu" and column.size and column.min() >= 0 and column.max() < 2**16:
        occurs = np.bincount(column.astype(np.intp, copy=False)) > 0  # Counting beats sorting.
        return (np.cumsum(occurs) - 1)[column], np.flatnonzero(occurs).tolist()
    if is_numeric(column):
        distinct = np.unique(column)
        values = [None if value != value else value for value in distinct.tolist()]
        return np.searchsorted(distinct, column), values
    cells = column.tolist()
    try:
        values = in_order(set(cells))
    except TypeError as error:
        raise _CellTypeError(
            f"Every argument must be a string or a number, in every cell: {error}."
        ) from error
    index = {value: code for code, value in enumerate(values)}
    return np.fromiter(map(index.__getitem__, cells), dtype=np.intp, count=len(cells)), values
