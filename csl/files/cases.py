"""Turn a table of past cases into the columns and labels that a model learns from."""

import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from csl._input.cells.words import tidy
from csl._input.columns import blanks
from csl._input.messages import counted, did_you_mean, listing, note, quoted
from csl.exceptions import InputError
from csl.files.columns.answers import match_answers, read_answers, read_verbatim, typed
from csl.files.columns.numbers import holds_numbers, read_numbers
from csl.files.read.table import Table

if TYPE_CHECKING:
    import pandas

_BARE_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")
_STRAY_WORD_ADVICE = (
    " Correct it; or pass --na and the word, if it means a blank; "
    "or pass --text and the column, if it holds categories."
)


def read_features(table: Table, columns: Iterable[int], as_text: Collection[int] = ()) -> "pandas.DataFrame":
    """Each column as numbers, booleans or text, whichever its cells are."""
    return as_frame({table.names[at]: _read_feature(table, at, at in as_text) for at in columns}, len(table))


def as_frame(columns: dict[Any, NDArray[Any]], n_rows: int) -> "pandas.DataFrame":
    """A frame of exactly these values. Left to itself, pandas would convert each column of text."""
    import pandas  # Late, so that the command starts quickly.

    series = {name: pandas.Series(values, dtype=values.dtype, copy=False) for name, values in columns.items()}
    return pandas.DataFrame(series, index=range(n_rows), copy=False)


def _read_feature(table: Table, column: int, as_text: bool) -> NDArray[Any]:
    if as_text:
        return read_verbatim(table, column)
    if holds_numbers(table, column):
        values = read_numbers(table, column, _STRAY_WORD_ADVICE)
        is_whole = np.all((values == np.round(values)) & (np.abs(values) < 2**53))
        return values.astype(np.int64) if is_whole else values
    answers = read_answers(table, column)
    answer_of = dict(zip(table.cells(column), answers.tolist(), strict=True))
    answer_of = {cell: answer for cell, answer in answer_of.items() if answer is not None}
    _note_choices(table, column, answer_of)
    value_of = typed(set(answer_of.values()))
    return np.fromiter(map(value_of.get, answers), dtype=object, count=len(answers))


def _note_choices(table: Table, column: int, answer_of: dict[str, str]) -> None:
    """Say so if a column of categories has spellings that were merged, or has numbers in it."""
    if merged := next((cell for cell, answer in answer_of.items() if answer != tidy(cell)), None):
        note(
            f"{table.describe(column, merged)} is read as {quoted(answer_of[merged])}. "
            "If they are different answers, pass --text and the column."
        )
    words = [cell for cell, answer in answer_of.items() if not _BARE_NUMBER.fullmatch(answer)]
    if 0 < len(words) < len(answer_of):
        note(
            f"{table.describe(column, words[0])} is not a number, so the column is read as categories. "
            "If the word means a blank, pass it to --na."
        )


def without_unlabelled(table: Table, target: int) -> Table:
    """The rows that have a label. The user is told of the others."""
    unlabelled = blanks(read_answers(table, target))
    if unlabelled.all():
        raise InputError(f"{table.name}: the column {quoted(table.names[target])} is empty.")
    if unlabelled.any():
        first = table.line(int(unlabelled.argmax()))
        note(f"{table.name}: {counted(unlabelled.sum(), 'row')} with no label left out, first at {first}.")
    return table.only((~unlabelled).tolist())


def read_labels(table: Table, target: int, classes: Collection[Any], source: str) -> NDArray[Any]:
    """The target column, as the ``classes`` that ``source`` gives error costs for."""
    labels = match_answers(table, target, classes)
    for label in dict.fromkeys(labels):
        if label is None:
            raise InputError(
                f"{table.place(labels.tolist().index(None))}: the column {quoted(table.names[target])} is "
                "blank. Fill it in, or pass --skip-unlabelled to leave such rows out."
            )
        if label not in classes:
            raise InputError(
                f"{table.place(labels.tolist().index(label))}: the label {quoted(label)} has no error costs "
                f"in {source}, which covers {listing(classes)}.{did_you_mean(label, classes)}"
            )
    return labels


def read_amounts(table: Table, column: int, worth: float | None) -> NDArray[np.float64]:
    """What each row gave. With ``worth``, the column says yes or no, and every yes gave that much."""
    if worth is not None:
        return np.where(_read_responses(table, column), worth, 0.0)
    advice = " If the column only says yes or no, pass --worth and the value of a yes."
    amounts = read_numbers(table, column, advice, money=True)
    if (amounts < 0).any():
        cell = table.cells(column)[int(np.argmax(amounts < 0))]
        raise InputError(f"{table.describe(column, cell)} is negative. An amount is at least 0.")
    return amounts


def _read_responses(table: Table, column: int) -> NDArray[np.bool_]:
    responded = dict.fromkeys(["yes", "y", "true", "1"], True) | dict.fromkeys(
        ["no", "n", "false", "0", None], False
    )
    answers = match_answers(table, column, filter(None, responded)).tolist()
    for answer in dict.fromkeys(answers):
        if answer not in responded:
            cell = table.cells(column)[answers.index(answer)]
            raise InputError(f"{table.describe(column, cell)} is neither yes nor no, as --worth needs.")
    return np.array([responded[answer] for answer in answers])
