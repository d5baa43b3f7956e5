"""The policy as a Python function that needs no library."""

import keyword
import math
from collections.abc import Iterator

from csl._input.columns import plain
from csl._input.messages import quoted
from csl.exceptions import InputError
from csl.policy import Policy
from csl.policy.views.branches import Branch, branches_largest_last, not_a_literal

_FUNCTION = '''\
def {name}(case):
    """The decision for one case, given as a mapping by column. None or NaN is a blank.

    Only the columns on the case's path are read, so a lazy mapping pays for no other test.
    """
    results = {{}}

    def result(column):
        if column not in results:
            value = case[column]
            value = value.item() if hasattr(value, "item") else value  # A NumPy scalar.
            is_itself = value == value  # Not so for NaN, nor for pandas' NA.
            results[column] = value if is_itself is True else None
        return results[column]

{body}
'''


def render(policy: Policy, *, name: str = "decide") -> str:
    """The source of ``decide(case)``, which returns what ``predict`` does for that row."""
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(f"{quoted(name)} cannot be the name of a Python function.")
    body = _statements(policy, branches_largest_last(policy), 0, "    ")
    return _FUNCTION.format(name=name, body="\n".join(body))


def _statements(policy: Policy, branches: list[list[Branch]], index: int, indent: str) -> Iterator[str]:
    """Code that returns the decision from the node ``index`` on."""
    while branches[index]:
        *guarded, rest = branches[index]
        yield f"{indent}answer = result({_literal(policy.nodes[index].column)})"
        for branch in guarded:
            yield f"{indent}if {_condition(branch)}:"
            yield from _statements(policy, branches, branch.child, indent + "    ")
        index = rest.child
    yield f"{indent}return {_literal(policy.nodes[index].decision)}"


def _condition(branch: Branch) -> str:
    literals = [_literal(value) for value in branch.values]
    if branch.operator in ("<=", ">"):
        blank = "answer is None or" if branch.takes_blank else "answer is not None and"
        return f"{blank} answer {branch.operator} {literals[0]}"
    is_in = branch.operator == "in"
    if branch.takes_blank == is_in:
        literals.append("None")
    if literals == ["None"]:
        return "answer is None" if is_in else "answer is not None"
    if len(literals) == 1:
        return f"answer {'==' if is_in else '!='} {literals[0]}"
    return f"answer {branch.operator} ({', '.join(literals)})"


def _literal(value: object) -> str:
    value = plain(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if type(value) is tuple:  # A column of a frame with several header rows.
        return f"({''.join(_literal(part) + ', ' for part in value).rstrip()})"
    if type(value) not in (str, bytes, bool, int, float):
        raise not_a_literal(value, "Python")
    return repr(value)
