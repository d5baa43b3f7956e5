"""Find the table among the rows: below titles, beside empty columns, above totals."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress

from csl._messages import counted, quoted
from csl.exceptions import InputError
from csl.files.limits import HEAD_ROWS, MAX_EMPTY_ROWS
from csl.files.notes import note
from csl.files.numerals import read_numeral
from csl.files.packed import pack
from csl.files.rows import Block, Grid, RegularBlock
from csl.files.words import BLANKS, answer_key, name_key, tidy

_MOST_PADDED_CELLS = 30_000_000  # A block is read as far fewer, so only short rows can reach this.
_TOTAL_WORDS = {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"}
_UNIT_OF_TEXT = re.compile(r"|:?-+:?|[(\[].*[)\]]")
_FOOTNOTE = re.compile(r"```|# |\* ?\w|(source|notes?|exported|generated)\b.*[: ]|\(\d+ rows?\b", re.I)


@dataclass(frozen=True)
class Header:
    """The names of the table's columns, and where those stand in a row of the file."""

    names: list[str]
    positions: list[int]
    line: int
    width: int  # the cells of the header row, empty ones included


def names_matched(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> list[int]:
    """For each row, how many of the expected names it holds."""
    wanted = {name_key(name) for name in expected}
    keys = {cell: name_key(cell) for cell in set(chain.from_iterable(rows))} if wanted else {}
    return [len(wanted.intersection(map(keys.get, row))) for row in rows]


def find_table(
    grid: Grid, expected: Sequence[str], header_row: int | None, keep_blank_cases: bool
) -> tuple[Header, Iterator[RegularBlock]]:
    """The header, and the rows of data in blocks that have the header's columns."""
    blocks = _without_empty_rows(grid, keep_blank_cases)
    first = next(blocks, Block([], [])).as_rows()
    if not any(map(_filled, first.rows)):
        raise InputError(f"{grid.name} is empty.")
    if grid.header_row is not None:
        header_row = grid.header_row
    if header_row is None:
        at = _likeliest_header(first.rows[:HEAD_ROWS], expected)
        if any(_filled(row) and not row[0].startswith("```") for row in first.rows[:at]):
            note(
                f"{grid.place(first.lines[at])} is taken as the header, and what stands above it "
                "is skipped. If that is wrong, pass --header-row."
            )
    elif header_row in first.lines:
        at = first.lines.index(header_row)
    else:
        raise InputError(f"{grid.place(header_row)} is empty, so it cannot be the header.")
    names, line = first.rows[at], first.lines[at]
    del first.rows[: at + 1], first.lines[: at + 1]
    if grid.header_row is None and _holds_units(first.rows[:HEAD_ROWS]):
        note(f"{grid.place(first.lines[0])} holds units and no numbers, and is skipped.")
        del first.rows[0], first.lines[0]
    header = _header(names, line, first, grid)
    return header, _rectangular(_without_footer(first, blocks, grid), header, grid)


def _filled(row: Sequence[str]) -> list[int]:
    return [at for at, cell in enumerate(row) if cell.strip()]


def _without_empty_rows(grid: Grid, keep_blank_cases: bool) -> Iterator[Block | RegularBlock]:
    empty_run = 0
    for block in grid.blocks:
        if isinstance(block, RegularBlock):
            empty_run = 0
            yield block
            continue
        keep = [bool("".join(row).strip()) or (keep_blank_cases and len(row) > 1) for row in block.rows]
        empty_run = 0 if any(keep) else empty_run + len(keep)
        if empty_run > MAX_EMPTY_ROWS:
            raise InputError(f"{grid.name} has more than {MAX_EMPTY_ROWS:,} empty rows on end.")
        if keep and all(keep):
            yield block
        elif any(keep):
            yield replace(
                block, rows=list(compress(block.rows, keep)), lines=list(compress(block.lines, keep))
            )


def _likeliest_header(rows: list[list[str]], expected: Sequence[str]) -> int:
    """The row with the most expected names; failing that, the fullest before the numbers start."""
    filled = [_filled(row) for row in rows]
    left = min((cells[0] for cells in filled if cells), default=0)
    # The corner of a square table, or the head of an index column, may be empty.
    fullness = [len({left, *cells}) for cells in filled]
    usual = sorted(fullness)[len(rows) // 2]
    wide = [at for at, cells in enumerate(fullness) if 2 * cells > usual]
    matched = names_matched(rows, expected)
    if any(matched[at] for at in wide):
        return max(wide, key=lambda at: (matched[at], min(fullness[at], usual)))
    with_numbers = (at for at in wide if fullness[at] >= usual and any(map(read_numeral, rows[at])))
    data_start = next(with_numbers, len(rows))
    candidates = [at for at in wide if at < data_start] or wide[:1]
    return max(candidates, key=lambda at: min(fullness[at], usual))


def _holds_units(rows: list[list[str]]) -> bool:
    """Whether the first row has no number, and nothing but units or dashes above any text."""
    if len(rows) < 2 or any(map(read_numeral, rows[0])):
        return False
    above_numbers = []
    for at, cell in enumerate(rows[0]):
        if any(read_numeral(row[at]) for row in rows[1:20] if at < len(row)):
            above_numbers.append(answer_key(cell))
        elif not _UNIT_OF_TEXT.fullmatch(cell.strip()):
            return False
    # A lone word above the only numbers is more likely a slip than a unit.
    return len(rows[0]) > 1 and not BLANKS.issuperset(above_numbers)


def _header(names: list[str], line: int, first: Block, grid: Grid) -> Header:
    # A sheet's rows end at their last value; in text, a longer row is a fault.
    width = len(names) if grid.separator else max(map(len, [names, *first.rows]))
    names = [tidy(name) for name in names] + [""] * (width - len(names))
    positions = [
        at
        for at, name in enumerate(names)
        if name or any(row[at].strip() for row in first.rows if at < len(row))
    ]
    return Header([names[at] for at in positions], positions, line, width)


def _without_footer(
    first: Block, later: Iterator[Block | RegularBlock], grid: Grid
) -> Iterator[Block | RegularBlock]:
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
    if not _filled(last):
        return None
    label, *others = _filled(last)
    if not others:
        is_lone = any(len(_filled(row)) > 1 for row in rows[:HEAD_ROWS])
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


def _rectangular(
    blocks: Iterator[Block | RegularBlock], header: Header, grid: Grid
) -> Iterator[RegularBlock]:
    unused = sorted(set(range(header.width)).difference(header.positions))
    needed = header.positions[-1] + 1 if header.positions else 0
    short: list[int] = []
    n_short = 0
    for block in blocks:
        if (
            isinstance(block, RegularBlock)
            and len(block.columns) == header.width
            and not any(block.columns[at].strip("\0") for at in unused)
        ):
            yield RegularBlock([block.columns[at] for at in header.positions], block.lines)
            continue
        block = block.as_rows()
        if len(block.rows) * header.width > _MOST_PADDED_CELLS:
            raise InputError(
                f"{grid.place(header.line)}: the header has {header.width:,} columns, and most rows have few."
            )
        if unused or set(map(len, block.rows)) != {header.width}:
            for row, line in zip(block.rows, block.lines, strict=True):
                if len(row) < needed and grid.separator:
                    short, n_short = short or [line], n_short + 1
                _fit_to_header(row, line, header.width, unused, grid)
        cells = list(chain.from_iterable(block.rows))
        columns = [pack(cells[at :: header.width]) for at in header.positions]
        stored = {column for column, at in enumerate(header.positions) if at in block.stored_numbers}
        yield RegularBlock(columns, block.lines, stored)
    if short:
        note(
            f"{grid.place(short[0])} has fewer cells than the header"
            f"{f' ({counted(n_short, grid.line_word)} in all)' if n_short > 1 else ''}. "
            "The missing cells at the end are read as blanks."
        )


def _fit_to_header(row: list[str], line: int, width: int, unused: list[int], grid: Grid) -> None:
    row += [""] * (width - len(row))
    for cell in chain(row[width:], (row[at] for at in unused)):
        if cell.strip():
            raise _stray_cell(cell, grid, line)
    del row[width:]


def _stray_cell(cell: str, grid: Grid, line: int) -> InputError:
    problem = f"{grid.place(line)}: {quoted(cell)} stands under no column of the header."
    if grid.separator is None:
        return InputError(f"{problem} Name its column, or remove it.")
    return InputError(
        f"{problem} A cell that holds {quoted(grid.separator)} must be in quotes. "
        "If the header or the separator was mistaken, pass --header-row or --separator."
    )
