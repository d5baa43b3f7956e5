"""One small table, in the formats that only other programs write."""

import struct
import zipfile

import xlwt
from odf import opendocument, table, text

from tests.files.saving import save_book

_PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"
_TRANSITIONAL = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_ISO = "http://purl.oclc.org/ooxml"
_STRICT = {
    "http://schemas.openxmlformats.org/spreadsheetml/2006/main": f"{_ISO}/spreadsheetml/main",
    _TRANSITIONAL: f"{_ISO}/officeDocument/relationships",
}


def edited(path, replacements):
    """The same workbook, with some text of its XML replaced."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            for old, new in replacements.items():
                content = content.replace(old, new)
            archive.writestr(name, content)
    return path


def strict(rows):
    return edited(save_book(Cases=rows), _STRICT)


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Cases")
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            sheet.write(row, column, value)
    book.save("book.xls")
    return "book.xls"


def ods(rows, hidden=None, merged=None):
    """``hidden`` is a row, and ``merged`` a cell that covers the one under it."""
    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="Cases")
    for row, values in enumerate(rows):
        element = table.TableRow(visibility="collapse" if row == hidden else "visible")
        for column, value in enumerate(values):
            kind = (
                {"valuetype": "string"} if isinstance(value, str) else {"valuetype": "float", "value": value}
            )
            cell = table.TableCell(**kind, numberrowsspanned=1 + ((row, column) == merged))
            cell.addElement(text.P(text=str(value)))
            element.addElement(table.CoveredTableCell() if (row - 1, column) == merged else cell)
        sheet.addElement(element)
    book.spreadsheet.addElement(sheet)
    book.save("book.ods")
    return "book.ods"


def xlsb(rows):
    """The fewest records of [MS-XLSB] that make a workbook."""

    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(body)]) + body

    def wide(string):
        return struct.pack("<I", len(string)) + string.encode("utf-16-le")

    cells = b""
    for row, values in enumerate(rows):
        cells += record(0, struct.pack("<I13x", row))
        for column, value in enumerate(values):
            kind, content = (6, wide(value)) if isinstance(value, str) else (5, struct.pack("<d", value))
            cells += record(kind, struct.pack("<II", column, 0) + content)
    size = record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1))
    bundle = record(156, struct.pack("<II", 0, 1) + wide("rId1") + wide("Cases"))
    link = f'<Relationship Id="rId1" Type="{_TRANSITIONAL}/{{}}" Target="{{}}"/>'
    link = f'<Relationships xmlns="{_PACKAGE}">{link}</Relationships>'
    parts = {
        "_rels/.rels": link.format("officeDocument", "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": link.format("worksheet", "worksheets/sheet1.bin"),
        "xl/workbook.bin": record(131) + record(143) + bundle + record(144) + record(132),
        "xl/worksheets/sheet1.bin": record(129) + size + record(145) + cells + record(146) + record(130),
    }
    with zipfile.ZipFile("book.xlsb", "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return "book.xlsb"
