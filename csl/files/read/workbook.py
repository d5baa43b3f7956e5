"""Read a sheet of an .xlsx workbook."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from csl._input.cells.words import NameIndex
from csl._input.messages import listing, quoted
from csl.exceptions import InputError
from csl.files.limits import HEAD_ROWS, MAX_SHEET_ROWS, MAX_TABLE_BYTES, refuse_if_larger
from csl.files.options import ReadOptions
from csl.files.packages import require
from csl.files.read.header import names_matched
from csl.files.read.rows import Block, Grid, blocks_of_values

# A formula cell with no stored result; t="str" marks a result that is the empty text.
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')


def read_workbook(file: IO[bytes], name: str, options: ReadOptions, expected: Sequence[str]) -> Grid:
    openpyxl = require("openpyxl", f"{name} is a workbook")
    with _damage_explained(name):
        archive = zipfile.ZipFile(file)
        if not any(part.startswith("xl/") and part.endswith(".xml") for part in archive.namelist()):
            raise InputError(
                f"{name} is a zip archive or an OpenDocument file. Save the table as .xlsx or CSV."
            )
        # Its shared texts are held in memory, so a workbook has a limit even when streamed.
        # And a price list may be one small sheet of a large book.
        refuse_if_larger(name, sum(part.file_size for part in archive.infolist()), MAX_TABLE_BYTES)
        # An uncalculated formula would read as a blank. As its own text it gets refused.
        book = openpyxl.load_workbook(
            file, read_only=True, data_only=not _has_uncalculated(archive), keep_links=False
        )
        sheet = _choose_sheet(book.worksheets, name, options.sheet, expected)
    if len(book.worksheets) > 1:
        name = f"{name}#{sheet.title}"
    return Grid(name, _blocks(sheet, name))


@contextmanager
def _damage_explained(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About styles and extensions that are not read.
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError(
            f"{name} is a damaged workbook ({quoted(str(error))}). Open it and save it again."
        ) from None


def _has_uncalculated(archive: zipfile.ZipFile) -> bool:
    for part in archive.namelist():
        if part.startswith("xl/worksheets/") and part.endswith(".xml"):
            with archive.open(part) as xml:
                while piece := xml.read(1 << 24):
                    if b"</f>" in piece and _UNCALCULATED.search(piece):
                        return True
    return False


def _choose_sheet(sheets: list[Any], name: str, wanted: str | None, expected: Sequence[str]) -> Any:
    titles = [sheet.title for sheet in sheets]
    if wanted is not None:
        if found := NameIndex(titles).find(wanted):
            return sheets[found[0]]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
            return sheets[int(wanted) - 1]
        raise InputError(f"{name} has no sheet {quoted(wanted)}. Its sheets are {listing(titles)}.")

    def merit(sheet: Any) -> tuple[int, bool, bool]:
        head = next(blocks_of_values(islice(_values(sheet), HEAD_ROWS)), Block([], [])).rows
        is_table = sum(len(row) - row.count("") > 1 for row in head) > 1
        return max(names_matched(head, expected), default=0), is_table, sheet.sheet_state == "visible"

    merits = [merit(sheet) for sheet in sheets]
    best = [sheet for sheet, its in zip(sheets, merits, strict=True) if its == max(merits)]
    if len(best) > 1:
        raise InputError(
            f"{name}: the table could be on sheet {listing(sheet.title for sheet in best)}. "
            f"Choose with --sheet, or write the file as {quoted(f'{name}#{best[0].title}')}."
        )
    return best[0]


def _values(sheet: Any) -> Iterator[list[object]]:
    sheet.reset_dimensions()  # Some programs record a size that is too small.
    for row in islice(sheet.iter_rows(), MAX_SHEET_ROWS):
        values = [_value(cell) for cell in row]
        while values and values[-1] is None:
            values.pop()
        yield values


def _value(cell: Any) -> object:
    value = cell.value
    # An identifier that the sheet shows as 00123 is stored as 123 with the format 00000.
    if type(value) is int and re.fullmatch("00+", shown := cell.number_format):
        return str(value).zfill(len(shown))
    return value


def _blocks(sheet: Any, name: str) -> Iterator[Block]:
    blocks = blocks_of_values(_values(sheet))
    while True:
        with _damage_explained(name):
            block = next(blocks, None)
        if block is None:
            return
        yield block
