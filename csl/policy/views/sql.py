"""The policy as one SQL query, in SQLite's dialect."""

import math
from collections.abc import Iterator
from decimal import Decimal

from csl._input.columns import plain
from csl.policy import Policy
from csl.policy.views.branches import Branch, branches_largest_last, not_a_literal
from csl.policy.views.wording import UNPRINTABLE

_QUERY = """\
-- The first rule that holds gives the decision. Store blanks as NULL, and numbers as numbers.
SELECT
  c.*,
  {decision} AS decision
FROM {table} AS c
"""
_WITH_ONE_VALUE = {"<=": "<=", ">": ">", "in": "=", "not in": "<>"}


def render(policy: Policy, *, table: str = "cases") -> str:
    """A query for the rows of ``table``, with a last column ``decision`` that is what ``predict`` returns."""
    *rules, (_, otherwise) = _rules(policy, branches_largest_last(policy), 0, ())
    decision = otherwise
    if rules:
        whens = "".join(f"    WHEN {' AND '.join(conditions)} THEN {then}\n" for conditions, then in rules)
        decision = f"CASE\n{whens}    ELSE {otherwise}\n  END"
    return _QUERY.format(decision=decision, table=_identifier(table))


def _rules(
    policy: Policy, branches: list[list[Branch]], index: int, conditions: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """The conditions and the decision of each leaf under ``index``, for rows that no earlier rule took."""
    while branches[index]:
        *guarded, rest = branches[index]
        # Without "c.", SQLite would read the quoted name of a missing column as text, and say nothing.
        column = f"c.{_identifier(policy.nodes[index].column)}"
        for branch in guarded:
            yield from _rules(policy, branches, branch.child, (*conditions, _condition(column, branch)))
        index = rest.child
    yield conditions, _literal(policy.nodes[index].decision)


def _condition(column: str, branch: Branch) -> str:
    """No comparison holds for NULL, so a blank takes a branch only where the condition says so."""
    literals = ", ".join(map(_literal, branch.values))
    if not branch.values and branch.operator == "in":
        return f"{column} IS NULL" if branch.takes_blank else "1 = 0"
    if not branch.values:
        comparison = f"{column} IS NOT NULL"
    elif len(branch.values) == 1:
        comparison = f"{column} {_WITH_ONE_VALUE[branch.operator]} {literals}"
    else:
        comparison = f"{column} {branch.operator.upper()} ({literals})"
    return f"({comparison} OR {column} IS NULL)" if branch.takes_blank else comparison


def _identifier(name: object) -> str:
    if "\0" in str(name):
        raise not_a_literal(ascii(name), "SQL")
    return '"' + str(name).replace('"', '""') + '"'


def _literal(value: object) -> str:
    value = plain(value)
    if isinstance(value, str):
        text = "'" + value.replace("'", "''") + "'"
        return UNPRINTABLE.sub(lambda match: f"' || char({ord(match[0])}) || '", text)
    if isinstance(value, int):  # Booleans too: TRUE would mean a column if one had that name.
        return str(int(value))
    if isinstance(value, float):
        return _float(value)
    raise not_a_literal(value, "SQL")


def _float(value: float) -> str:
    """A literal that SQLite reads back as exactly this float."""
    if math.isinf(value):
        return "9e999" if value > 0 else "-9e999"
    # SQLite rounds twice, so it can misread a decimal that lies nearly halfway between two floats.
    error = abs(Decimal(repr(value)) - Decimal(value)) / Decimal(math.ulp(value))
    return repr(value) if error < 0.49 else f"{value:.18g}"
