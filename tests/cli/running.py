"""Ways to run the command, and a small chart whose every path can be priced by hand."""

import csv
import io
import sys
from pathlib import Path

from click.testing import CliRunner

import csl
from csl.cli.program import program

COMMAND = [sys.executable, "-I", "-m", "csl"]


def run(line, *arguments, status=0, input=None):
    """Run the command in this process, and check how it ends."""
    result = CliRunner().invoke(program, [*line.split(), *map(str, arguments)], input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refusal(line, *arguments, **settings):
    """The message of a command that must refuse its input."""
    result = run(line, *arguments, status=2, **settings)
    assert result.stdout == ""
    return result.stderr


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


def chart(pain="pain", sharp="sharp", ill="ill"):
    """pain (1): dull is well. Otherwise glucose (10): up to 120 is well. Otherwise insulin (20, less 5)."""

    def leaf(decision, risk):
        return csl.Node(10, 1, decision, probabilities=(risk, 1 - risk))

    def question(column, children, **routes):
        return csl.Node(40, 9, None, column, children, probabilities=(0.5, 0.5), **routes)

    return csl.Policy(
        nodes=(
            question(pain, (1, 2), groups=(("dull",), (sharp, "unknown")), fallback=1),
            leaf("well", 0.1),
            question("glucose", (3, 4), threshold=120.0, fallback=4),
            leaf("well", 0.2),
            question("insulin", (5, 6), threshold=1.5, fallback=6),
            leaf("well", 0.3),
            leaf(ill, 0.85),
        ),
        columns=(pain, "glucose", "insulin"),
        test_of={pain: pain, "glucose": "glucose", "insulin": "insulin"},
        prices=csl.PriceList(
            {pain: 1, "glucose": 10, "insulin": 20},
            panels={"glucose": "blood", "insulin": "blood"},
            discounted={"insulin": 15},
        ),
        decisions=(ill, "well"),
        classes=(ill, "well"),
    )
