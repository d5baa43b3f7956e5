"""The columns that ``csl predict`` adds for a flow chart."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import blanks, plain
from csl._input.frames import Frame
from csl._input.messages import counted, listing, note, quoted
from csl._input.schema import ColumnSchema
from csl.cli.models import columns_for
from csl.cli.terminal import tell
from csl.files.cells import stored
from csl.files.columns.new_cases import locate, new_column
from csl.files.read.table import Table
from csl.files.write.tables import Part
from csl.policy import Policy
from csl.policy.nodes import subtree_sizes


class Decisions:
    """Decides each part of a table in turn, and keeps count of what happened."""

    def __init__(self, policy: Policy, blank_is_not_taken: bool) -> None:
        self._policy = policy
        self._blank_is_not_taken = blank_is_not_taken
        self._cells = _cells_by_node(policy)
        if not blank_is_not_taken:
            del self._cells["next_test"]
        self.names = list(self._cells)
        self._rows_at = np.zeros(len(policy.nodes), dtype=np.int64)
        self._on_blank = 0
        self._on_unknown_answer = 0
        self._first_unknown_answer = ""

    def extend(self, table: Table) -> list[Part]:
        """One part's rows, with the added columns."""
        nodes = self.follow(table, self.read(table))
        return [[*table.all_as_written(), *(cells[nodes].tolist() for cells in self._cells.values())]]

    def follow(self, table: Table, values: dict[Any, NDArray[Any]]) -> NDArray[Any]:
        """The node at which each row ends."""
        nodes = self._policy.apply(Frame(values, len(table))) if values else np.zeros(len(table), np.int32)
        if self._blank_is_not_taken:
            nodes = self._first_question(nodes, self._not_taken(table, values))
        is_blank = {name: blanks(column) for name, column in values.items()}
        self._on_blank += int((self._first_question(nodes, is_blank) != nodes).sum())
        self._count_unknown_answers(table, values, nodes)
        self._rows_at += np.bincount(nodes, minlength=len(self._rows_at))
        return nodes

    def figures(self) -> dict[str, Any]:
        """The counts over all the parts so far."""
        decided: Counter[Any] = Counter()
        for node, rows in zip(self._policy.nodes, self._rows_at.tolist(), strict=True):
            if not node.children:
                decided[node.decision] += rows
        return {
            "rows": int(self._rows_at.sum()),
            "decisions": [{"decision": name, "rows": decided[name]} for name in self._policy.decisions],
            "undecided": int(self._rows_at.sum()) - decided.total(),
            "test_cost": float(self._rows_at @ [bill.total for bill in self._policy._pricing.bills]),
            "rested_on_blank": self._on_blank,
            "rested_on_unknown_answer": self._on_unknown_answer,
        }

    def tell_caveats(self) -> None:
        """Say how many decisions are less sure than they look."""
        if self._on_blank and not self._blank_is_not_taken:
            tell(
                f"Note: {counted(self._on_blank, 'decision')} rested on a blank, taken as a test with no "
                "result. If such tests are yet to be taken, use csl predict --blank not-taken."
            )
        if self._on_unknown_answer:
            tell(
                f"Note: {counted(self._on_unknown_answer, 'row')} met a question with an answer that the "
                f"chart does not name, and took the branch for those. First: {self._first_unknown_answer}."
            )

    def read(self, table: Table, target: int | None = None) -> dict[Any, NDArray[Any]]:
        """The values of the columns that the policy asks about."""
        policy = self._policy
        if not self._blank_is_not_taken:
            columns = dict(columns_for(policy, table, target).cells)
        else:
            columns = {name: new_column(table, at) for name, at in locate(table, policy.columns).items()}
            if absent := [name for name in policy._answers if name not in columns]:
                note(f"{table.name} has no column {listing(absent)}, so no row has taken that.")
            columns |= {name: np.full(len(table), np.nan) for name in absent}
        return {name: policy._router.read(name, columns[name]) for name in policy._answers}

    def _not_taken(self, table: Table, values: dict[Any, NDArray[Any]]) -> dict[Any, NDArray[np.bool_]]:
        """A test that answers several columns was taken if any of them is filled."""
        test_of = self._policy.test_of
        untaken = {test_of[name]: np.ones(len(table), dtype=bool) for name in values}
        for name, at in locate(table, self._policy.columns).items():
            if test_of.get(name) in untaken:
                untaken[test_of[name]] &= self._blanks(table, name, at, values)
        return {name: untaken[test_of[name]] for name in values}

    def _blanks(self, table: Table, name: Any, at: int, values: dict[Any, NDArray[Any]]) -> NDArray[np.bool_]:
        """A column that is never asked about may hold anything, so it is read only for its blanks."""
        if name in values:
            return blanks(values[name])
        anything = ColumnSchema("category", blanks=self._policy._schema[name].blanks)
        return blanks(anything.read(new_column(table, at)))

    def _count_unknown_answers(
        self, table: Table, values: dict[Any, NDArray[Any]], nodes: NDArray[Any]
    ) -> None:
        is_unknown = {}
        for name, known in self._policy._answers.items():
            if known and (
                unknown := {each for each in set(values[name]).difference(known, [None]) if each == each}
            ):
                is_unknown[name] = np.fromiter(map(unknown.__contains__, values[name]), dtype=bool)
        questions = self._first_question(nodes, is_unknown)
        rows = np.flatnonzero(questions != nodes)
        self._on_unknown_answer += len(rows)
        if len(rows) and not self._first_unknown_answer:
            name = self._policy.nodes[questions[rows[0]]].column
            answer = quoted(values[name][rows[0]])
            self._first_unknown_answer = f"{answer} in column {quoted(name)}, on {table.line(rows[0])}"

    def _first_question(self, ends: NDArray[Any], marked: dict[Any, NDArray[np.bool_]]) -> NDArray[Any]:
        """For each row, the first node on its way that asks for a marked cell, or else its end."""
        marked = {name: rows for name, rows in marked.items() if rows.any()}
        first = ends.copy()
        if not marked:
            return first
        nodes = self._policy.nodes
        for index, size in reversed(list(enumerate(subtree_sizes(nodes)))):
            if nodes[index].children and nodes[index].column in marked:
                first[marked[nodes[index].column] & (index < ends) & (ends < index + size)] = index
        return first


def _cells_by_node(policy: Policy) -> dict[str, NDArray[Any]]:
    """What is written for a row that ends at each node. One that ends at a question has no decision yet."""
    bills = policy._pricing.bills
    columns: dict[str, list[str]] = {
        "decision": ["" if node.children else stored(plain(node.decision)) for node in policy.nodes],
        "tests": [stored(";".join(map(str, bill.tests))) for bill in bills],
        "test_cost": [f"{bill.total:.15g}" for bill in bills],
        "next_test": [
            stored(str(policy.test_of[node.column])) if node.children else "" for node in policy.nodes
        ],
    }
    return {name: np.fromiter(cells, dtype=object) for name, cells in columns.items()}
