"""Read new cases for a saved model, which already knows what each column holds."""

from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl.exceptions import InputError
from csl.files.columns.answers import match_answers
from csl.files.columns.numbers import read_numbers
from csl.files.read.table import Table

#: For each column that a model reads, the answers that it knows, or None if the column holds numbers.
#: It knows none of a column of dates, or of one where it asks only whether there is a result.
Vocabulary = dict[Any, Collection[Any] | None]

_STRAY_WORD_ADVICE = " Correct it, or pass --na and the word, if it means a blank."


def are_numbers(answers: Iterable[Any]) -> bool:
    """Whether these answers are to be read by value, and not by spelling."""
    return all(isinstance(answer, Real) and not isinstance(answer, bool) for answer in answers)


def locate(table: Table, columns: Collection[Any], target: int | None = None) -> dict[Any, int]:
    """Where the table has each of a model's training ``columns``. Those that it lacks are left out."""
    found = {name: at for name in columns if (at := table.find(name)) is not None}
    exact = {
        at for name, at in found.items() if table.names[at] == name
    }  # "t" must not also stand in for "T".
    found = {name: at for name, at in found.items() if at not in exact or table.names[at] == name}
    if found or any(isinstance(name, str) for name in columns):
        return found
    positions = [at for at in range(len(table.names)) if at != target]
    if len(positions) != len(columns):
        raise InputError(
            f"{table.name} has {len(positions)} columns. The model was fitted on {len(columns)} "
            "without names, so it needs exactly those, in order."
        )
    return dict(zip(columns, positions, strict=True))


def read_known_columns(
    table: Table, vocabulary: Vocabulary, positions: dict[Any, int]
) -> dict[Any, NDArray[Any]]:
    """Each column of the vocabulary, as numbers or as the answers that the model knows."""
    values: dict[Any, NDArray[Any]] = {}
    for name, answers in vocabulary.items():
        if name not in positions:
            values[name] = np.full(len(table), np.nan if answers is None else None)
        elif answers is None:
            values[name] = read_numbers(table, positions[name], _STRAY_WORD_ADVICE)
        else:
            values[name] = match_answers(table, positions[name], answers)
    return values
