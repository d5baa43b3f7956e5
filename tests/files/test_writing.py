import csv
import gzip
import os

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csl.exceptions import InputError
from csl.files.write import workbook
from csl.files.write.tables import write_extended, write_rows
from tests.files.saving import notes, save, table_of

FORMULAS = ["=SUM(A1)", "+cmd|x", "-2+3", "@name", " =1", "\t=1", "-1+cmd|' /C x'!A0", "=1\n2"]
HARMLESS = [
    "-5",
    "-0.5",
    "-1,5",
    "+3",
    "-1e-05",
    "-$5.00",
    "-5%",
    "-",
    "00123",
    "a|b",
    '"; DROP TABLE',
    "a=b",
]


def read_csv(path, **dialect):
    with (gzip.open if path.endswith(".gz") else open)(path, "rt", newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


def read_sheet(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


@pytest.mark.parametrize(("path", "delimiter"), [("t.csv", ","), ("t.tsv", "\t"), ("t.csv.gz", ",")])
def test_a_formula_is_marked_as_text_and_nothing_else_changes(path, delimiter):
    write_rows(path, [["=name", "n"], *([cell, "1"] for cell in FORMULAS + HARMLESS)])
    cells = [row[0] for row in read_csv(path, delimiter=delimiter)]
    assert cells == [f"'{cell}" for cell in ["=name", *FORMULAS]] + HARMLESS


@given(st.lists(st.tuples(*[st.text("a1 ,;\"'\n\r\té=-", max_size=5)] * 2), min_size=1, max_size=5))
def test_any_text_reads_back(rows):
    write_rows("t.csv", [("a", "b"), *rows])
    for row, written in zip(rows, read_csv("t.csv")[1:], strict=True):
        for cell, back in zip(row, written, strict=True):
            assert back in (cell, f"'{cell}")
            assert not back.lstrip().startswith("=")


def test_a_spreadsheet_that_splits_at_semicolons_finds_no_formula_either():
    write_rows("t.csv", [["a", "b"], ["x;=1+1", "2"]])
    assert not any(cell.startswith("=") for row in read_csv("t.csv", delimiter=";") for cell in row)


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers():
    texts = [*FORMULAS, "00123", "#N/A", "1234567890123456789", "1,5"]
    write_rows("t.xlsx", [["=name"], *([cell] for cell in [*texts, "-5", "2.50", "bell\x07"])])
    cells = [row[0] for row in read_sheet("t.xlsx")]
    assert [cell.value for cell in cells] == ["=name", *texts, -5, 2.5, "bell\ufffd"]
    assert {cell.data_type for cell in cells} == {"s", "n"}


def test_a_workbook_from_a_file_with_decimal_commas():
    table = table_of("a;b\n2,5;1.234\n")
    write_extended("t.xlsx", table, [], [table.all_as_written()])
    assert [cell.value for cell in read_sheet("t.xlsx")[1]] == [2.5, "1.234"]


def test_too_many_rows_for_a_sheet(monkeypatch):
    monkeypatch.setattr(workbook, "MAX_SHEET_ROWS", 2)
    with pytest.raises(InputError, match="Write a CSV file"):
        write_rows("t.xlsx", [["a"], ["1"], ["2"]])
    assert os.listdir() == []


def test_an_added_column_never_takes_a_name_in_use():
    table = table_of("decision,x\nold,1\n")
    with notes() as told:
        write_extended("t.csv", table, ["decision"], [[*table.all_as_written(), ["new"]]])
    assert read_csv("t.csv") == [["decision", "x", "decision_2"], ["old", "1", "new"]]
    assert "decision_2" in told[0]


@pytest.mark.parametrize("path", ["t.csv", "t.csv.gz", "t.xlsx"])
def test_a_fault_midway_leaves_the_old_file(path, tmp_path):
    table = table_of("a\n1\n")
    save("old", path)

    def parts():
        yield table.all_as_written()
        raise InputError("a bad row")

    with pytest.raises(InputError, match="a bad row"):
        write_extended(path, table, [], parts())
    assert (tmp_path / path).read_text() == "old"
    assert sorted(os.listdir()) == [path, "table.csv"]
