import pytest

import csl
from csl.policy.views import FORMATS
from tests.cli.running import chart, records, refusal, run, write


@pytest.mark.parametrize("form", FORMATS)
def test_each_format_is_the_view_of_the_library(form):
    assert run("show chart.json --format", form).stdout.strip() == getattr(chart(), f"to_{form}")().strip()


def test_the_suffix_chooses_the_format_and_the_code_decides_as_predict_does(folder):
    run("show chart.json -o rules.py")
    rules = {}
    exec((folder / "rules.py").read_text(encoding="utf-8"), rules)
    predicted = records(run("predict chart.json -", input="pain,glucose,insulin\nsharp,130,\n").stdout)
    assert (
        rules["decide"]({"pain": "sharp", "glucose": 130, "insulin": None})
        == predicted[0]["decision"]
        == "ill"
    )


def test_users_text_cannot_steer_the_terminal():
    csl.save(chart(pain="[red]a\x1b[2J", ill="\x1b]0;title\x07"), "odd.json")
    write("new.csv", "x,y\n1,2\n")
    shown = [
        run("show odd.json").stdout,
        run("ask odd.json", input="sharp\n130\n2\n").stdout,
        refusal("predict odd.json new.csv"),
    ]
    for text in shown:
        assert "[red]a\\x1b[2J" in text
        assert not {"\x1b", "\x07"} & set(text)
