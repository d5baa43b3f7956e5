import json

import pytest

from tests.cli.running import records, refusal, run, write

LEARN = "campaign history.csv --amount gift --contact-cost 1 --ignore id --folds 2"
PROSPECTS = "id;KIND;since\n001;cold;2019-05-01\n002;Warm;2019-05-01\n003;HOT;2019-05-01\n"


@pytest.fixture(autouse=True)
def history(folder):
    """Of 400 people of each kind, 1%, 25% and 50% give 10. At a cost of 1 they earn -360, 600 and 1,600."""
    every = {"cold": 100, "warm": 4, "hot": 2}
    rows = [(kind, n % every[kind] == 0) for n in range(400) for kind in every]
    lines = [f"{n},{kind},2019-05-01,{'$10' if gave else ''}\n" for n, (kind, gave) in enumerate(rows)]
    write("history.csv", "id,kind,since,gift\n" + "".join(lines))
    write("list.csv", PROSPECTS)


def test_from_a_history_to_a_ranked_list_and_a_saved_model(folder):
    result = run(f"{LEARN} --prospects list.csv -o mail.csv --save model.json --report report.html")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "This campaign 800 800.00 2,200.00" in lines
    assert "Contact everyone 1,200 1,200.00 1,840.00" in lines
    mail = records((folder / "mail.csv").read_text())
    assert [row["id"] for row in mail] == ["003", "002"]
    assert [float(row["expected_profit"]) for row in mail] == pytest.approx([4, 1.5], abs=0.4)
    assert "<svg" in (folder / "report.html").read_text(encoding="utf-8")

    predicted = records(run("predict model.json list.csv").stdout)
    assert [row["contact"] for row in predicted] == ["no", "yes", "yes"]
    assert predicted[:0:-1] == mail
    limited = records(run("predict model.json list.csv --budget 1.5").stdout)
    assert [row["contact"] for row in limited] == ["no", "no", "yes"]
    assert json.loads(run("evaluate model.json history.csv --target gift --json").stdout)["profit"] == 2200
    assert "no flow chart" in refusal("show model.json")


def test_a_budget_limits_the_prospects_and_not_the_history(folder):
    figures = json.loads(
        run(f"{LEARN} --prospects list.csv -o mail.csv --budget 1 --all --json --save m.json").stdout
    )
    mail = records((folder / "mail.csv").read_text())
    assert [(row["id"], row["contact"]) for row in mail] == [("003", "yes"), ("002", "no"), ("001", "no")]
    assert (figures["prospects"]["spend"], figures["held_out"]["spend"]) == (1, 800)
    again = run("predict m.json list.csv")
    assert [row["contact"] for row in records(again.stdout)] == ["no", "no", "yes"]
    assert "saved with a budget of 1.00" in again.stderr


def test_a_history_of_yes_and_no_with_a_budget(folder):
    write("history.csv", (folder / "history.csv").read_text().replace("$10", "yes"))
    assert "--worth" in refusal(LEARN)
    figures = json.loads(run(f"{LEARN} --worth 10 --budget 400 --json").stdout)["held_out"]
    assert (figures["spend"], figures["profit"]) == (400, 1600)


def test_a_list_without_a_needed_column_writes_nothing(folder):
    write("list.csv", "id,since\n1,2019-05-01\n")
    assert 'list.csv has no column "kind"' in refusal(
        f"{LEARN} --prospects list.csv -o mail.csv --save m.json"
    )
    assert not (folder / "m.json").exists()


@pytest.mark.parametrize(
    "option", ["--prospects list.csv", "-o mail.csv", "--budget -1", "--ignore kind,since"]
)
def test_bad_options(option):
    assert "Error: " in refusal(f"{LEARN} {option}")
