import json

import pytest

from tests.cli.running import run
from tests.cli.terminal import Terminal


def test_a_case_on_a_real_terminal():
    with Terminal("ask chart.json") as terminal:
        terminal.answer("pain (costs 1.00) [dull / sharp / unknown]: ", "shrap")
        terminal.answer('Did you mean "sharp"?\r\npain', "Sharp")
        terminal.answer("glucose (costs 10.00) [a number]: ", "13o")
        terminal.answer('"13o" is not a number', "130")
        terminal.answer("insulin (costs 15.00)", "unknown")
        terminal.expect(
            "Tests taken: pain, glucose, insulin. Cost: 26.00.\r\nDecision: ill (probability 85%)"
        )
        assert terminal.finish() == 0


@pytest.mark.parametrize(
    ("key", "status", "said"), [("\x03", 130, "Interrupted"), ("\x04", 2, "answers ended")]
)
def test_ctrl_c_and_ctrl_d_end_cleanly(key, status, said):
    with Terminal("ask chart.json") as terminal:
        terminal.expect("pain (")
        terminal.wait_until_idle()
        terminal.type(key)
        assert terminal.finish() == status
    assert said in terminal.screen
    assert "Traceback" not in terminal.screen


@pytest.mark.parametrize(
    ("answers", "decision", "cost"),
    [
        ("dull", "well", 1),
        ("?", "well", 1),
        ("other", "well", 1),
        ("unknown\n120", "well", 11),  # Here "unknown" is an answer of the column.
        ("\nsharp\n\ninf\n121\n1,500\n1,5", "well", 26),
        ("sharp\n121\n1.501", "ill", 26),
    ],
)
def test_answers_from_a_pipe(answers, decision, cost):
    figures = json.loads(run("ask chart.json --json", input=answers).stdout)
    assert (figures["decision"], figures["test_cost"]) == (decision, cost)
