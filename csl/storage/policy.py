"""A policy in a saved model."""

from collections.abc import Collection
from typing import Any

from csl._input.capacity import MAX_PATH
from csl.costs import PriceList
from csl.policy import Node, Policy
from csl.storage.fields import Field, savable

MAX_NODES = 1_000_000


def encode(policy: Policy) -> dict[str, Any]:
    """The policy as JSON values. Mappings become records, because JSON would turn their keys into text."""
    return {
        "columns": _savable_list(policy.columns),
        "decisions": _savable_list(policy.decisions),
        "classes": _savable_list(policy.classes),
        "prices": [_encode_price(policy.prices, test) for test in policy.prices.costs],
        "test_of": [_savable_list(pair) for pair in policy.test_of.items()],
        "nodes": [_encode_node(node) for node in policy.nodes],
    }


def decode(saved: Field) -> Policy:
    """The policy, if its nodes form one tree over its own columns and decisions."""
    columns, classes = saved["columns"].labels(), saved["classes"].labels()
    decisions = saved["decisions"].labels()
    prices = _decode_prices(saved["prices"])
    test_of = _decode_test_of(saved["test_of"], dict.fromkeys(columns), prices)
    entries = saved["nodes"].items(most=MAX_NODES)
    known_decisions = dict.fromkeys(decisions)
    nodes = tuple(_decode_node(entry, test_of, known_decisions, len(classes)) for entry in entries)
    _check_tree(nodes, saved["nodes"])
    _check_one_kind_of_question(nodes, entries)
    return Policy(nodes, columns, test_of, prices, decisions, classes)


def _savable_list(labels: Any) -> list[Any]:
    return [savable(label) for label in labels]


def _encode_price(prices: PriceList, test: Any) -> dict[str, Any]:
    return {
        "test": savable(test),
        "cost": prices.costs[test],
        "panel": savable(prices.panels[test]) if test in prices.panels else None,
        "discounted_cost": prices.discounted.get(test),
        "columns": _savable_list(prices.columns[test]) if test in prices.columns else None,
    }


def _decode_prices(saved: Field) -> PriceList:
    by_test = {entry["test"].label(): entry for entry in saved.items()}
    if len(by_test) < len(saved.value):
        saved.refuse("prices a test twice")

    def given(key: str) -> list[tuple[Any, Field]]:
        return [(test, entry[key]) for test, entry in by_test.items() if not entry[key].is_null]

    return PriceList(
        {test: entry["cost"].number(least=0) for test, entry in by_test.items()},
        panels={test: panel.label() for test, panel in given("panel")},
        discounted={test: price.number(least=0) for test, price in given("discounted_cost")},
        columns={test: columns.labels() for test, columns in given("columns")},
    )


def _decode_test_of(saved: Field, columns: Collection[Any], prices: PriceList) -> dict[Any, Any]:
    pairs = [entry.items(exactly=2) for entry in saved.items()]
    test_of = {column.choice(columns): test.choice(prices.costs) for column, test in pairs}
    if len(test_of) < len(pairs):
        saved.refuse("names a column twice")
    return test_of


def _encode_node(node: Node) -> dict[str, Any]:
    if node.children:
        action = {
            "column": savable(node.column),
            "threshold": None if node.threshold is None else float(node.threshold),
            "groups": [_savable_list(group) for group in node.groups],
            "children": list(node.children),
            "blank": node.blank,
            "fallback": node.fallback,
        }
    else:
        action = {"decision": savable(node.decision), "children": []}
    figures = {"support": node.support, "expected_cost": node.expected_cost}
    return action | figures | {"probabilities": list(node.probabilities)}


def _decode_node(saved: Field, columns: Collection[Any], decisions: Collection[Any], n_classes: int) -> Node:
    chances = saved["probabilities"].items(exactly=n_classes)
    node = Node(
        support=saved["support"].number(least=0),
        expected_cost=saved["expected_cost"].number(),
        children=tuple(child.integer() for child in saved["children"].items()),
        probabilities=tuple(chance.number(least=0, most=1) for chance in chances),
    )
    if chances and abs(sum(node.probabilities) - 1) > 1e-6:
        saved["probabilities"].refuse("must add up to 1")
    if not node.children:
        return node._replace(decision=saved["decision"].choice(decisions))

    def child(key: str) -> int:
        saved[key].integer()
        return saved[key].choice(node.children)

    node = node._replace(
        column=saved["column"].choice(columns),
        blank=None if saved["blank"].is_null else child("blank"),
        fallback=child("fallback"),
    )
    if saved["threshold"].is_null:
        return node._replace(groups=_decode_groups(saved["groups"], len(node.children)))
    saved["groups"].items(exactly=0)
    if len(node.children) != 2:
        saved["children"].refuse("must be the two sides of the threshold")
    return node._replace(threshold=saved["threshold"].number())


def _decode_groups(saved: Field, n_children: int) -> tuple[tuple[Any, ...], ...]:
    groups = tuple(group.labels() for group in saved.items(exactly=n_children))
    if len(set().union(*groups)) < sum(map(len, groups)):
        saved.refuse("sends one answer to two children")
    return groups


def _check_tree(nodes: tuple[Node, ...], saved: Field) -> None:
    """A walk from the root must meet the nodes in the list's order, which rules out cycles and sharing."""
    pending, met = [(0, 0)], 0
    while pending:
        index, depth = pending.pop()
        if index != met or index >= len(nodes):
            saved.refuse(f"must be one tree in preorder, and lead to node {index} in place of node {met}")
        if depth > MAX_PATH:
            saved.refuse(f"have a path of more than {MAX_PATH:,} questions")
        met += 1
        pending += [(child, depth + 1) for child in reversed(nodes[index].children)]
    if met < len(nodes):
        saved.refuse(f"must be one tree, and nothing leads to node {met}")


def _check_one_kind_of_question(nodes: tuple[Node, ...], entries: list[Field]) -> None:
    numeric = {node.column for node in nodes if node.threshold is not None}
    for node, entry in zip(nodes, entries, strict=True):
        if node.column in numeric and any(isinstance(each, str) for group in node.groups for each in group):
            entry["groups"].refuse("has text for a column that another node compares with a number")
