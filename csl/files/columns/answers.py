"""Read a column as answers or labels, with one spelling for each."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.cells.words import BLANKS, answer_key, commonest_spellings, tidy
from csl.files.read.table import Table

_TRUTH = {"true": True, "false": False}


def read_answers(table: Table, column: int) -> NDArray[Any]:
    """The column's answers, each in its commonest spelling, and None where blank."""
    cells = table.cells(column)
    blanks = _blank_keys(table) | BLANKS
    spelling = commonest_spellings(Counter(cells))
    return _mapped(
        cells, {cell: text for cell, text in spelling.items() if answer_key(cell) not in blanks}.get
    )


def read_verbatim(table: Table, column: int) -> NDArray[Any]:
    """The column's answers as they are written, so that "NA" is one, and "Aa" differs from "aa"."""
    cells = table.cells(column)
    blanks = _blank_keys(table)
    return _mapped(cells, {cell: tidy(cell) for cell in set(cells) if answer_key(cell) not in blanks}.get)


def match_answers(table: Table, column: int, known: Iterable[Any]) -> NDArray[Any]:
    """The column's answers, as the ``known`` ones that they spell. Others stay text, and a blank is None."""
    cells = table.cells(column)
    speller = Speller(known, _blank_keys(table) | BLANKS)
    return _mapped(cells, {cell: speller(cell) for cell in set(cells)}.get)


class Speller:
    """Finds the known answer that a text spells. An exact spelling wins, then a loose one, then a blank."""

    def __init__(self, known: Iterable[Any], blanks: frozenset[str] = BLANKS) -> None:
        self._exact = {str(answer): answer for answer in known}
        self._loose: dict[str, Any] = dict.fromkeys(blanks)
        self._loose |= {answer_key(text): answer for text, answer in self._exact.items()}

    def __call__(self, text: str) -> Any:
        return self._exact[text] if text in self._exact else self._loose.get(answer_key(text), tidy(text))


def typed(texts: Iterable[str]) -> dict[str, Any]:
    """Labels as pandas would read them: all whole numbers, all booleans, or else all text."""
    keys = {text: answer_key(text) for text in texts}
    if all(key in _TRUTH for key in keys.values()):
        return {text: _TRUTH[key] for text, key in keys.items()}
    if all(re.fullmatch("0|-?[1-9][0-9]{0,14}", key) for key in keys.values()):
        return {text: int(key) for text, key in keys.items()}
    return {text: text for text in keys}


def _blank_keys(table: Table) -> frozenset[str]:
    return frozenset(map(answer_key, ["", *table.options.blanks]))


def _mapped(cells: list[str], answer_of: Callable[[str], Any]) -> NDArray[Any]:
    return np.fromiter(map(answer_of, cells), dtype=object, count=len(cells))
