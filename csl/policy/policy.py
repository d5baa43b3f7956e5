"""A diagnostic policy: the flow chart that says which test to take next, and when to decide."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import Columns, is_blank, plain
from csl._input.messages import did_you_mean, quoted
from csl._input.targets import label_array
from csl.costs import PriceList
from csl.exceptions import InputError
from csl.policy.nodes import Node
from csl.policy.router import Router, as_number


@dataclass(frozen=True)
class Step:
    """What to do next for one case: take a test, or decide."""

    #: The column wanted next, or None when it is time to decide.
    test: Any
    #: The decision, or None while a test is wanted.
    decision: Any
    #: What the wanted test will cost after those on the path so far.
    price: float
    #: The priced tests on the path so far, in order.
    tests: tuple[Any, ...]
    #: What those tests cost.
    test_cost: float
    #: The probability of each class at this point, if the policy has classes.
    probabilities: dict[Any, float]
    #: The index in ``Policy.nodes`` of this point.
    node: int


@dataclass(frozen=True, repr=False)
class Policy:
    """An immutable flow chart of questions that ends in decisions.

    It comes from :func:`csl.solve`, a fitted estimator or :func:`csl.load`.
    """

    #: The boxes in preorder: the root first, and each question before its branches.
    nodes: tuple[Node, ...]
    #: Every column of the training table, in order. An array without names is read in this order.
    columns: tuple[Any, ...]
    #: The priced test that answers each usable column.
    test_of: Mapping[Any, Any] = field(hash=False)
    #: The price list that the policy was learned under.
    prices: PriceList = field(hash=False)
    #: The possible decisions.
    decisions: tuple[Any, ...]
    #: The classes that ``Node.probabilities`` refers to.
    classes: tuple[Any, ...] = ()

    @property
    def depth(self) -> int:
        """The most questions on a path."""
        depths = [0] * len(self.nodes)
        for index, node in enumerate(self.nodes):
            for child in node.children:
                depths[child] = depths[index] + 1
        return max(depths)

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The index in ``nodes`` of the leaf that each row of ``X`` reaches.

        A data frame needs only the columns that the policy asks about, in any order.
        """
        return self._router.leaves(Columns(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The decision for each row of ``X``."""
        return self._node_decisions.take(self.apply(X))

    def test_cost(self, X: Any) -> NDArray[np.float64]:
        """What the price list charges for the tests on each row's path."""
        return np.array([cost for _, cost in self._paid]).take(self.apply(X))

    def next_step(self, answers: Mapping[Any, Any] | None = None) -> Step:
        """Follow the chart as far as ``answers``, by column, go.

        A missing key is a test not taken yet. None or NaN is a test that was taken and gave no result.
        """
        known = {} if answers is None else dict(answers)
        index = 0
        while self.nodes[index].children and self.nodes[index].column in known:
            index = _child(self.nodes[index], known[self.nodes[index].column])
        node = self.nodes[index]
        if node.children:
            self._refuse_misspelt(known, node.column)
        tests, cost = self._paid[index]
        price = self.prices.price(self.test_of[node.column], tests) if node.children else 0.0
        probabilities = dict(zip(self.classes, node.probabilities, strict=False))
        return Step(node.column, node.decision, price, tests, cost, probabilities, index)

    def diagnose(self, measure: Callable[[Any], Any]) -> Step:
        """Walk one case to its decision, calling ``measure(test)`` once for each test on its path.

        ``measure`` returns the result, or a mapping by column for a test that answers several columns.
        """
        answers: dict[Any, Any] = {}
        while (step := self.next_step(answers)).test is not None:
            test = self.test_of[step.test]
            if test in step.tests:
                raise InputError(
                    f"measure({quoted(test)}) gave no result for the column {quoted(step.test)}."
                )
            result = measure(test)
            if hasattr(result, "items"):
                answers.update({key: value for key, value in result.items() if self.test_of.get(key) == test})
                if step.test not in answers:
                    raise InputError(
                        f"measure({quoted(test)}) gave no result for the column {quoted(step.test)}."
                    )
                continue
            columns = [column for column, its_test in self.test_of.items() if its_test == test]
            if len(columns) > 1 and not is_blank(result):
                raise InputError(
                    f"measure({quoted(test)}) must return a mapping, as it answers several columns."
                )
            answers.update(dict.fromkeys(columns, result))
        return step

    def to_text(self) -> str:
        """The chart as indented text."""
        return self._view("text")

    def to_svg(self) -> str:
        """The chart as an SVG picture."""
        return self._view("svg")

    def to_dot(self) -> str:
        """The chart in Graphviz's DOT language."""
        return self._view("dot")

    def to_mermaid(self) -> str:
        """The chart as a Mermaid flowchart."""
        return self._view("mermaid")

    def to_python(self) -> str:
        """The source of a Python function that decides as ``predict`` does."""
        return self._view("python")

    def to_sql(self) -> str:
        """A SQL query that decides as ``predict`` does."""
        return self._view("sql")

    def _view(self, name: str) -> str:
        return import_module(f"csl.policy.views.{name}").render(self)

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Policy of {len(self.nodes)} nodes, depth {self.depth}>"

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The first release pickled its caches too, which are left behind."""
        vars(self).update({each.name: state[each.name] for each in fields(self)})

    def _refuse_misspelt(self, answers: Mapping[Any, Any], wanted: Hashable) -> None:
        """Other keys may be a record's extra fields, but a slip would have a test bought twice."""
        for key in answers:
            if key not in self.columns and (hint := did_you_mean(key, [wanted])):
                raise InputError(f"{quoted(key)} is not a column of this policy.{hint}")

    @cached_property
    def _router(self) -> Router:
        return Router(self.nodes, self.columns)

    @cached_property
    def _paid(self) -> list[tuple[tuple[Any, ...], float]]:
        """For each node, the tests taken on the way to it and what they cost."""
        paid: list[tuple[tuple[Any, ...], float]] = [((), 0.0)] * len(self.nodes)
        for index, node in enumerate(self.nodes):
            tests, cost = paid[index]
            if node.children and (test := self.test_of[node.column]) not in tests:
                tests, cost = (*tests, test), cost + self.prices.price(test, tests)
            for child in node.children:
                paid[child] = tests, cost
        return paid

    @cached_property
    def _node_decisions(self) -> NDArray[Any]:
        position = {decision: index for index, decision in enumerate(self.decisions)}
        decisions = label_array(self.decisions)
        return decisions[[0 if node.children else position[node.decision] for node in self.nodes]]


def _child(node: Node, value: Any) -> int:
    """Where one answer leads."""
    assert node.fallback is not None
    if is_blank(value):
        return node.fallback if node.blank is None else node.blank
    if node.threshold is not None:
        return node.children[as_number(value, node.column) > node.threshold]
    for group, child in zip(node.groups, node.children, strict=True):
        if plain(value) in group:
            return child
    return node.fallback
