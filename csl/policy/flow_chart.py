"""A policy as data. The router and the views work from this, and ``Policy`` puts them together."""

from collections.abc import Hashable, Mapping
from copy import copy
from dataclasses import dataclass, field, fields
from functools import cached_property
from numbers import Real
from typing import Any

from csl._input.schema import ColumnSchema, Schema
from csl.costs.prices import PriceList
from csl.policy.nodes import Node, longest_path, sound_nodes, subtree_sizes
from csl.policy.pricing import Pricing
from csl.policy.requirements import required_for, with_required_tests

Chances = tuple[float, ...]


@dataclass(frozen=True, repr=False)
class FlowChart:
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
    # How the training columns were written. Without it, that is told from the questions.
    _training_schema: Schema = field(default_factory=dict, kw_only=True, compare=False)
    # By question: the chances at each node from its fallback down, for a case whose answer there was never
    # seen. The nodes' own probabilities take that answer for known.
    _fallback_chances: Mapping[int, tuple[Chances, ...]] = field(
        default_factory=dict, kw_only=True, compare=False
    )

    def __post_init__(self) -> None:
        nodes = sound_nodes(self.nodes, dict.fromkeys(self.columns), dict.fromkeys(self.decisions))
        if self.prices.requires:
            nodes = tuple(with_required_tests(nodes, self.test_of, self.prices))
        # Copies, as the caller may go on to edit its own.
        vars(self).update(nodes=nodes, test_of=dict(self.test_of), prices=copy(self.prices))
        if self._fallback_chances:  # Those of a branch that has been reshaped no longer hold.
            sizes = subtree_sizes(nodes)
            fitting = {index: sizes[node.fallback] for index, node in enumerate(nodes) if node.fallback}
            kept = {
                index: each
                for index, each in self._fallback_chances.items()
                if len(each) == fitting.get(index)
            }
            vars(self).update(_fallback_chances=kept)

    @property
    def depth(self) -> int:
        """The most questions on a path. A test that is bought only because another requires it is none."""
        return longest_path(self.nodes, uncounted=self._required_for)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)} | {
            "_training_schema": self._schema
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The first release pickled fewer fields, and its caches too."""
        FlowChart.__init__(
            self, **{each.name: state[each.name] for each in fields(self) if each.name in state}
        )

    @cached_property
    def _pricing(self) -> Pricing:
        tests = [self.test_of.get(node.column, node.column) for node in self.nodes]
        return Pricing([node.children for node in self.nodes], tests, self.prices)

    @cached_property
    def _required_for(self) -> dict[int, Any]:
        return required_for(self.nodes, self.test_of, self.prices)

    @cached_property
    def _answers(self) -> dict[Hashable, dict[Any, None]]:
        """For each column that is asked about, the answers that its questions name."""
        answers: dict[Hashable, dict[Any, None]] = {}
        for node in self.nodes:
            if node.children:
                named = (answer for group in node.groups for answer in group if answer is not None)
                answers.setdefault(node.column, {}).update(dict.fromkeys(named))
        return answers

    @cached_property
    def _thresholds(self) -> dict[Hashable, list[float]]:
        thresholds: dict[Hashable, list[float]] = {}
        for node in self.nodes:
            if node.children and node.threshold is not None:
                thresholds.setdefault(node.column, []).append(node.threshold)
        return thresholds

    @cached_property
    def _schema(self) -> Schema:
        """How each usable column is read."""
        return {column: self._schema_of(column) for column in {**self.test_of, **self._answers}}

    def _schema_of(self, column: Hashable) -> ColumnSchema:
        learned, answers = self._training_schema.get(column), self._answers.get(column, {})
        if learned and learned.is_measured and all(isinstance(answer, Real) for answer in answers):
            return learned
        if column in self._thresholds:
            return ColumnSchema("number")
        return (learned if learned and not learned.is_measured else ColumnSchema("category")).keeping(answers)

    def _chances_after_unseen(self, question: int, index: int) -> Chances:
        """The chances at a node below the fallback of a question, for a case that was sent down it."""
        return self._fallback_chances[question][index - (self.nodes[question].fallback or 0)]
