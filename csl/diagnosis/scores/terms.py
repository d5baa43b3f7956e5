"""A sample's columns as a model sees them: bands, and a few whole numbers for each band."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csl.diagnosis.questions.thresholds import offered_cuts
from csl.diagnosis.teacher.design import Design
from csl.diagnosis.training.sample import Feature, Sample
from csl.policy.scores import Bands

#: A term's units in one standard deviation.
UNIT = 100


@dataclass(frozen=True, eq=False)
class Terms:
    """The inputs and terms of a model on all the features. Each array has an entry for each term."""

    features: tuple[Feature, ...]
    inputs: tuple[Bands, ...]
    input_of: NDArray[np.intp]
    tables: list[NDArray[np.int32]]  # The value in each band.
    is_for_trees: NDArray[np.bool_]  # A tree has no use for the same order on a second scale.

    @classmethod
    def of(cls, real: Sample, n_cuts: int) -> Self:
        design, inputs, terms = Design(real), [], []
        for position, (feature, cuts) in enumerate(
            zip(real.features, offered_cuts(real, n_cuts), strict=True)
        ):
            values = real.values[:, position]
            if feature.categories is None:
                inputs.append(Bands(feature.column, cuts=tuple(cuts.tolist())))
                typical = _typical_values(values, cuts)
            else:
                inputs.append(Bands(feature.column, groups=tuple((each,) for each in feature.categories)))
                typical = np.arange(feature.n_codes, dtype=np.float64)
            by_scale = [design.columns(position, typical, scale) for scale in ("normal", "standard")]
            for normal, standard in zip(*by_scale, strict=True):
                if feature.categories is not None:  # An answer never seen counts as the average one.
                    normal[-1] = standard[-1] = normal[values.astype(np.intp)].mean()
                terms.append((position, normal, True))
                if not np.array_equal(normal, standard):
                    terms.append((position, standard, False))
        input_of, tables, is_for_trees = zip(*terms, strict=True)
        whole = [np.rint(UNIT * table).astype(np.int32) for table in tables]
        return cls(real.features, tuple(inputs), np.array(input_of), whole, np.array(is_for_trees))

    def bands(self, values: NDArray[np.float64]) -> NDArray[np.intp]:
        """A sample's values as bands, [input, row]."""
        parts = zip(self.inputs, self.features, values.T, strict=True)
        return np.array([bands.bands_of(column, feature.decode) for bands, feature, column in parts])

    def matrix(self, bands: NDArray[np.intp]) -> NDArray[np.int32]:
        """The terms, [row, term]."""
        return np.column_stack(
            [table[bands[at]] for at, table in zip(self.input_of, self.tables, strict=True)]
        )

    def bent(self, matrix: NDArray[np.int32]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """Columns for an additive model whose curves may bend at the median, and the input of each."""
        bends = self.is_for_trees & np.array([len(np.unique(table)) > 3 for table in self.tables])
        design = np.column_stack([matrix, np.abs(matrix[:, bends])]) / UNIT
        return design, np.concatenate([self.input_of, self.input_of[bends]])

    def of_tests(self, tests: Collection[Any]) -> NDArray[np.intp]:
        """The positions of the terms that these tests give."""
        return np.flatnonzero([self.features[position].test in tests for position in self.input_of])


def _typical_values(values: NDArray[np.float64], cuts: NDArray[np.float64]) -> NDArray[np.float64]:
    """The middle value of each band, and then a blank."""
    known = np.sort(values[~np.isnan(values)])
    if not known.size:
        return np.full(2, np.nan)
    ends = np.concatenate([[0], np.searchsorted(known, cuts, side="right"), [len(known)]])
    return np.append(known[np.minimum((ends[:-1] + ends[1:]) // 2, len(known) - 1)], np.nan)
