"""The nodes of a chart that only buy a test, because a question below requires it."""

from collections.abc import Mapping, Sequence
from typing import Any

from csl._input.messages import quoted
from csl.costs.prices import PriceList
from csl.costs.requirements import required_by
from csl.exceptions import InputError
from csl.policy.nodes import Node, in_preorder
from csl.policy.pricing import Pricing


def with_required_tests(nodes: Sequence[Node], test_of: Mapping[Any, Any], prices: PriceList) -> list[Node]:
    """The nodes, with one of a single child before each question for each required test that is not paid."""
    tests = [test_of.get(node.column, node.column) for node in nodes]
    pricing = Pricing([node.children for node in nodes], tests, prices)
    first_column = {test: column for column, test in reversed(list(test_of.items()))}
    grown = list(nodes)
    for index, node in enumerate(nodes):
        if not node.children:
            continue
        bill, n_paid = pricing.bills[node.children[0]], len(pricing.bills[index].tests)
        place, cost = index, node.expected_cost
        for test, price in zip(bill.tests[n_paid:-1], bill.paid[n_paid:-1], strict=True):
            if test not in first_column:
                raise InputError(f"{quoted(tests[index])} requires {quoted(test)}, which answers no column.")
            grown[place] = node._replace(
                expected_cost=cost,
                column=first_column[test],
                children=(len(grown),),
                threshold=None,
                groups=((),),
                blank=None,
                fallback=len(grown),
            )
            place, cost = len(grown), cost - price
            grown.append(node._replace(expected_cost=cost))
    return in_preorder(grown)


def required_for(nodes: Sequence[Node], test_of: Mapping[Any, Any], prices: PriceList) -> dict[int, Any]:
    """Each node that only buys a required test, and the test below that requires it."""
    found = {}
    for index, node in enumerate(nodes if prices.requires else ()):
        below = node
        while len(below.children) == 1:
            below = nodes[below.children[0]]
            test = test_of.get(below.column)
            if below.children and test_of.get(node.column) in required_by(test, prices.requires):
                found[index] = test
    return found
