"""Read a column as numbers, with one decimal mark and one unit for all its cells."""

import math
import re
from collections import Counter
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from csl._messages import quoted
from csl.exceptions import InputError
from csl.files.notes import note
from csl.files.numerals import Numeral, read_numeral
from csl.files.options import DecimalMark
from csl.files.packed import short_decimals, unpack
from csl.files.table import Table
from csl.files.words import BLANKS_AMONG_NUMBERS, answer_key

_SYMBOL: dict[DecimalMark, str] = {"point": ".", "comma": ","}
_PLAIN = {mark: re.compile(rf"[-+0-9eE\0{symbol}]*") for mark, symbol in _SYMBOL.items()}
# A cell whose mark cannot be a thousands separator: 2.5, 0.627 and 1234.567, but not 1.234.
_TELLING = {
    mark: re.compile(
        rf"(?:^|\0)[-+]?(?:(?:0?|\d{{4,}})[{symbol}]\d+|\d+[{symbol}](?:\d\d?|\d{{4,}}))(?=\0|$)"
    )
    for mark, symbol in _SYMBOL.items()
}
_TRUTH = {"true": Numeral(1.0, 1.0, ""), "false": Numeral(0.0, 0.0, "")}
_MANY_NUMBERS = 5
_MOST_SLIPS = 2
_INFINITIES = {"inf", "infinity", "∞"}


def read_numbers(table: Table, column: int, advice: str = "", *, money: bool = False) -> NDArray[np.float64]:
    """The column's values, NaN where blank. ``advice`` ends the message about a stray word."""
    values = _plain_numbers(table, column)
    if values is None:
        values = _written_numbers(table, column, advice, money)
    codes = [numeral.value("point") for numeral in map(read_numeral, table.options.blanks) if numeral]
    values[np.isin(values, codes)] = np.nan  # --na -99 also means -99.0.
    return values


def _written_numbers(table: Table, column: int, advice: str, money: bool) -> NDArray[np.float64]:
    cells = table.cells(column)
    numerals = {}
    for cell in _filled(table, cells):
        numeral = read_numeral(cell) or _TRUTH.get(answer_key(cell))
        if numeral is None or math.isinf(numeral.value("point")):
            raise _not_a_number(table, column, cell, advice)
        numerals[cell] = numeral
    _check_units(table, column, numerals, advice)
    mark = _decimal_mark(table, column, numerals, money) or "point"
    value_of = {cell: numeral.value(mark) for cell, numeral in numerals.items()}
    return np.array(list(map(value_of.get, cells)), dtype=np.float64)


def holds_numbers(table: Table, column: int) -> bool:
    """Whether the column is meant as numbers, even if a few of its cells are not."""
    if _plain_numbers(table, column) is not None:
        return True
    cells = table.cells(column)
    counts = Counter(cells)
    by_unit: dict[str | None, list[int]] = {}
    for cell in _filled(table, cells):
        numeral = read_numeral(cell)
        unit = None if numeral is None else "" if numeral.has_money_unit else numeral.unit
        by_unit.setdefault(unit, []).append(counts[cell])
    words = by_unit.pop(None, [])
    numbers = max(by_unit.values(), key=sum, default=[])
    # Codes such as 1A, 2A and 1B are words: only the commonest unit counts as one.
    words += [count for others in by_unit.values() if others is not numbers for count in others]
    if len(numbers) >= _MANY_NUMBERS:
        return sum(numbers) >= sum(words) or len(numbers) >= 2 * len(words)
    if not words:
        return bool(numbers)
    # A few values beside a word that keeps coming, as in 0 and X, or in 0, 1, 2 and 3+, are codes.
    return "" in by_unit and len(numbers) > 1 and sum(words) <= min(_MOST_SLIPS, sum(numbers))


def _filled(table: Table, cells: list[str]) -> list[str]:
    """The distinct cells that are not blank, in the order of the file."""
    blanks = BLANKS_AMONG_NUMBERS.union(map(answer_key, table.options.blanks))
    return [cell for cell in dict.fromkeys(cells) if answer_key(cell) not in blanks]


def _plain_numbers(table: Table, column: int) -> NDArray[np.float64] | None:
    """The fast path, for bare digits whose decimal mark is beyond doubt; otherwise None."""
    text = table.packed[column]
    usual_blanks = [blank for blank in ("NA", "NaN", "nan", "NULL", "?") if blank in text]
    for blank in (*table.options.blanks, *usual_blanks):
        text = re.sub(rf"(?<![^\0]){re.escape(blank)}(?![^\0])", "", text)
    mark: DecimalMark = "comma" if "," in text else "point"
    if not len(table) or not _PLAIN[mark].fullmatch(text):
        return None
    has_mark = _SYMBOL[mark] in text
    if has_mark and not (
        table.marks[column] == mark if column in table.marks else _TELLING[mark].search(text)
    ):
        return None
    text = text.replace(",", ".")
    values = short_decimals(text)
    if values is None:
        try:
            values = np.array([float(cell) if cell else math.nan for cell in unpack(text)])
        except ValueError:
            return None
    if np.isinf(values).any():
        return None
    if has_mark:
        table.marks[column] = mark
    return values


def _not_a_number(table: Table, column: int, cell: str, advice: str) -> InputError:
    where = table.describe(column, cell)
    if cell.startswith("=") and table.separator is None:
        return InputError(
            f"{where} is a formula that was never calculated. "
            "Open the workbook in a spreadsheet program and save it."
        )
    finite = "finite " if read_numeral(cell) or answer_key(cell).lstrip("+-") in _INFINITIES else ""
    return InputError(f"{where} is not a {finite}number.{advice}")


def _check_units(table: Table, column: int, numerals: dict[str, Numeral], advice: str) -> None:
    """One unit on every cell is fine, and so is a currency sign on only some."""
    example: dict[str, str] = {}
    for cell, numeral in numerals.items():
        example.setdefault(numeral.unit.casefold(), cell)
    if any(numerals[cell].has_money_unit for cell in example.values()):
        example.pop("", None)
    if len(example) > 1:
        usual = Counter(numerals[c].unit.casefold() for c in table.cells(column) if c in numerals)
        first, odd, *_ = (example[unit] for unit, _ in usual.most_common() if unit in example)
        raise InputError(f"{table.describe(column, odd)} is not in the same unit as {quoted(first)}.{advice}")


def _decimal_mark(table: Table, column: int, numerals: dict[str, Numeral], money: bool) -> DecimalMark | None:
    """The mark by which to read cells like "1.234"; None if the column has none such."""

    def first(test: Callable[[Numeral], bool]) -> str | None:
        return next((cell for cell, numeral in numerals.items() if test(numeral)), None)

    witnesses: dict[DecimalMark, str | None] = {
        "point": first(lambda numeral: numeral.comma is None),
        "comma": first(lambda numeral: numeral.point is None),
    }
    shown = {mark for mark, cell in witnesses.items() if cell is not None}
    if column in table.marks:
        shown.add(table.marks[column])
    riddle = first(lambda numeral: numeral.ambiguous)
    if len(shown) == 1:
        return table.marks.setdefault(column, shown.pop())
    if riddle is None:
        if column in table.guessed and shown:
            raise InputError(
                f"{table.name}: column {quoted(table.names[column])} changes its decimal mark "
                f"by {table.line(len(table) - 1)}. Pass --decimal point or --decimal comma."
            )
        return None
    mark = table.options.decimal
    if mark is None and not shown:
        mark = _mark_of_other_columns(table) or _likely_mark(table, column, numerals, riddle, money)
        table.guessed.add(column)
    if mark is None:
        numeral = numerals[riddle]
        raise InputError(
            f"{table.describe(column, riddle)} could mean {numeral.point:.12g} or "
            f"{numeral.comma:.12g}. Pass --decimal point for the first, or --decimal comma "
            "for the second."
        )
    return table.marks.setdefault(column, mark) if not shown else mark


def _mark_of_other_columns(table: Table) -> DecimalMark | None:
    shown = [mark for mark, cell in _TELLING.items() if any(map(cell.search, table.packed))]
    return shown[0] if len(shown) == 1 else None


def _likely_mark(
    table: Table, column: int, numerals: dict[str, Numeral], riddle: str, money: bool
) -> DecimalMark | None:
    """The mark that custom makes all but certain, of which the user is told; otherwise None."""
    mark: DecimalMark
    if table.separator == ",":  # Where the comma is the decimal mark, it does not also separate cells.
        mark = "point"
    elif _among_small_whole_numbers(numerals) or (money and _are_round_sums(table, numerals, riddle)):
        mark = "comma" if "." in riddle else "point"
    else:
        return None
    other: DecimalMark = "comma" if mark == "point" else "point"
    note(
        f"{table.describe(column, riddle)} is read as {numerals[riddle].value(mark):.12g}. "
        f"If it means {numerals[riddle].value(other):.12g}, pass --decimal {other}."
    )
    return mark


def _among_small_whole_numbers(numerals: dict[str, Numeral]) -> bool:
    """As in 29, 512 and 2.143, where a mark appears only when the digits run past three."""
    bare = [abs(numeral.value("point")) for numeral in numerals.values() if not numeral.ambiguous]
    return len(bare) >= _MANY_NUMBERS and max(bare) < 1000


def _are_round_sums(table: Table, numerals: dict[str, Numeral], riddle: str) -> bool:
    """Money is seldom written 2.500 for two and a half, least of all against the custom of the file."""
    thousands_mark = "." if table.separator == ";" else ","
    sums = [
        numeral.value("point" if "," in cell else "comma")
        for cell, numeral in numerals.items()
        if numeral.ambiguous
    ]
    return (table.separator is None or thousands_mark in riddle) and all(each % 100 == 0 for each in sums)
