import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csl._input import inference
from csl._input.cells.numerals import read_numeral
from csl.exceptions import InputError
from csl.files.columns.column import FileColumn
from csl.files.options import ReadOptions
from csl.files.read.table import read_table, stream_table
from tests.files.saving import notes, save, save_book, table_of

NAN = np.nan


def holds_numbers(table, position):
    return inference.holds_numbers(FileColumn(table, position))


def read_numbers(table, position, money=False):
    cells = FileColumn(table, position, money=money)
    return inference.learn_numbers(cells).read(cells)


def column(cells, separator=";", **options):
    rows = (f'"{cell}"{separator}case\n' for cell in cells)
    return table_of(f"x{separator}kind\n{''.join(rows)}", header_row=1, **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "-2.5", "+3", ".5", "1e3", "2.E-1"], [1, -2.5, 3, 0.5, 1000, 0.2]),
        (["1,5", "-0,25", "3"], [1.5, -0.25, 3]),
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1.234", "0.627"], [1.234, 0.627]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1 234,5", "1\xa0000", "2\u202f000"], [1234.5, 1000, 2000]),
        (["1'234.50", "12,34,567"], [1234.5, 1234567]),
        (["$5", "-$1,200.00", "$-3", "($4)", "0"], [5, -1200, -3, -4, 0]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["\u22125", "(6)", "7-"], [-5, -6, -7]),
        (["12%", "7.5 %"], [0.12, 0.075]),
        (["70 kg", "81.5kg"], [70, 81.5]),
        (["\uff11\uff12", " 3 "], [12, 3]),
        (["1", "", "NA", "n/a", "?", "NULL", "nan", "-", "#N/A", "#DIV/0!", ".", "None"], [1] + [NAN] * 11),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    with notes() as told:
        table = column(cells)
        assert holds_numbers(table, 0)
        np.testing.assert_array_equal(read_numbers(table, 0), values)
    assert told == []


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_sum_of_money_reads_back_under_any_custom(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    numeral = read_numeral(text)
    assert numeral.value("point") == numeral.value("comma") == cents / 100


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ("about 5", "is not a number"),
        ("5k", "is not a number"),
        ("1,2,3", "is not a number"),
        ("2020-01-05", "is not a number"),
        ("inf", "is not a finite number"),
        ("1e999", "is not a finite number"),
        ("5 lb", "is not in the same unit"),
        ("5%", "is not in the same unit"),
    ],
)
def test_one_stray_cell_is_an_error_and_does_not_make_categories(odd, message):
    table = column(["1", "2", odd, "4"])
    assert holds_numbers(table, 0)
    with pytest.raises(InputError, match=f'line 4: "{odd}" in column "x" {message}'):
        read_numbers(table, 0)


@pytest.mark.parametrize(
    "cells", [["low", "high", "low", "3"], ["1st", "2nd", "3rd"], ["18-25", "26-40"], ["1A", "2A", "1B"]]
)
def test_codes_and_ranges_are_not_numbers(cells):
    assert not holds_numbers(column(cells), 0)


def test_a_mark_in_doubt_is_refused_until_the_option_settles_it():
    cells = ["1.234", "2.345"]
    with pytest.raises(InputError, match=r'line 2: "1.234" .* could mean 1.234 or 1234\. Pass --decimal'):
        read_numbers(column(cells), 0)
    assert read_numbers(column(cells, decimal="point"), 0).tolist() == [1.234, 2.345]
    assert read_numbers(column(cells, decimal="comma"), 0).tolist() == [1234, 2345]


def test_another_column_settles_the_mark():
    assert read_numbers(table_of("a;b\n1.234;0,5\n"), 0).tolist() == [1234]
    assert read_numbers(table_of("a;b\n1.234;0.5\n"), 0).tolist() == [1.234]


@pytest.mark.parametrize(
    ("cells", "separator", "money", "first"),
    [
        (["1,000"], ",", False, 1000),
        (["1.234"], ",", False, 1.234),
        (["2.143", "29", "2", "-231", "0", "447"], ";", False, 2143),
        (["1.000", "2.500"], ";", True, 1000),
        (["1,000"], "\t", True, 1000),
    ],
)
def test_a_mark_taken_from_custom_is_said(cells, separator, money, first):
    with notes() as told:
        assert read_numbers(column(cells, separator), 0, money=money)[0] == first
    assert f"is read as {first}." in told[0]
    assert "--decimal" in told[0]


@pytest.mark.parametrize(("cells", "separator"), [(["17.610"], ";"), (["1,000"], ";"), (["1.000"], "\t")])
def test_money_that_may_have_three_decimals_is_not_guessed(cells, separator):
    with pytest.raises(InputError, match="could mean"):
        read_numbers(column(cells, separator), 0, money=True)


def test_a_round_sum_typed_as_text_in_a_workbook():
    table = read_table(save_book(Errors=[["cost"], ["1,000"]]), ReadOptions())
    with notes():
        assert read_numbers(table, 0, money=True).tolist() == [1000]


def test_a_number_stored_in_a_workbook_is_never_in_doubt():
    table = read_table(save_book(Cases=[["x"], [1.234]]), ReadOptions(decimal="comma"))
    assert read_numbers(table, 0).tolist() == [1.234]


def test_a_formula_that_was_never_calculated_is_not_a_blank():
    table = read_table(save_book(Cases=[["x"], [1], ["=A2*2"]]), ReadOptions())
    with pytest.raises(InputError, match=r"row 3: .* never calculated"):
        read_numbers(table, 0)


@pytest.mark.parametrize("first", ["1", "$1"])
def test_a_word_or_code_for_a_blank(first):
    table = column(
        [first, "-99", "-99.0", "Not Done"][: 3 if first == "1" else 4], blanks=("-99", "not done")
    )
    values = read_numbers(table, 0)
    assert values[0] == 1
    assert np.isnan(values[1:]).all()


def test_a_stream_stops_if_a_late_row_shows_that_its_guess_was_wrong():
    save("x,kind\n" + ("1.234," + "a" * 100 + "\n") * 45_000 + '"1.234,5",a\n')
    with notes(), pytest.raises(InputError, match="--decimal"):
        for part in stream_table("table.csv", ReadOptions()):
            read_numbers(part, 0)
