"""The options of ``csl fit`` that constrain the chart, and the estimator's arguments that they stand for."""

import re
from collections.abc import Collection
from typing import Any

import click

from csl._input.cells.numerals import read_numeral
from csl._input.cells.words import NameIndex
from csl._input.columns import in_order
from csl.cli import options
from csl.cli.inputs import PastCases
from csl.exceptions import InputError


class Share(click.ParamType):
    """A number such as 0.95, or a percentage."""

    name = "share"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        numeral = read_numeral(str(value))
        if (
            numeral is None
            or numeral.bound
            or numeral.unit not in ("", "%")
            or not 0 <= numeral.value("point") <= 1
        ):
            self.fail(f"{value} is not a share, such as 0.95 or 95%.", param, ctx)
        return numeral.value("point")


class Named(click.ParamType):
    """NAME=VALUE, as a pair."""

    name = "name=value"

    def __init__(self, value: click.ParamType, example: str) -> None:
        self._value, self._example = value, example

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, Any]:
        name, _, given = str(value).rpartition("=")
        if not name.strip() or not given.strip():
            self.fail(f"{value} must have the form {self._example}.", param, ctx)
        return name.strip(), self._value.convert(given, param, ctx)


constraints = options.together(
    click.option(
        "--min-recall",
        multiple=True,
        type=Named(Share(), "ill=0.95"),
        metavar="CLASS=SHARE",
        help="The least share of a class to catch among new cases. Repeatable.",
    ),
    click.option("--assurance", type=Share(), help="The chance that --min-recall holds, such as 0.9."),
    click.option(
        "--max-spend", type=options.Amount(), metavar="MONEY", help="The most for one case's tests."
    ),
    click.option("--max-mean-spend", type=options.Amount(), metavar="MONEY", help="The most on average."),
    click.option("--max-leaves", type=click.IntRange(min=1), metavar="N", help="The most decision boxes."),
    click.option(
        "--always", multiple=True, metavar="TEST", help="A test that every case gets first. Repeatable."
    ),
    click.option(
        "--thresholds",
        multiple=True,
        type=Named(click.STRING, "AST=40,80"),
        metavar="COLUMN=VALUES",
        help="The only thresholds for a column, such as AST=40,80. Repeatable.",
    ),
)


def as_arguments(given: dict[str, Any], past: PastCases) -> dict[str, Any]:
    """The options, with each name in the spelling of the cases."""
    classes = in_order(set(past.y) | {true for true, _ in past.errors or ()})
    tests = list(dict.fromkeys([*past.prices.costs, *past.X.columns]))
    lists = ([name] if _spelt(name, tests) in tests else name.split(",") for name in given["always"])
    min_recall = by_name(given["min_recall"], classes, "--min-recall")
    if past.errors is None and not all(min_recall.get(each) for each in classes):
        raise InputError(
            "Pass --errors, the error table. It can be left out only with --min-recall for every class."
        )
    return given | {
        "min_recall": min_recall or None,
        "always": [_spelt(name, tests) for names in lists for name in names] or None,
        "thresholds": {
            column: [each.strip() for each in re.split(";" if ";" in values else ",", values) if each.strip()]
            for column, values in by_name(given["thresholds"], list(past.X.columns), "--thresholds").items()
        }
        or None,
    }


def by_name(pairs: Collection[tuple[str, Any]], known: list[Any], option: str) -> dict[Any, Any]:
    """The values of a repeated NAME=VALUE option."""
    entries = {_spelt(name, known): value for name, value in pairs}
    if len(entries) < len(pairs):
        raise InputError(f"{option} has the same name twice.")
    return entries


def _spelt(name: str, known: list[Any]) -> Any:
    """An unknown name stays as it is, for the estimator to refuse."""
    found = NameIndex(list(map(str, known))).find(name)
    return known[found[0]] if len(found) == 1 else name
