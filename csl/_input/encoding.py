"""Raw tables, with text, dates and blanks, as numbers that scikit-learn's estimators can use."""

import re
import warnings
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import blanks, blocks, factorize, is_numeric
from csl._input.messages import quoted
from csl.exceptions import CslWarning, InputError

#: Only this many of a column's commonest categories get a 0/1 column each.
MOST_INDICATORS = 64
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SECONDS_PER_DAY = 86_400

#: One array per column: floats with NaN for a blank, or indices of categories.
Values = Sequence[NDArray[Any]]


@dataclass(frozen=True)
class NumberColumn:
    """A column of numbers, or of dates counted in days."""

    name: Hashable
    fill: float  # The median, which stands in for a blank.
    flags_blanks: bool  # Whether training had blanks, so that being blank can tell something.
    dates: bool = False

    def read(self, cells: NDArray[Any]) -> NDArray[np.float64]:
        return read_numbers(cells, self.name, self.dates)

    def features(self, numbers: NDArray[Any]) -> list[NDArray[Any]]:
        blank = np.isnan(numbers)
        filled = np.where(blank, self.fill, numbers)
        return [filled, blank] if self.flags_blanks else [filled]


@dataclass(frozen=True)
class TextColumn:
    """A column of categories. One that is not among the ``levels`` gets the index after the last."""

    name: Hashable
    levels: tuple[str | None, ...]  # The commonest first. None is the blank.

    def read(self, cells: NDArray[Any]) -> NDArray[np.int32]:
        codes, values = factorize(cells)
        index = {level: position for position, level in enumerate(self.levels)}
        return np.array([index.get(_spelling(value), len(index)) for value in values], dtype=np.int32)[codes]

    def features(self, codes: NDArray[Any], most: int = MOST_INDICATORS) -> list[NDArray[Any]]:
        return [codes == level for level in range(min(len(self.levels), most))]


@dataclass(frozen=True)
class Encoding:
    """How each column of the training table is read."""

    columns: tuple[NumberColumn | TextColumn, ...]

    @classmethod
    def learn(cls, raw: Iterable[tuple[Hashable, NDArray[Any], bool]]) -> tuple[Self, Values]:
        """The encoding and the values, from (name, cells, whether numbers are categories) per column."""
        columns, values = [], []
        for name, cells, categorical in raw:
            columns.append(_learn_column(name, cells, categorical))
            values.append(columns[-1].read(cells))
        return cls(tuple(columns)), values

    def matrix(self, values: Values) -> NDArray[np.float64]:
        """A table of numbers with no blanks, and a 0/1 column per category."""
        features = [
            feature for column, x in zip(self.columns, values, strict=True) for feature in column.features(x)
        ]
        return np.array(features, dtype=np.float64).T


def take(values: Values, rows: Any) -> Values:
    """Some of the rows."""
    return [column[rows] for column in values]


def in_blocks(function: Callable[[Values], NDArray[Any]], values: Values) -> NDArray[Any]:
    """Apply a function that treats each row alone to one block of rows at a time."""
    return np.concatenate([function(take(values, rows)) for rows in blocks(len(values[0]))])


def read_numbers(cells: NDArray[Any], name: Hashable, dates: bool = False) -> NDArray[np.float64]:
    """A raw column as floats, with NaN for a blank."""
    if is_numeric(cells) and not dates:
        numbers = cells.astype(np.float64, copy=False)
    else:
        codes, values = factorize(cells)
        parsed = [np.nan if _spelling(v) is None else (_days if dates else _number)(v) for v in values]
        if None in parsed:
            wrong = parsed.index(None)
            raise InputError(
                f"The column {quoted(name)} must hold {'dates such as 2001-08-26' if dates else 'numbers'}, "
                f"and has {quoted(values[wrong])} in row {np.argmax(codes == wrong)}."
            )
        numbers = np.array(parsed, dtype=np.float64)[codes]
    if np.isinf(numbers).any():
        raise InputError(f"The column {quoted(name)} is infinite in row {np.argmax(np.isinf(numbers))}.")
    return numbers


def _learn_column(name: Hashable, cells: NDArray[Any], categorical: bool) -> NumberColumn | TextColumn:
    if blanks(cells).all():  # Nothing is known of its kind, and a text column accepts anything later.
        return TextColumn(name, (None,))
    if is_numeric(cells) and not categorical:
        return _number_column(name, cells, dates=False)
    codes, values = factorize(cells)
    known = [value for value in values if _spelling(value) is not None]
    if known and not categorical:
        if all(isinstance(value, bool) for value in known):
            return _number_column(name, cells, dates=False)
        if all(_days(value) is not None for value in known):
            return _number_column(name, cells, dates=True)
        _warn_of_stray_text(name, known)
    counts = np.bincount(codes)
    commonest = np.argsort(-counts, kind="stable")
    # Among many, a category seen once is a name or an account number, and does not belong in a model.
    kept = commonest if len(counts) <= MOST_INDICATORS else commonest[: np.count_nonzero(counts > 1)]
    return TextColumn(name, tuple(dict.fromkeys(_spelling(values[code]) for code in kept)) or (None,))


def _number_column(name: Hashable, cells: NDArray[Any], dates: bool) -> NumberColumn:
    numbers = read_numbers(cells, name, dates)
    known = numbers[~np.isnan(numbers)]
    return NumberColumn(
        name, float(np.median(known)) if known.size else 0.0, known.size < numbers.size, dates
    )


def _warn_of_stray_text(name: Hashable, values: list[Any]) -> None:
    words = [value for value in values if _number(value) is None]
    if words and len(values) >= 20 * len(words):
        warnings.warn(
            f"The column {quoted(name)} is read as categories, not as numbers, because it holds "
            f"{quoted(words[0])}. If that means no value, leave it blank.",
            CslWarning,
            stacklevel=2,
        )


def _spelling(value: Any) -> str | None:
    """One spelling for 12, 12.0 and "12", since a file's reader may guess another type the next time."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return None if value is None else str(value).strip() or None


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def _days(value: Any) -> float | None:
    text = str(value).strip()
    if not _ISO_DATE.match(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_PER_DAY
