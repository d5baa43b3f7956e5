"""Small files for the tests of the reader."""

import warnings
from contextlib import contextmanager
from pathlib import Path

import openpyxl

from csl.files.options import ReadOptions
from csl.files.read.table import read_table


def save(content, name="table.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def save_book(name="book.xlsx", top=1, left=1, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row, values in enumerate(rows, top):
            for column, value in enumerate(values, left):
                sheet.cell(row, column, value)
    book.save(name)
    return name


def table_of(content, expected=(), **options):
    return read_table(save(content), ReadOptions(**options), expected)


def rows_of(table):
    return [table.names, *map(list, zip(*map(table.cells, range(len(table.names))), strict=True))]


@contextmanager
def notes():
    """The list of what the reader told the user, filled in when the block ends."""
    told = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield told
    told += [str(each.message) for each in caught if not issubclass(each.category, ResourceWarning)]
