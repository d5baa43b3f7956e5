"""One case on its way through a flow chart."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from csl._input.frames import stated_in
from csl.policy.flow_chart import FlowChart
from csl.policy.nodes import Node
from csl.policy.scores import Score, ScoreColumn


class Case:
    """The results so far. Each is read once, and each score worked out once."""

    def __init__(self, chart: FlowChart, results: Mapping[Any, Any] | None) -> None:
        self.results = {} if results is None else dict(results)
        self._chart, self._stated = chart, stated_in(results)
        self._values: dict[Hashable, Any] = {}
        self._outputs: dict[Score, list[float]] = {}

    def can_answer(self, question: Node) -> bool:
        return all(map(self.results.__contains__, self._chart._needs(question)))

    def value(self, column: Hashable) -> Any:
        """A column's value, or None for a blank."""
        if column not in self._values:
            self._values[column] = (
                self._work_out(column) if isinstance(column, ScoreColumn) else self._read(column)
            )
        return self._values[column]

    def _read(self, column: Hashable) -> Any:
        schema, cell = self._chart._schema[column], self.results[column]
        if "unit" in (stated := self._stated.get(column, {})) and schema.kind == "number":
            schema.check_unit(column, stated["unit"])
        value = schema.read_cell(cell, column)
        if isinstance(cell, str):
            schema.note_censoring(column, [cell], self._chart._thresholds.get(column, ()))
        return value

    def _work_out(self, column: ScoreColumn) -> float | None:
        if (score := column.score) not in self._outputs:
            bands = [each.band_of(self.value(each.column)) for each in score.inputs]
            self._outputs[score] = score(np.array(bands)[:, None])[:, 0].tolist()
        output = self._outputs[score][column.output]
        return None if math.isnan(output) else output
