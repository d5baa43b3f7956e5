"""The columns that are added to a list of prospects for a campaign."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl.cli.models import read_for
from csl.exceptions import InputError
from csl.files.cases import as_frame
from csl.files.read.packed import pack, pack_decimals, take_rows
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

    def extend(self, table: Table) -> list[Part]:
        """One part's rows, with the added columns."""
        columns = [*table.packed, *self._score(table)[0]]
        return [columns] if self._budget is None else take_rows(columns, range(len(table)))

    def ranked(self, table: Table, *, everyone: bool) -> list[Part]:
        """The rows to contact, or everyone, with the added columns and the best prospect first."""
        added, profits, contacted = self._score(table)
        order = np.argsort(-profits, kind="stable")
        return take_rows([*table.packed, *added], (order if everyone else order[contacted[order]]).tolist())

    def figures(self) -> dict[str, Any]:
        """The totals over all the parts so far."""
        return {**self._totals, "budget": self._budget}

    def _score(self, table: Table) -> tuple[list[str], NDArray[np.float64], NDArray[np.bool_]]:
        from csl.campaign import select_contacts

        X = as_frame(read_for(self._model, table), len(table))
        cost = self._model.contact_cost
        probabilities, amounts = self._model.response_probability(X), self._model.expected_amount(X)
        profits = probabilities * amounts - cost
        contacted = select_contacts(profits, cost, self._budget)
        self._totals["rows"] += len(table)
        self._totals["contacted"] += int(contacted.sum())
        self._totals["spend"] = self._totals["contacted"] * cost
        self._totals["expected_profit"] += float(profits[contacted].sum())
        figures = pack_decimals(profits, 4), pack_decimals(probabilities, 6), pack_decimals(amounts, 4)
        return [pack(np.where(contacted, "yes", "no").tolist()), *figures], profits, contacted
