"""A policy's branches as exact conditions, for the views that are run as code."""

from typing import Any, Literal, NamedTuple

from csl._input.messages import quoted
from csl.exceptions import InputError
from csl.policy import Node, Policy


class Branch(NamedTuple):
    """The answers that lead to one child. Of a node's branches, exactly one holds for any answer."""

    child: int
    #: How an answer that is not blank is compared with ``values``. ``"in"`` no values never holds.
    operator: Literal["<=", ">", "in", "not in"]
    values: tuple[Any, ...]
    takes_blank: bool


def subtree_sizes(policy: Policy) -> list[int]:
    """The number of nodes from each node down, itself included."""
    sizes = [1] * len(policy.nodes)
    for index in reversed(range(len(sizes))):
        sizes[index] += sum(sizes[child] for child in policy.nodes[index].children)
    return sizes


def branches_largest_last(policy: Policy) -> list[list[Branch]]:
    """Each node's branches, with the one to the largest subtree moved to the end.

    Code needs no condition for the last branch, as it is what remains. Every other branch leads to at most
    half of the nodes. So conditions nest at most log2(nodes) deep, and no policy meets a parser's limit.
    """
    sizes = subtree_sizes(policy)
    ordered = []
    for node in policy.nodes:
        branches = [_branch(node, position) for position in range(len(node.children))]
        if branches:
            last = max(branches, key=lambda it: (sizes[it.child], it.operator == "not in", it.takes_blank))
            branches.sort(key=lambda branch: branch is last)
        ordered.append(branches)
    return ordered


def _branch(node: Node, position: int) -> Branch:
    child = node.children[position]
    takes_blank = child == (node.fallback if node.blank is None else node.blank)
    if node.threshold is not None:
        if position > 1:
            return Branch(child, "in", (), takes_blank)
        return Branch(child, ">" if position else "<=", (float(node.threshold),), takes_blank)
    if child != node.fallback:
        return Branch(child, "in", node.groups[position], takes_blank)
    others = node.groups[:position] + node.groups[position + 1 :]
    return Branch(child, "not in", tuple(answer for group in others for answer in group), takes_blank)


def not_a_literal(value: object, language: str) -> InputError:
    """The error for a name, answer or decision that code cannot spell."""
    return InputError(
        f"The policy holds the {type(value).__name__} {quoted(value)}, which cannot be written in "
        f"{language}. Fit it on text, numbers and booleans."
    )
