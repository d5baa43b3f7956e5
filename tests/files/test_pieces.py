"""A file is read in pieces."""

import csv
import io

import pytest

from csl.files.options import ReadOptions
from csl.files.read import source
from csl.files.read.table import read_table
from tests.files.saving import rows_of, save


@pytest.mark.parametrize("size", range(12, 40, 3))
def test_the_cells_do_not_depend_on_where_the_pieces_end(size, monkeypatch):
    rows = [["n", "x"], *([str(n), 'é\n"\n,' if n % 7 == 3 else "ü"] for n in range(1, 30))]
    content = io.StringIO()
    csv.writer(content).writerows(rows)
    monkeypatch.setattr(source, "_PIECE_BYTES", size)
    table = read_table(save(content.getvalue()), ReadOptions())
    assert rows_of(table) == rows
    assert table.lines[-1] == 30 + 4 * 2
