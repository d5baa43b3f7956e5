"""Drop the totals and footnotes below a table."""

import math
import re
from collections.abc import Iterator

from csl._input.cells.numerals import read_numeral
from csl._input.cells.words import answer_key
from csl._input.messages import note
from csl.files.limits import HEAD_ROWS
from csl.files.read.rows import Block, Grid, RegularBlock, filled_cells

_TOTAL_WORDS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}
_FOOTNOTE = re.compile(r"```|# |\* ?\w|(source|notes?|exported|generated)\b.*[: ]|\(\d+ rows?\b", re.I)


def without_footer(
    first: Block, later: Iterator[Block | RegularBlock], grid: Grid
) -> Iterator[Block | RegularBlock]:
    """The same blocks, one behind, so that the last is known when it comes."""
    latest: Block | RegularBlock = first
    for following in later:
        yield latest
        latest = following
    block = latest.as_rows()
    while block.rows and (what := _footer_kind(block.rows, is_whole=block is first)):
        if not block.rows[-1][0].startswith("```"):
            note(f"{grid.place(block.lines[-1])} holds {what}, and is skipped.")
        del block.rows[-1], block.lines[-1]
    yield block


def _footer_kind(rows: list[list[str]], is_whole: bool) -> str | None:
    last = rows[-1]
    if not filled_cells(last):
        return None
    label, *others = filled_cells(last)
    if not others:
        is_lone = any(len(filled_cells(row)) > 1 for row in rows[:HEAD_ROWS])
        return "a footnote" if is_lone and _FOOTNOTE.match(last[label].strip()) else None
    if answer_key(last[label]).removesuffix(":") not in _TOTAL_WORDS:
        return None
    if not all(read_numeral(last[at]) for at in others):
        return None
    # "total" may be the name of a test, so where all the rows are at hand, add them up.
    if is_whole and not any(_is_sum(rows, at) for at in others):
        return None
    return "totals"


def _is_sum(rows: list[list[str]], at: int) -> bool:
    numerals = [read_numeral(row[at]) for row in rows if at < len(row)]
    for mark in (0, 1):
        *parts, total = [float(numeral[mark] or 0) for numeral in numerals if numeral]
        if total and math.isclose(sum(parts), total, rel_tol=1e-3):
            return True
    return False
