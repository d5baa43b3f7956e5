"""Read a column as numbers, with one decimal mark and one unit for all its cells."""

import math
import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from csl._input.cells.numerals import Numeral, read_numeral
from csl._input.cells.words import BLANKS_AMONG_NUMBERS, answer_key
from csl._input.messages import quoted
from csl.exceptions import InputError
from csl.files.columns.decimal_mark import SYMBOL, decimal_mark, is_beyond_doubt
from csl.files.options import DecimalMark
from csl.files.read.packed import short_decimals, unpack
from csl.files.read.table import Table

_PLAIN = {mark: re.compile(rf"[-+0-9eE\0{symbol}]*") for mark, symbol in SYMBOL.items()}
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
    mark = decimal_mark(table, column, numerals, money)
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
    if SYMBOL[mark] in text and not is_beyond_doubt(table, column, mark, text):
        return None
    text = text.replace(",", ".")
    values = short_decimals(text)
    if values is None:
        try:
            values = np.array([float(cell) if cell else math.nan for cell in unpack(text)])
        except ValueError:
            return None
    return None if np.isinf(values).any() else values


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
