"""What each node of a chart says. Every view for people takes its words from here."""

import math
from typing import NamedTuple

from csl._input.messages import counted
from csl._input.schema import ColumnSchema
from csl.policy.flow_chart import FlowChart
from csl.policy.nodes import Node
from csl.policy.scores import Model, score_of
from csl.policy.views.branches import side_of
from csl.policy.views.scores import score_names
from csl.policy.views.wording import column_name, money, number, percent, printable

FALLBACK_MARK = "*"
FALLBACK_NOTE = f"{FALLBACK_MARK} also takes a blank or an answer that no branch names"
_MOST_NAMED_ON_FALLBACK = 6
_MOST_TESTS_NAMED = 4


class Box(NamedTuple):
    """One node in words."""

    #: The index of the question above, or None for the root.
    parent: int | None
    depth: int
    #: The answers to that question that lead here.
    answers: str
    #: Whether answers that no branch names lead here too.
    is_fallback: bool
    #: "test", "check" (for a result already paid for) or "decide".
    verb: str
    #: The column or the score asked about, or the decision.
    subject: str
    #: A test's price, or how likely a decision is to be right. It may be empty.
    note: str
    #: The share of the training cases that get here.
    share: float
    #: What the tests on the way here have cost.
    cost_so_far: float

    @property
    def branch(self) -> str:
        """The label of the branch that leads here."""
        return self.answers + FALLBACK_MARK * self.is_fallback

    @property
    def heading(self) -> str:
        return f"{self.verb.capitalize()}: {self.subject}"

    @property
    def figures(self) -> list[str]:
        return [f"{percent(self.share)} of cases", f"{money(self.cost_so_far)} so far"]

    @property
    def lines(self) -> list[str]:
        """All that the box says, but for its branch."""
        return [line for line in (self.heading, self.note, ", ".join(self.figures)) if line]


def describe(policy: FlowChart) -> list[Box]:
    """A box for each of ``policy.nodes``."""
    all_cases = policy.nodes[0].support or 1.0
    arrivals: dict[int, tuple[int | None, int, str, bool]] = {0: (None, 0, "", False)}
    boxes, names = [], score_names(policy)
    for index, (node, bill) in enumerate(zip(policy.nodes, policy._pricing.bills, strict=True)):
        if score := score_of(node.column):
            action = _score_question(policy, index, names[score])
        else:
            action = _question(policy, index) if node.children else _decision(policy, node)
        boxes.append(Box(*arrivals.pop(index), *action, node.support / all_cases, bill.total))
        for position, child in enumerate(node.children):
            branch = (
                _score_branch(policy, node, position)
                if score
                else _branch(node, position, policy._schema[node.column])
            )
            arrivals[child] = (index, boxes[-1].depth + 1, *branch)
    return boxes


def footnotes(boxes: list[Box]) -> list[str]:
    """What a reader needs to be told about the marks in these boxes."""
    return [FALLBACK_NOTE] if any(box.is_fallback for box in boxes) else []


def _question(policy: FlowChart, index: int) -> tuple[str, str, str]:
    node = policy.nodes[index]
    test = policy.test_of[node.column]
    if test in policy._pricing.bills[index].tests:
        return "check", column_name(node.column), "already paid"
    note = f"price {money(policy._pricing.prices[index])}"
    if test != node.column:
        note += f" for test {test}" if type(test) is int else f" for {printable(test)}"
    if index in policy._required_for:
        note += f", needed for {column_name(policy._required_for[index])}"
    elif len(node.children) == 1 and test in policy.prices.panels:
        note += ", opens its panel"
    return "test", column_name(node.column), note


def _score_question(policy: FlowChart, index: int, name: str) -> tuple[str, str, str]:
    node, pricing = policy.nodes[index], policy._pricing
    if _is_verdict(node):
        name = f"verdict of {name}"
    elif isinstance(node.column.score, Model):
        name = f"chance of {printable(policy.classes[node.column.output])} by {name}"
    new = pricing.bills[node.children[0]].tests[len(pricing.bills[index].tests) :]
    if not new:
        return "check", name, "already paid"
    tests = ", ".join(map(column_name, new)) if len(new) <= _MOST_TESTS_NAMED else f"{len(new)} tests"
    return "test", name, f"price {money(pricing.prices[index])} for {tests}"


def _decision(policy: FlowChart, node: Node) -> tuple[str, str, str]:
    probability = dict(zip(policy.classes, node.probabilities, strict=False)).get(node.decision)
    return "decide", printable(node.decision), "" if probability is None else f"{percent(probability)} likely"


def _branch(node: Node, position: int, column: ColumnSchema) -> tuple[str, bool]:
    """The answers that lead to a node's child, and whether unnamed ones do too."""
    if len(node.children) == 1:
        return "any result", False
    child = node.children[position]
    is_fallback = child == node.fallback
    if node.threshold is not None and position > 1 and is_fallback and node.blank is None:
        return "(blank)", False
    if node.threshold is not None:
        named = side_of(node.threshold, position, column)
        is_fallback &= node.blank is None  # Every number is on one side, so only a blank can be unnamed.
    elif is_fallback and not any(node.groups) and child != node.blank:
        return "not blank", False
    elif is_fallback and len(node.groups[position]) > _MOST_NAMED_ON_FALLBACK:
        named = "any other answer"
    else:
        named = ", ".join(map(printable, node.groups[position]))
    if child == node.blank:
        named = f"{named} or blank" if named else "(blank)"
    return named or "any other answer", is_fallback


def _score_branch(policy: FlowChart, node: Node, position: int) -> tuple[str, bool]:
    score = node.column.score
    is_fallback = node.children[position] == node.fallback
    if _is_verdict(node):
        named = ", ".join(printable(policy.decisions[each]) for each in node.groups[position])
        return named or "any other answer", is_fallback
    if position > 1:
        return "no score", False
    assert node.threshold is not None
    if isinstance(score, Model):
        named = f"{'≤>'[position]} {number(100 * node.threshold, 12)}%"
    else:
        points = math.floor(node.threshold) + position
        named = f"{'≤≥'[position]} {counted(points, 'point')}"
    return named, is_fallback and score.can_be_unknown


def _is_verdict(node: Node) -> bool:
    return isinstance(node.column.score, Model) and node.column.output == node.column.score.verdict
