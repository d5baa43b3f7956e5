import dataclasses
import json

import openpyxl
import pytest

import csl
from tests.cli.running import chart, records, refusal, run, write

NEW = """id,pain,glucose,insulin
00123,dull,130,2
00124,sharp,120,2
00125,sharp,121,1.5
00126,sharp,121,1.60
"""
HALF_TESTED = "id,pain,glucose,insulin\na,,130,2\nb,dull,,\nc,sharp,,\nd,sharp,130,?\ne,sharp,130,2\n"


def added(result, *names):
    return [tuple(row[name] for name in names or ("decision", "test_cost")) for row in records(result.stdout)]


def test_the_input_comes_back_as_it_was_with_three_more_columns():
    result = run("predict chart.json -", input=NEW)
    assert result.stdout == (
        "id,pain,glucose,insulin,decision,tests,test_cost\n"
        "00123,dull,130,2,well,pain,1\n"
        '00124,sharp,120,2,well,"pain;glucose",11\n'
        '00125,sharp,121,1.5,well,"pain;glucose;insulin",26\n'
        '00126,sharp,121,1.60,ill,"pain;glucose;insulin",26\n'
    )
    assert result.stderr == ""


def test_a_file_saved_another_way_gets_the_same_decisions():
    saved = "Title\nInsulin;GLUCOSE ;Pain\n2;130;Dull\n2;120; SHARP\n1,5;121;sharp\n1,6;121;sharp\n"
    assert added(run("predict chart.json -", input=saved.encode("utf-16"))) == added(
        run("predict chart.json -", input=NEW)
    )


def test_it_counts_only_the_blanks_that_a_decision_rested_on():
    result = run("predict chart.json -", input=HALF_TESTED)
    assert added(result) == [("well", "1"), ("well", "1"), ("ill", "26"), ("ill", "26"), ("ill", "26")]
    assert "3 decisions rested on a blank" in result.stderr


def test_half_tested_rows_get_their_next_test():
    result = run("predict chart.json - --blank not-taken", input=HALF_TESTED)
    assert added(result, "decision", "next_test", "test_cost") == [
        ("", "pain", "0"),
        ("well", "", "1"),
        ("", "glucose", "1"),
        ("", "insulin", "11"),
        ("ill", "", "26"),
    ]
    assert result.stderr == ""


def test_an_absent_column_is_a_test_not_taken_only_if_the_user_says_so():
    cases = "id,pain\na,sharp\n"
    assert 'no column "glucose"' in refusal("predict chart.json -", input=cases)
    assert added(run("predict chart.json - --blank not-taken", input=cases), "next_test") == [("glucose",)]


def test_a_test_of_two_columns_is_not_bought_again_for_one_blank():
    prices = csl.PriceList({"pain": 1, "lab": 10})
    test_of = {"pain": "pain", "glucose": "lab", "insulin": "lab"}
    csl.save(dataclasses.replace(chart(), prices=prices, test_of=test_of), "lab.json")
    result = run("predict lab.json - --blank not-taken", input="pain,glucose,insulin\nsharp,,1\nsharp,,\n")
    assert added(result, "decision", "next_test") == [("well", ""), ("", "lab")]


def test_an_answer_that_the_chart_does_not_name_is_reported():
    result = run("predict chart.json -", input=NEW.replace("00125,sharp", "00125,shrap"))
    assert added(result)[2] == ("well", "1")
    assert '"shrap" in column "pain", on line 4' in result.stderr


def test_a_stray_word_leaves_the_old_output(folder):
    write("new.csv", NEW.replace("120", "high"))
    write("out.csv", "old")
    assert 'new.csv, line 3: "high" in column "glucose"' in refusal("predict chart.json new.csv -o out.csv")
    assert (folder / "out.csv").read_text() == "old"
    assert added(run("predict chart.json new.csv --na high"))[1] == ("ill", "26")


def test_a_header_alone_gives_a_header():
    assert run("predict chart.json -", input="pain,glucose,insulin\n").stdout.count("\n") == 1


def test_json_gives_the_counts():
    figures = json.loads(run("predict chart.json - -o out.csv --json", input=HALF_TESTED).stdout)
    assert figures["decisions"] == [{"decision": "ill", "rows": 3}, {"decision": "well", "rows": 2}]
    assert (figures["rows"], figures["test_cost"], figures["rested_on_blank"]) == (5, 80, 3)


def test_users_text_is_no_formula_in_either_kind_of_output():
    csl.save(chart(pain="=pain", sharp="@sharp", ill="=SUM(A1)"), "odd.json")
    cases = "id,=pain,glucose,insulin\n-5,@sharp,130,2\n"
    written = run("predict odd.json -", input=cases).stdout
    assert written.splitlines()[1] == "-5,'@sharp,130,2,'=SUM(A1),\"'=pain;glucose;insulin\",26"
    assert added(run("predict odd.json -", input=written), "decision_2") == [("'=SUM(A1)",)]
    run("predict odd.json - -o out.xlsx", input=cases)
    row = openpyxl.load_workbook("out.xlsx").active[2]
    assert [cell.value for cell in row] == [-5, "@sharp", 130, 2, "=SUM(A1)", "=pain;glucose;insulin", 26]
    assert {cell.data_type for cell in row} == {"n", "s"}


def test_a_policy_fitted_on_an_array_reads_columns_by_position():
    problem = csl.Problem.from_labels([[0, 0], [0, 1]], ["no", "yes"], 1, [[0, 9], [9, 0]])
    csl.save(csl.solve(problem, engine="reference").policy, "array.json")
    assert added(run("predict array.json -", input="a,b\n0,1\n1,0\n")) == [("yes", "1"), ("no", "1")]
    assert "needs exactly those" in refusal("predict array.json -", input="a,b,c\n0,1,0\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("chart.json new.csv -o new.csv", "would be overwritten"),
        ("chart.json new.csv -o nowhere/out.csv", "folder does not exist"),
        ("chart.json new.csv -o .", "is a folder"),
        ("chart.json new.csv -o out.xls", ".xlsx"),
        ("chart.json new.csv --json", "--json needs -o"),
        ("chart.json new.csv --budget 5", "is for campaigns"),
        ("chart.json new.csv --separator ab", "one character"),
        ("chart.json new.csv --encoding klingon", "not a known encoding"),
        ("new.csv chart.json", "not a saved model"),
        ("none.json new.csv", "none.json: No such file"),
    ],
)
def test_bad_arguments(arguments, message):
    write("new.csv", NEW)
    assert message in refusal(f"predict {arguments}")


def test_one_column_does_not_stand_in_for_another_that_differs_only_in_case():
    csl.save(chart(pain="Glucose"), "cased.json")
    assert 'no column "Glucose"' in refusal("predict cased.json -", input="glucose,insulin\n130,2\n")


def test_a_row_of_blanks_is_a_case_only_when_blanks_are_tests_not_taken():
    cases = ",,\npain,glucose,insulin\n,,\n\ndull,,\n,,\n"
    assert added(run("predict chart.json -", input=cases)) == [("well", "1")]
    result = run("predict chart.json - --blank not-taken", input=cases)
    assert (added(result, "next_test"), result.stderr) == ([("pain",), ("",), ("pain",)], "")


def test_a_question_that_only_asks_whether_there_is_a_result():
    root, well, *_, ill = chart().nodes
    asks = root._replace(groups=((), ()), fallback=1, blank=2)
    csl.save(dataclasses.replace(chart(), nodes=(asks, well, ill)), "any.json")
    result = run("predict any.json -", input="id,pain\na,7\nb,\n")
    assert added(result) == [("well", "1"), ("ill", "1")]
    assert "does not name" not in result.stderr
    assert "Decision: well" in run("ask any.json", input="7\n").stdout
