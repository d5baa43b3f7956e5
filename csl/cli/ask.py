"""``csl ask``"""

import io
import math
import sys
from collections.abc import Collection
from typing import Any, TextIO

import click

from csl._input.cells.numerals import read_numeral
from csl._input.cells.words import BLANKS, answer_key
from csl._input.columns import in_order
from csl._input.messages import did_you_mean, quoted
from csl.cli import options
from csl.cli.models import load_chart, vocabulary_of
from csl.cli.terminal import print_json
from csl.exceptions import InputError
from csl.files.columns.answers import Speller
from csl.policy import Policy, Step
from csl.policy.views.wording import column_name, money, percent, printable

_UNKNOWN = (BLANKS | {"unknown"}) - {""}
_OTHER = object()  # Equal to no answer, so the policy takes its fallback.


@click.command(short_help="Walk one case through a saved flow chart, at a prompt.")
@click.argument("model")
@options.as_json
def ask(model: str, as_json: bool) -> None:
    """Ask for the tests that MODEL needs for one case, one at a time, and give its decision.

    Answer "unknown" or "?" for a test that gave no result, and "other" for an answer that is not offered.

    \b
    Example:
      csl ask model.json
    """
    policy = load_chart(model)
    screen = sys.stderr if as_json else sys.stdout
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    vocabulary = vocabulary_of(policy)
    if vocabulary:
        print('Type each result, or "unknown" if there is none.', file=screen)
    answers: dict[Any, Any] = {}
    while (step := policy.next_step(answers)).test is not None:
        known = vocabulary[step.test]
        answers[step.test] = _answer(_question(policy, step, known), known, screen)

    if as_json:
        probabilities = [{"class": name, "probability": p} for name, p in step.probabilities.items()]
        figures = {"tests": step.tests, "test_cost": step.test_cost, "probabilities": probabilities}
        print_json({"decision": step.decision, **figures})
    else:
        print(_verdict(step))


def _question(policy: Policy, step: Step, known: Collection[Any] | None) -> str:
    test = policy.test_of[step.test]
    price = "already paid" if test in step.tests else f"costs {money(step.price)}"
    source = "" if test == step.test else f"from {column_name(test)}, "
    choices = "a number" if known is None else " / ".join(map(printable, in_order(known))) or "any result"
    return f"{column_name(step.test)} ({source}{price}) [{choices}]: "


def _answer(question: str, known: Collection[Any] | None, screen: TextIO) -> Any:
    while True:
        print(question, end="", file=screen, flush=True)
        line = sys.stdin.readline() if sys.stdin else ""
        if not line or not sys.stdin.isatty():
            print(file=screen)  # No terminal has echoed the end of the line.
        if not line:
            raise InputError("The answers ended before a decision was reached.")
        try:
            return _number(line.strip()) if known is None else _choice(line.strip(), known)
        except InputError as slip:
            print(f"  {printable(str(slip))}", file=screen)


def _number(text: str) -> float | None:
    if answer_key(text) in _UNKNOWN:
        return None
    numeral = read_numeral(text)
    # In a file "5o" could be a number with a unit. Typed by hand, it is a slip.
    if numeral is None or numeral.unit.isalpha() or math.isinf(numeral.value("point")):
        raise InputError(f'{quoted(text)} is not a number. Type digits only, or "unknown".')
    if numeral.ambiguous and "," in text:
        raise InputError(f"Type {numeral.point:.12g} or {numeral.comma:.12g}, whichever you mean.")
    return numeral.value("point")


def _choice(text: str, known: Collection[Any]) -> Any:
    answer = Speller(known, _UNKNOWN)(text)
    if answer is None or answer in known:
        return answer
    if answer_key(text) == "other" or (text and not known):
        return _OTHER
    advice = did_you_mean(text, known) or ' Type one of them, "other" or "unknown".'
    raise InputError(f"{quoted(text)} is not one of the answers.{advice}")


def _verdict(step: Step) -> str:
    if step.decision in step.probabilities:
        odds = f" (probability {percent(step.probabilities[step.decision])})"
    else:
        each = [f"{printable(name)} {percent(p)}" for name, p in step.probabilities.items()]
        odds = f" (probability of {', '.join(each)})" if each else ""
    tests = ", ".join(map(column_name, step.tests)) or "none"
    decision = f"Decision: {printable(step.decision)}{odds}"
    return f"\nTests taken: {tests}. Cost: {money(step.test_cost)}.\n{decision}"
