"""Write a table, whole or not at all, so that a spreadsheet shows each cell and runs none."""

import gzip
import io
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import chain, count, islice
from typing import Any

from csl._atomic import replacing
from csl._messages import quoted
from csl.exceptions import InputError
from csl.files.limits import MAX_SHEET_CELL_CHARACTERS, MAX_SHEET_ROWS
from csl.files.notes import note
from csl.files.packages import require
from csl.files.table import Table

#: Some rows of a table, as columns in the form of ``Table.packed``: cells joined by NULs.
Part = Sequence[str]

_UNWRITTEN_SUFFIXES = (".xls", ".xlsm", ".xlsb", ".ods", ".parquet", ".json", ".zip")
# A cell that a spreadsheet would take for a formula. A signed number, or dashes alone, are not one.
_FORMULA = re.compile(
    r"\0(?=\s*[=+\-@]|[\t\r])(?![-+] ?[$€£¥]?[\d.,' \xa0\u202f]*\d\.?([eE][-+]?\d+)?\s?[%$€£¥]?\s*\0|-+\0)"
)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# No leading zero, and no more digits than a spreadsheet keeps.
_SHEET_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:(?P<mark>[.,])(?P<fraction>[0-9]{1,20}))?")


def pack(cells: Iterable[str]) -> str:
    """One column of a part."""
    return "\0".join(cells)


def refuse_unwritten_format(path: str) -> None:
    """A name must not promise a format that the file will not have."""
    if path.lower().endswith(_UNWRITTEN_SUFFIXES):
        raise InputError(f"{path}: tables are written as .csv, .tsv, .csv.gz or .xlsx.")


def write_rows(path: str, rows: Sequence[Sequence[str]]) -> None:
    """Write a small table, given as a header and rows."""
    _write(path, rows[0], [[pack(column) for column in zip(*rows[1:], strict=True)]] if rows[1:] else [])


def write_extended(path: str, table: Table, added: Sequence[str], parts: Iterable[Part]) -> None:
    """Write the columns of ``table`` and then the ``added`` ones, none of which takes a name in use."""
    names = list(table.names)
    for name in added:
        free = next(each for each in chain([name], map(f"{name}_{{}}".format, count(2))) if each not in names)
        if free != name:
            note(f"{table.name} already has a column {quoted(name)}, so the new one is {quoted(free)}.")
        names.append(free)
    _write(path, names, parts, decimal_comma=table.separator == ";")


def _write(path: str, names: Sequence[str], parts: Iterable[Part], *, decimal_comma: bool = False) -> None:
    """Write the format that the name asks for, or CSV to standard output for "-". No part may be empty."""
    parts = iter(parts)
    parts = chain(list(islice(parts, 1)), parts)  # So that a fault in the first part leaves no lone header.
    name = path.lower()
    if name.endswith(".xlsx"):
        _write_workbook(path, names, parts, decimal_comma)
        return
    separator = "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ","
    pieces = (_delimited(part, separator) for part in chain([names], parts))
    if path == "-":
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
        return
    with replacing(path) as stream:
        if name.endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
                packed.writelines(pieces)
        else:
            stream.writelines(pieces)


def _delimited(part: Part, separator: str) -> bytes:
    rows = zip(*(_delimited_cells(column, separator) for column in part), strict=True)
    return ("\n".join(map(separator.join, rows)) + "\n").encode(errors="replace")


def _delimited_cells(column: str, separator: str) -> list[str]:
    """The cells as RFC 4180 writes them. One look at the whole column shows if any needs work."""
    if any(sign in column for sign in "=+-@\t\r"):
        column = _FORMULA.sub("\0'", f"\0{column}\0")[1:-1]
    cells = column.split("\0")
    # Some spreadsheets split at a semicolon or tab too, which would start a new cell, perhaps a formula.
    special = [sign for sign in f'{separator}"\n\r;\t' if sign in column]
    if not special:
        return cells
    needs_quotes = re.compile(f"[{''.join(special)}]").search
    written = {
        cell: '"' + cell.replace('"', '""') + '"' if needs_quotes(cell) else cell for cell in set(cells)
    }
    return list(map(written.__getitem__, cells))


def _write_workbook(path: str, names: Sequence[str], parts: Iterable[Part], decimal_comma: bool) -> None:
    openpyxl = require("openpyxl", f"{path} is to be a workbook")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")
    sheet.freeze_panes = "A2"
    for at, name in enumerate(names, 1):
        sheet.column_dimensions[openpyxl.utils.get_column_letter(at)].width = min(40, max(12, len(name) + 2))

    def text_cell(text: str) -> Any:
        if len(text) > MAX_SHEET_CELL_CHARACTERS:
            raise InputError(f"{path}: {quoted(text)} is too long for a workbook. Write a CSV file.")
        cell = openpyxl.cell.WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", text))
        cell.data_type = "s"  # Or openpyxl stores "=A1" as a formula, and "#N/A" as an error.
        return cell

    def value(text: str) -> Any:
        number = _sheet_number(text, decimal_comma)
        return number if number is not None or not text else text_cell(text)

    try:
        sheet.append(list(map(text_cell, names)))
        rows = chain.from_iterable(
            zip(*(column.split("\0") for column in part), strict=True) for part in parts
        )
        for line, row in enumerate(rows, 2):
            if line > MAX_SHEET_ROWS:
                raise InputError(f"{path}: a sheet holds {MAX_SHEET_ROWS:,} rows at most. Write a CSV file.")
            sheet.append(list(map(value, row)))
    finally:
        sheet.close()
    # In memory first, as a zip file that meets a full disk complains again when it is collected.
    content = io.BytesIO()
    book.save(content)
    with replacing(path) as stream:
        stream.write(content.getbuffer())


def _sheet_number(text: str, decimal_comma: bool) -> float | None:
    """The number that a cell certainly is, or None. An identifier such as 00123 is not one.

    ``decimal_comma`` says that the cell comes from a file in which "2,5" is a number and "1.234" is in doubt.
    """
    number = _SHEET_NUMBER.fullmatch(text)
    if number is None:
        return None
    if number["mark"] is None:
        return int(text)
    if number["mark"] == "," and not decimal_comma:
        return None
    in_doubt = decimal_comma and re.fullmatch(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}", text)
    return None if in_doubt else float(text.replace(",", "."))
