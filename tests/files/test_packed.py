"""The bulk paths agree with the standard library wherever they do not decline."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from csl.files.options import ReadOptions
from csl.files.read import source
from csl.files.read.packed import (
    columns_of_lines,
    lines_of_columns,
    pack,
    pack_decimals,
    short_decimals,
    unpack,
)
from csl.files.read.table import read_table
from tests.files.saving import rows_of, save

CELLS = st.sampled_from(["a", "12", "é", "", '"a,b"', '","', '""']) | st.text('a1é ,"\n\t\xa0', max_size=3)
GRIDS = st.integers(1, 3).flatmap(
    lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), min_size=1, max_size=3)
)


def test_regular_lines_are_split_in_bulk():
    assert columns_of_lines('1;"a;b";\n2;é;""\n', ";") == ["1\x002", "a;b\0é", "\0"]


@given(GRIDS)
@settings(max_examples=300)
def test_lines_are_split_as_the_parser_splits_them(grid):
    text = "".join(",".join(row) + "\n" for row in grid)
    columns = columns_of_lines(text, ",")
    if columns is not None:
        rows = list(csv.reader(io.StringIO(text), skipinitialspace=True, strict=True))
        assert list(zip(*map(unpack, columns), strict=True)) == list(map(tuple, rows))
        assert all("".join(row).strip() for row in rows)


@given(GRIDS)
def test_columns_are_joined_into_lines(grid):
    lines = lines_of_columns([pack(column) for column in zip(*grid, strict=True)], ";")
    assert lines.decode() == "".join(";".join(row) + "\n" for row in grid)


@given(st.lists(st.from_regex(r"(-?[0-9]{1,7}(\.[0-9]{0,7})?|\.[0-9]{1,14})?", fullmatch=True), min_size=1))
def test_short_decimals_round_as_float_does(cells):
    np.testing.assert_array_equal(short_decimals(pack(cells)), [float(cell or "nan") for cell in cells])


@pytest.mark.parametrize("cell", ["-", ".", "-.", "1-2", "--1", "1.2.3", "1e5", "+1", "1 ", "é", "1" * 16])
def test_other_forms_are_declined(cell):
    assert short_decimals(pack(["1", cell])) is None


@given(st.lists(st.integers(-(10**6), 10**6) | st.integers(-(10**17), 10**17), min_size=1))
def test_decimals_are_written_as_format_writes_them(hundredths):
    values = np.array(hundredths) / 100
    assert unpack(pack_decimals(values, 2)) == [f"{value:.2f}" for value in values]


def test_decimals_are_rounded_and_zero_has_no_sign():
    assert unpack(pack_decimals(np.array([0.996, -0.004, -12.3449]), 2)) == ["1.00", "0.00", "-12.34"]


@pytest.mark.parametrize("size", range(12, 40, 3))
def test_the_cells_do_not_depend_on_where_the_pieces_end(size, monkeypatch):
    rows = [["n", "x"], *([str(n), 'é\n"\n,' if n % 7 == 3 else "ü"] for n in range(1, 30))]
    content = io.StringIO()
    csv.writer(content).writerows(rows)
    monkeypatch.setattr(source, "_PIECE_BYTES", size)
    table = read_table(save(content.getvalue()), ReadOptions())
    assert rows_of(table) == rows
    assert table.lines[-1] == 30 + 4 * 2
