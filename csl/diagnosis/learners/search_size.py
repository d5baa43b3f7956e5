"""How large a table the default searches, and how hard."""

import math
from dataclasses import dataclass, replace

import numpy as np

from csl._engine import compiled
from csl.diagnosis.questions.screening import screened
from csl.diagnosis.training.cases import TrainingCases
from csl.diagnosis.training.sample import Sample

_ROOMY_DECISIONS = 50  # More decisions get fewer rows, so that the loss table grows no further.
_MOST_SIMULATION = 8  # Times the usual number of rows. More would only cost memory.


@dataclass(frozen=True)
class SearchSize:
    """How large a table to search, and how hard."""

    real_rows: int
    simulated_rows: int
    columns: int
    cuts: int
    discrepancies: int
    work: int

    @classmethod
    def of(cls, effort: float, engine: str) -> "SearchSize":
        """The reference engine is hundreds of times slower than the core, and gets a far smaller table."""
        is_compiled = engine == "compiled" or (engine == "auto" and compiled.available())
        unit = _ON_THE_CORE if is_compiled else _ON_THE_REFERENCE
        more_rows = math.sqrt(effort)
        return replace(
            unit,
            real_rows=math.ceil(unit.real_rows * more_rows),
            simulated_rows=math.ceil(unit.simulated_rows * min(more_rows, _MOST_SIMULATION)),
            discrepancies=max(unit.discrepancies + math.floor(math.log2(effort) / 2), 0),
            work=math.ceil(unit.work * effort),
        )

    def sample(self, cases: TrainingCases, random: np.random.Generator) -> Sample:
        rows = self.real_rows * _ROOMY_DECISIONS // max(len(cases.errors.decisions), _ROOMY_DECISIONS)
        return screened(Sample.draw(cases, rows, random), cases.prices, self.columns)


_ON_THE_CORE = SearchSize(
    real_rows=30_000, simulated_rows=12_000, columns=200, cuts=28, discrepancies=5, work=6 * 10**8
)
_ON_THE_REFERENCE = SearchSize(
    real_rows=1_000, simulated_rows=600, columns=24, cuts=8, discrepancies=1, work=2 * 10**7
)


def largest_sample(cases: TrainingCases, random: np.random.Generator) -> Sample:
    """The rows and columns that a default fit on the compiled core learns from. Baselines get the same."""
    return _ON_THE_CORE.sample(cases, random)
