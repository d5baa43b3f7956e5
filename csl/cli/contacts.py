"""The columns that are added to a list of prospects for a campaign."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import blocks
from csl.cli.models import columns_for
from csl.exceptions import InputError
from csl.files.read.rows import CELLS_PER_BLOCK
from csl.files.read.table import Table
from csl.files.write.tables import Part


class Contacts:
    """Chooses whom to contact in each part of a table, and keeps count. With a budget there is one part."""

    names = ("contact", "expected_profit", "response_probability", "expected_amount")

    def __init__(self, model: Any, budget: float | None) -> None:
        if model.contact_cost is None:
            raise InputError("The campaign was saved with no contact_cost. Set one, and save it again.")
        self._model = model
        self._budget = budget
        self._totals = {"rows": 0, "contacted": 0, "spend": 0.0, "expected_profit": 0.0}

    def extend(self, table: Table) -> Iterable[Part]:
        """One part's rows, with the added columns."""
        added = self._score(table)[0]
        return (
            [[*table.all_as_written(), *added]]
            if self._budget is None
            else _parts(table, added, np.arange(len(table)))
        )

    def ranked(self, table: Table, *, everyone: bool) -> Iterable[Part]:
        """The rows to contact, or everyone, with the added columns and the best prospect first."""
        added, profits, contacted = self._score(table)
        order = np.argsort(-profits, kind="stable")
        return _parts(table, added, order if everyone else order[contacted[order]])

    def figures(self) -> dict[str, Any]:
        """The totals over all the parts so far."""
        return {**self._totals, "budget": self._budget}

    def _score(self, table: Table) -> tuple[list[list[str]], NDArray[np.float64], NDArray[np.bool_]]:
        from csl.campaign import select_contacts

        cost = self._model.contact_cost
        probabilities, amounts = self._model._estimates(self._model._read(columns_for(self._model, table)))
        profits = probabilities * amounts - cost
        contacted = select_contacts(profits, cost, self._budget)
        self._totals["rows"] += len(table)
        self._totals["contacted"] += int(contacted.sum())
        self._totals["spend"] = self._totals["contacted"] * cost
        self._totals["expected_profit"] += float(profits[contacted].sum())
        figures = _decimals(profits, 4), _decimals(probabilities, 6), _decimals(amounts, 4)
        return [np.where(contacted, "yes", "no").tolist(), *figures], profits, contacted


def _decimals(values: NDArray[np.float64], places: int) -> list[str]:
    rounded = (values.round(places) + 0.0).tolist()  # Adding zero drops the sign of -0.0.
    return (f"%.{places}f " * len(rounded) % tuple(rounded)).split()


def _parts(table: Table, added: list[list[str]], rows: NDArray[np.intp]) -> Iterator[Part]:
    """These rows, in this order, as parts that are small enough to write."""
    columns = [
        np.fromiter(cells, dtype=object)[rows]
        for cells in chain(map(table.as_written, range(len(table.names))), added)
    ]
    for run in blocks(len(rows), 1 + CELLS_PER_BLOCK // len(columns)):
        yield [cells[run].tolist() for cells in columns]
