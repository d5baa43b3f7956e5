import pytest

import csl
from csl.exceptions import InputError
from csl.files.options import ReadOptions
from csl.files.prices import read_prices_for
from tests.files.saving import notes, save, save_book, table_of

PRICES = csl.PriceList(
    {"age": 1, "glucose": 17.61, "scan": 1200},
    panels={"glucose": "A", "scan": "A"},
    discounted={"glucose": 15.51},
)
HEADER = "test,cost,discounted_cost,panel\n"


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "age,1,,\nglucose,17.61,15.51,A\nscan,1200,,A\n",
        "Panel;Test;Discounted Cost;Price;Remark\n"
        "-;age;-;1,00 €;\nA;glucose;15,51 €;17,61 €;\na;scan;;1.200 €;slow\n",
        "Price list\n\n"
        + HEADER
        + ',$,$,\nage,1,,\nglucose,17.61,15.51,A\nscan,"$1,200",,A\nTotal,1218.61,,\n',
    ],
)
def test_price_lists_as_people_write_them(content):
    with notes():
        assert csl.read_prices(save(content)) == PRICES


def test_the_price_sheet_of_a_workbook_is_found(tmp_path):
    save_book(Cases=[["age", "ill"], [50, "no"]], Prices=[["test", "cost"], ["age", 1.5]])
    assert csl.read_prices(tmp_path / "book.xlsx") == csl.PriceList({"age": 1.5})


@pytest.mark.parametrize("columns", ["ldl;hdl", "ldl; hdl", "ldl|hdl", '"ldl, hdl"'])
def test_a_test_of_several_columns(columns):
    prices = csl.read_prices(save(f"test,cost,columns\nlipids,7,{columns}\nage,1,\n"))
    assert prices == csl.PriceList({"lipids": 7, "age": 1}, columns={"lipids": ["ldl", "hdl"]})


def test_the_keyword_settles_a_decimal_mark():
    assert csl.read_prices(save("test;cost\nscan;1.234\n"), decimal="comma").costs == {"scan": 1234}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("b,,,", 'the price of "b" is blank'),
        ("b,NaN,,", 'the price of "b" is blank'),
        ("b,-2,,", "cannot be negative"),
        ("b,inf,,", "not a finite number"),
        ("b,cheap,,", "not a number"),
        (",2,,", "has no name"),
        ("a,2,,", "already given on line 2"),
        ("b,2,3,A", "above its full price"),
        ("b,2,1,", "in no panel"),
    ],
)
def test_a_bad_price_is_refused_at_its_line(rows, message):
    with pytest.raises(InputError, match=f"prices.csv, line 3: .*{message}"):
        csl.read_prices(save(f"{HEADER}a,1,,\n{rows}\n", "prices.csv"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("test,fee\na,1\n", 'no column "cost"'),
        ("test,cost,discount_cost,panel\na,2,1,A\n", 'Did you mean "discounted_cost"'),
    ],
)
def test_a_bad_header_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        csl.read_prices(save(content))


def for_cases(rows, ignored=()):
    cases = table_of("Age,Insulin,LDL,HDL,ill\n1,2,3,4,no\n")
    return read_prices_for(
        cases, 4, ignored, save(f"test,cost,columns\n{rows}\n", "prices.csv"), ReadOptions()
    )


def test_prices_take_the_spelling_of_the_cases():
    expected = csl.PriceList({"lipids": 7, "Age": 1}, columns={"lipids": ["LDL", "HDL"]})
    assert for_cases("lipids,7,ldl hdl\nage,1,") == (expected, [0, 2, 3])


def test_an_ignored_column_loses_its_price_even_a_blank_one():
    expected = csl.PriceList({"lipids": 7}, columns={"lipids": ["HDL"]})
    assert for_cases("lipids,7,ldl;hdl\nage,,", ignored={0, 2}) == (expected, [3])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("insuline,2,", '"insuline" is not a column of table.csv. Did you mean "Insulin"'),
        ("ill,2,", '"ill" is the target'),
        ("AGE,2,", 'the column "Age" already has a price'),
    ],
)
def test_a_price_that_does_not_fit_the_cases(rows, message):
    with pytest.raises(InputError, match=f"prices.csv, line 3: {message}"):
        for_cases(f"age,1,\n{rows}")


@pytest.mark.parametrize(
    "cell", ["ast;Blood count", "AST; blood_count", "ast|blood count", '"ast, blood count"']
)
def test_requirements_are_found_however_they_are_spelt(cell):
    prices = csl.read_prices(save(f"test,cost,Requires\nratio,0,{cell}\nast,3,-\nblood count,2,ast\n"))
    assert prices.requires == {"ratio": ("ast", "blood count"), "blood count": ("ast",)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("test,cost,requires\nscan,1,\nbiopsy,2,scam\n", 'line 3: "biopsy" requires "scam", .* mean "scan"'),
        (
            "test,cost,requires\nage,1,\na,1,b\nb,2,a\n",
            'line 3: The requirements form a cycle: "a" requires "b"',
        ),
        ("test,cost,required\nscan,1,\nbiopsy,2,scan\n", 'Did you mean "requires"'),
        ("test,cost,requires\nscan,1,\nbiopsy,2,;\nage,1,scan ag\n", 'line 4: "age" requires "scan ag"'),
    ],
)
def test_bad_requirements_get_their_line(content, message):
    with pytest.raises(InputError, match=message):
        csl.read_prices(save(content))


def test_a_required_column_stands_for_its_test():
    prices = csl.read_prices(save("test,cost,columns,requires\nlipids,7,ldl;hdl,\nratio,0,,LDL;hdl\n"))
    assert prices.requires == {"ratio": ("lipids",)}
    assert prices == csl.PriceList(prices.costs, columns=prices.columns, requires={"ratio": ["ldl", "hdl"]})


def test_a_remark_on_what_is_required_stays_a_remark():
    assert csl.read_prices(save("test,cost,required\nscan,1,yes\nage,2,no\n")).requires == {}


def test_requirements_follow_the_spelling_of_the_cases_and_cannot_be_ignored():
    cases = table_of("Scan,Biopsy,ill\n1,2,no\n")
    path = str(save("test,cost,requires\nscan,1,\nbiopsy,2,scan\n", "prices.csv"))
    assert read_prices_for(cases, 2, [], path, ReadOptions())[0].requires == {"Biopsy": ("Scan",)}
    with pytest.raises(InputError, match='line 3: "Biopsy" requires "scan", which --ignore leaves out'):
        read_prices_for(cases, 2, [0], path, ReadOptions())
