"""Find the table among the rows: below titles, beside empty columns, above totals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress

from csl._input.messages import counted, note, quoted
from csl.exceptions import InputError
from csl.files.limits import MAX_EMPTY_ROWS
from csl.files.read.footer import without_footer
from csl.files.read.header import Header, take_header
from csl.files.read.packed import pack
from csl.files.read.rows import Block, Grid, RegularBlock, filled_cells

_MOST_PADDED_CELLS = 30_000_000  # A block is read as far fewer, so only short rows can reach this.


def find_table(
    grid: Grid, expected: Sequence[str], header_row: int | None, keep_blank_cases: bool
) -> tuple[Header, Iterator[RegularBlock]]:
    """The header, and the rows of data in blocks that have the header's columns."""
    blocks = _without_empty_rows(grid, keep_blank_cases)
    first = next(blocks, Block([], [])).as_rows()
    if not any(map(filled_cells, first.rows)):
        raise InputError(f"{grid.name} is empty.")
    header = take_header(first, grid, expected, header_row)
    return header, _rectangular(without_footer(first, blocks, grid), header, grid)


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
