"""A column as one string, with a NUL between its cells.

That takes a tenth of the memory of a list, and lets NumPy move whole columns with no Python object per cell.
"""

import csv
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_QUOTE, _LINE_END, _SPACE, _LAST_ASCII, _MINUS, _POINT, _ZERO = b'"\n \x7f-.0'
_CELLS_PER_PART = 200_000
_EXACT_DIGITS = 15
_POWERS_OF_TEN = np.array([10**power for power in range(_EXACT_DIGITS + 1)], dtype=np.float64)


def pack(cells: Iterable[str]) -> str:
    """One column, from cells that hold no NUL."""
    return "\0".join(cells)


def unpack(column: str) -> list[str]:
    """The cells of a column of at least one row."""
    return column.split("\0")


def take_rows(columns: Sequence[str], rows: Sequence[int]) -> list[Sequence[str]]:
    """These rows, in this order, as parts that are small enough to write."""
    step = max(1, _CELLS_PER_PART // len(columns))
    runs = [rows[start : start + step] for start in range(0, len(rows), step)]
    taken = ([pack(map(cells.__getitem__, run)) for run in runs] for cells in map(unpack, columns))
    return list(zip(*taken, strict=True))


def columns_of_lines(text: str, separator: str) -> list[str] | None:
    """The columns of whole lines of text, or None if they need a real parser.

    They do unless every line has the same number of cells and is not empty, no cell starts with a space,
    and quotes only enclose whole cells of one line.
    """
    if not separator.isascii():
        return None
    data = _as_bytes(text)
    ends = np.flatnonzero((data == ord(separator)) | (data == _LINE_END))
    if '"' in text:
        is_quoted = np.logical_xor.accumulate(data == _QUOTE)[ends]
        if (data[ends[is_quoted]] == _LINE_END).any():
            return None
        ends = ends[~is_quoted]
    ends_line = data[ends] == _LINE_END
    width = int(ends_line.argmax()) + 1
    if np.count_nonzero(ends_line) * width != len(ends) or not ends_line[width - 1 :: width].all():
        return None
    starts = np.append(0, ends[:-1] + 1)
    if '"' in text:
        enclosed = (data[starts] == _QUOTE) & (data[ends - 1] == _QUOTE) & (ends - starts > 1)
        if 2 * np.count_nonzero(enclosed) != text.count('"'):
            return None
        starts, ends = starts + enclosed, ends - enclosed
    first = data[starts]
    is_filled = ((first > _SPACE) & (first <= _LAST_ASCII) & (ends > starts)).reshape(-1, width)
    if (
        (first == _SPACE).any()
        or not is_filled.any(axis=1).all()
        or (ends - starts).max() > csv.field_size_limit()
    ):
        return None

    data[ends] = 0
    moved, stops = _transposed(data, starts.reshape(-1, width), ends.reshape(-1, width))
    return [_as_text(column[:-1]) for column in np.split(moved, stops[:-1])]


def lines_of_columns(columns: Sequence[str], separator: str) -> bytes:
    """The rows of equally long columns, as lines of UTF-8."""
    data = _as_bytes(pack([*columns, ""]))
    ends = np.flatnonzero(data == 0)
    starts = np.append(0, ends[:-1] + 1).reshape(len(columns), -1)
    data[ends] = ord(separator)
    moved, stops = _transposed(data, starts, ends.reshape(len(columns), -1))
    moved[stops - 1] = _LINE_END
    return moved.tobytes()


def short_decimals(column: str) -> NDArray[np.float64] | None:
    """The values of cells such as -12.5, NaN where empty; or None if any cell is longer or of another form.

    With 15 digits at most, one division by a power of ten rounds exactly as ``float`` does.
    """
    data = _as_bytes(column + "\0")
    ends = np.flatnonzero(data == 0)
    starts = np.append(0, ends[:-1] + 1)
    is_negative = data[starts] == _MINUS
    at = starts + is_negative
    longest = (ends - at).max()
    if longest > _EXACT_DIGITS:
        return None
    whole = np.zeros(len(ends), dtype=np.int64)
    n_digits, n_points, n_decimals = np.zeros((3, len(ends)), dtype=np.uint8)
    for _ in range(longest):
        byte = data.take(at)
        digit = byte - np.uint8(_ZERO)
        is_digit = digit < 10
        whole = np.where(is_digit, 10 * whole + digit, whole)
        n_digits += is_digit
        n_points += byte == _POINT
        n_decimals += is_digit & (n_points > 0)
        at += byte > 0
    is_empty = starts == ends
    if not (
        is_empty | ((n_digits > 0) & (n_points < 2) & (is_negative + n_digits + n_points == ends - starts))
    ).all():
        return None
    values = whole / _POWERS_OF_TEN[n_decimals]
    return np.where(is_empty, np.nan, np.where(is_negative, -values, values))


def pack_decimals(values: NDArray[np.float64], places: int) -> str:
    """A column of numbers with this many decimal places, at least one."""
    scaled = np.rint(np.abs(values) * 10**places)
    if not (scaled < _POWERS_OF_TEN[-1]).all():
        return pack(f"{value:.{places}f}" for value in values.tolist())
    width = max(len(f"{scaled.max():.0f}"), places + 1)
    shifted = scaled.astype(np.int64)[:, None] // 10 ** np.arange(width, dtype=np.int64)[::-1]
    cells = np.insert(
        (shifted % 10 + _ZERO).astype(np.uint8), [0, width - places, width], [_MINUS, _POINT, 0], axis=1
    )
    shown = np.ones(cells.shape, dtype=bool)
    shown[:, 0] = (values < 0) & (scaled > 0)
    shown[:, 1 : width - places] = shifted[:, : width - places - 1] > 0  # No leading zeros.
    return _as_text(cells[shown][:-1])


def _transposed(
    data: NDArray[np.uint8], starts: NDArray[np.intp], ends: NDArray[np.intp]
) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Copy a grid of cells, each with the byte that ends it, column by column. Also say where each stops."""
    lengths = (ends - starts + 1).T.ravel()
    stops = np.cumsum(lengths)
    sources = np.repeat(starts.T.ravel() - (stops - lengths), lengths)
    sources += np.arange(len(sources))
    return data.take(sources), stops[len(starts) - 1 :: len(starts)]


def _as_bytes(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(bytearray(text, "utf-8", "replace"), dtype=np.uint8)


def _as_text(data: NDArray[np.uint8]) -> str:
    return data.tobytes().decode()
