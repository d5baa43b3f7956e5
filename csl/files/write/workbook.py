"""Make an .xlsx workbook in which numbers are numbers, and all else is text."""

import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from csl._input.messages import quoted
from csl.exceptions import InputError
from csl.files.limits import MAX_SHEET_CELL_CHARACTERS, MAX_SHEET_ROWS
from csl.files.packages import require

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# No leading zero, and no more digits than a spreadsheet keeps.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:(?P<mark>[.,])[0-9]{1,20})?(?P<exponent>e[-+][0-9]{2})?")
_THOUSANDS_OR_DECIMALS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")


def as_workbook(path: str, names: Sequence[str], rows: Iterable[Sequence[str]], decimal_comma: bool) -> bytes:
    """``decimal_comma`` says that the cells come from a file in which "2,5" is a number."""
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
        number = _certain_number(text, decimal_comma)
        return text_cell(text) if text and number is None else number

    try:
        sheet.append(list(map(text_cell, names)))
        for line, row in enumerate(rows, 2):
            if line > MAX_SHEET_ROWS:
                raise InputError(f"{path}: a sheet holds {MAX_SHEET_ROWS:,} rows at most. Write a CSV file.")
            sheet.append(list(map(value, row)))
    finally:
        sheet.close()
    content = io.BytesIO()  # A zip file that met a full disk would complain again when collected.
    book.save(content)
    return content.getvalue()


def _certain_number(text: str, decimal_comma: bool) -> float | None:
    """The number that a cell is beyond doubt, or None. An identifier such as 00123 is not one."""
    number = _NUMBER.fullmatch(text)
    if number is None or (_THOUSANDS_OR_DECIMALS.fullmatch(text) if decimal_comma else number["mark"] == ","):
        return None
    return float(text.replace(",", ".")) if number["mark"] or number["exponent"] else int(text)
