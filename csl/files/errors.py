"""Read an error table: what each decision costs, for each true class."""

import math
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from csl._input.cells.numerals import read_numeral
from csl._input.cells.words import answer_key, tidy
from csl._input.messages import did_you_mean, note, quoted
from csl.costs.errors import CostAxes, cost_of
from csl.exceptions import InputError
from csl.files.columns.answers import Speller, typed
from csl.files.columns.numbers import holds_numbers, read_numbers
from csl.files.cost_table import read_cost_table, refuse_repeat, require_headings
from csl.files.limits import MAX_CLASSES
from csl.files.options import ReadOptions
from csl.files.read.table import Table

ERROR_HEADINGS = {
    "true": ("truth", "actual", "true class", "true label"),
    "decision": ("decided", "predicted", "prediction"),
    "cost": ("error cost", "price"),
}
_LAYOUT = (
    "An error table has the columns true, decision and cost. "
    "Or it is square: a row for each true class, and a column for each decision."
)


class _Entry(NamedTuple):
    """One cost of an error table, NaN if it is blank."""

    row: int
    true: str
    decision: str
    cost: float


def read_errors(source: str, options: ReadOptions, labels: Collection[str]) -> dict[tuple[Any, Any], float]:
    """``{(true, decision): cost}`` for every pair, in the spelling of the cases' ``labels``."""
    words = [label for label in labels if not read_numeral(label)]  # Any row of costs may hold a 0 and a 1.
    table, at = read_cost_table(source, options, ERROR_HEADINGS, words[:MAX_CLASSES])
    is_long = "cost" in at or len(at) == 2
    entries = list(_long_entries(table, at) if is_long else _square_entries(table))
    label_of = _labels(table, entries, labels)

    costs: dict[tuple[Any, Any], float] = {}
    first_row: dict[tuple[Any, Any], int] = {}
    for entry in entries:
        pair = label_of[entry.true], label_of[entry.decision]
        refuse_repeat(table, first_row.setdefault(pair, entry.row), entry.row, f"the {cost_of(*pair)}")
        if math.isnan(entry.cost) and pair[0] != pair[1]:
            raise InputError(f"{table.place(entry.row)}: the {cost_of(*pair)} is blank.")
        costs[pair] = 0.0 if math.isnan(entry.cost) else entry.cost
    _refuse_gaps(table, first_row)
    return costs


def _long_entries(table: Table, at: dict[str, int]) -> Iterator[_Entry]:
    require_headings(table, at, list(ERROR_HEADINGS), _LAYOUT)
    costs = read_numbers(table, at["cost"], money=True).tolist()
    return map(_Entry, range(len(table)), table.cells(at["true"]), table.cells(at["decision"]), costs)


def _square_entries(table: Table) -> Iterator[_Entry]:
    corner, *headings = table.names
    if not headings or not all(holds_numbers(table, column + 1) for column in range(len(headings))):
        raise InputError(f"{table.name} is not an error table. {_LAYOUT}")
    # People transpose matrices, so the corner is heeded, and a guess is said aloud.
    rows_decide = re.match("deci|predict", answer_key(corner))
    if not rows_decide and not re.match("tru|actual", answer_key(corner)):
        note(
            f"{table.name}: each row is taken as a true class, and each column as a decision. "
            'Write "true" in the corner to confirm that, or "decision" for the other way round.'
        )
    sides = table.cells(0)
    for column, heading in enumerate(headings, 1):
        table.find(heading)  # Refuses a name that stands twice.
        for row, cost in enumerate(read_numbers(table, column, money=True).tolist()):
            true, decision = (heading, sides[row]) if rows_decide else (sides[row], heading)
            yield _Entry(row, true, decision, cost)


def _labels(table: Table, entries: list[_Entry], known: Collection[str]) -> dict[str, Any]:
    """The class or decision that each cell of the table spells."""
    for entry in entries:
        if not tidy(entry.true) or not tidy(entry.decision):
            raise InputError(f"{table.place(entry.row)}: a cost needs both a true class and a decision.")
    spelling = {answer_key(label): label for label in known}
    classes = {spelling.setdefault(answer_key(entry.true), tidy(entry.true)) for entry in entries}
    others = {spelling.setdefault(answer_key(entry.decision), tidy(entry.decision)) for entry in entries}
    speller = Speller([*typed(classes).values(), *(others - classes)])
    return {cell: speller(cell) for entry in entries for cell in (entry.true, entry.decision)}


def _refuse_gaps(table: Table, first_row: dict[tuple[Any, Any], int]) -> None:
    axes = CostAxes.of_pairs(first_row)
    if (gap := axes.first_gap(first_row)) is None:
        return
    problem = f"{table.name}: the {cost_of(*gap)} is missing."
    # A slip in a decision makes a new decision, and leaves a gap where it was meant to be.
    for (_, decision), row in first_row.items():
        if decision not in axes.classes and (hint := did_you_mean(decision, axes.classes)):
            raise InputError(f"{problem} It has {quoted(decision)} on {table.line(row)}.{hint}")
    raise InputError(problem)
