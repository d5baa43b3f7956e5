"""A price list and an error table for the user to fill in."""

from collections.abc import Collection, Sequence

from csl._input.columns import in_order
from csl._input.messages import quoted
from csl.exceptions import InputError
from csl.files.columns.column import read_answers
from csl.files.errors import ERROR_HEADINGS
from csl.files.limits import MAX_CLASSES
from csl.files.prices import PRICE_HEADINGS
from csl.files.read.table import Table


def blank_prices(cases: Table, left_out: Collection[int]) -> list[Sequence[str]]:
    """A header, and a row with no price for each named column."""
    tests = [name for at, name in enumerate(cases.names) if name and at not in left_out]
    return [list(PRICE_HEADINGS), *([test, *[""] * (len(PRICE_HEADINGS) - 1)] for test in tests)]


def blank_errors(cases: Table, target: int) -> list[Sequence[str]]:
    """A header, and a row for each pair of labels. A right decision costs 0, and the others are blank."""
    labels = in_order(set(read_answers(cases, target)) - {None})
    if not 0 < len(labels) <= MAX_CLASSES:
        raise InputError(
            f"{cases.name}: the column {quoted(cases.names[target])} has {len(labels):,} different values. "
            f"A target names each case's class, and a template has room for 1 to {MAX_CLASSES}."
        )
    pairs = [[true, decision, "0" if true == decision else ""] for true in labels for decision in labels]
    return [list(ERROR_HEADINGS), *pairs]
