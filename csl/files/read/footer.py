"""Drop the totals, averages and footnotes below a table."""

import re
import statistics
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from csl._input.cells.numerals import read_numeral
from csl._input.cells.words import answer_key
from csl._input.messages import note
from csl.files.cells import Uncalculated
from csl.files.limits import HEAD_ROWS
from csl.files.read.rows import Block, Grid, RegularBlock, filled_cells

Row = list[str]

_STATISTICS: dict[str, Callable[[list[float]], Any]] = {
    **dict.fromkeys(["total", "totals", "grand total", "subtotal", "sum"], sum),
    **dict.fromkeys(["summe", "gesamt", "totale", "totaal", "somme", "suma"], sum),
    **dict.fromkeys(
        ["average", "averages", "avg", "mean", "mittelwert", "moyenne", "promedio"], statistics.fmean
    ),
    **dict.fromkeys(["sd", "std", "stdev", "std dev", "standard deviation"], statistics.stdev),
    "median": statistics.median,
    "count": len,
    "min": min,
    "minimum": min,
    "max": max,
    "maximum": max,
}
_FOOTNOTE = re.compile(r"```|# |\* ?\w|(source|notes?|exported|generated)\b.*[: ]|\(\d+ rows?\b", re.I)
_SUMMARY_FORMULA = re.compile(r"=(SUM|SUBTOTAL|AVERAGE|MEDIAN|COUNTA?|MIN|MAX)\(\W*([A-Z]+)\W*\d+:\W*\2\W*\d")
_FEWEST_SUMMED = 3  # One case is often the sum of two others by chance.


def without_footer(
    first: Block, later: Iterator[Block | RegularBlock], grid: Grid
) -> Iterator[Block | RegularBlock]:
    """The same blocks, two behind, so that the last rows come with many before them to compare."""
    held: deque[Block | RegularBlock] = deque([first])
    for following in later:
        held.append(following)
        if len(held) > 2:
            yield held.popleft()
    is_whole, block = held[0] is first, Block([], [])
    for each in (each.as_rows() for each in held):
        block = Block(
            block.rows + each.rows, block.lines + each.lines, block.stored_numbers | each.stored_numbers
        )
    while block.rows and (what := _footer_kind(block.rows, is_whole)):
        if not block.rows[-1][0].startswith("```"):
            note(f"{grid.place(block.lines[-1])} holds {what}, and is skipped.")
        del block.rows[-1], block.lines[-1]
    yield block


def _footer_kind(rows: list[Row], is_whole: bool) -> str | None:
    last, filled = rows[-1], filled_cells(rows[-1])
    if not filled:
        return None
    words = [at for at in filled if not _is_figure(last[at])]
    figures = [at for at in filled if at not in words]
    if words == filled[:1] and not figures:
        is_lone = any(len(filled_cells(row)) > 1 for row in rows[:HEAD_ROWS])
        return "a footnote" if is_lone and _FOOTNOTE.match(last[words[0]].strip()) else None
    if len(words) > 1 or not figures:
        return None
    body = rows[:-1]
    while body and _statistic_named_in(body[-1]):  # An average may stand under a total.
        body.pop()
    if not words:
        return "totals" if _holds_bare_totals(last, body, is_whole) else None
    if (statistic := _statistic_named_in(last)) is None:
        return None
    # "total" may be the name of a test, and "average" an answer. So where all the rows are at hand, check.
    above = [row[words[0]] for row in body if words[0] < len(row)]
    if answer_key(last[words[0]]) in map(answer_key, above):
        return None
    if (
        is_whole
        and not all(map(read_numeral, above))
        and not any(_matches(last, body, at, statistic) for at in figures)
    ):
        return None
    return "totals" if statistic is sum else "a summary of the rows above"


def _is_figure(cell: str) -> bool:
    return bool(_SUMMARY_FORMULA.match(cell) if isinstance(cell, Uncalculated) else read_numeral(cell))


def _statistic_named_in(row: Row) -> Callable[[list[float]], Any] | None:
    words = [row[at] for at in filled_cells(row) if not _is_figure(row[at])]
    return _STATISTICS.get(answer_key(words[0]).removesuffix(":")) if len(words) == 1 else None


def _holds_bare_totals(last: Row, body: list[Row], is_whole: bool) -> bool:
    """Whether a row with no label is what AutoSum writes, and not a case."""
    filled = filled_cells(last)
    if all(isinstance(last[at], Uncalculated) for at in filled):
        return True
    if len(body) < _FEWEST_SUMMED:
        return False
    fewest = min(len(filled_cells(row)) or len(last) for row in body[-HEAD_ROWS:])
    if len(filled) >= fewest and (len(filled) < 2 or not is_whole):
        return False
    if is_whole:
        sums = all(_matches(last, body, at, sum) for at in filled) and any(
            _dwarfs(last, body, at) for at in filled
        )
        return sums or (
            len(filled) < fewest and all(_matches(last, body, at, statistics.fmean, 3) for at in filled)
        )
    return all(_dwarfs(last, body, at) for at in filled)


def _readings(last: Row, body: list[Row], at: int) -> Iterator[tuple[float, list[float]]]:
    """A column's last figure and those above it, under each decimal mark."""
    cells = [row[at] for row in body if at < len(row)]
    numerals = {cell: read_numeral(cell) for cell in {*cells, last[at]}}
    for mark in ("point", "comma"):
        value = {cell: numeral.value(mark) for cell, numeral in numerals.items() if numeral}
        if last[at] in value and (parts := [value[cell] for cell in cells if cell in value]):
            yield value[last[at]], parts


def _matches(
    last: Row, body: list[Row], at: int, statistic: Callable[[list[float]], Any], least_decimals: int = 0
) -> bool:
    """Whether a cell is the statistic of its column, as far as it has been rounded."""
    if isinstance(last[at], Uncalculated):
        return True
    decimals = len(found[1]) if (found := re.search(r"[.,](\d+)\D*$", last[at])) else 0
    rounding = 0.5 * 10**-decimals * (0.01 if "%" in last[at] else 1)
    share = 1e-3 if _statistic_named_in(last) else 1e-9  # The figures above may have been rounded too.
    for figure, parts in _readings(last, body, at) if decimals >= least_decimals else ():
        with suppress(ValueError, OverflowError):  # Of a single figure, or of infinite ones.
            if figure and abs(statistic(parts) - figure) <= max(rounding, share * abs(figure)):
                return True
    return False


def _dwarfs(last: Row, body: list[Row], at: int) -> bool:
    """Whether a cell is above every other in its column, and no less than they are together."""
    return any(
        abs(figure) > max(map(abs, parts)) and abs(figure) + 0.5 >= abs(sum(parts))
        for figure, parts in _readings(last, body, at)
    )
