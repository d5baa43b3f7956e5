"""A sample's columns in the forms that scikit-learn's classifiers need: no blanks and no category codes."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from csl.diagnosis.training.sample import Sample, category_shares

#: How numbers are given: as they are, as the normal quantiles of their ranks, or in standard deviations.
Scale = Literal["raw", "normal", "standard"]

_MOST_INDICATORS = 16  # A column with more categories is given as each category's class shares.
_MOST_DEVIATIONS = 4
_STEP_OF_A_FLAG = 1.5  # The distance between the two values of a binary column, in standard deviations.
_MOST_KNOTS = 1000


@dataclass(frozen=True, eq=False)
class _Numbers:
    """A numeric column. A blank becomes the median, and raises a flag if training had blanks."""

    knots: NDArray[np.float64]  # Distinct values, ascending.
    normal: NDArray[Any]  # Their scores on the two scales.
    standard: NDArray[Any]
    median: float
    flags_blanks: bool

    @classmethod
    def learn(cls, values: NDArray[np.float64]) -> Self:
        known = values[~np.isnan(values)]
        knots, counts = np.unique(known if known.size else [0.0], return_counts=True)
        if len(knots) <= 2:
            normal = standard = _STEP_OF_A_FLAG * np.arange(len(knots))
        else:
            normal = ndtri((np.cumsum(counts) - counts / 2) / counts.sum())
            relative = knots / np.abs(knots).max()  # Squares of the values themselves could overflow.
            centred = relative - np.average(relative, weights=counts)
            deviation = np.sqrt(np.average(centred**2, weights=counts))
            standard = np.clip(centred / deviation, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        median = float(knots[np.searchsorted(np.cumsum(counts), counts.sum() / 2)])
        kept = np.unique(np.linspace(0, len(knots) - 1, _MOST_KNOTS).round().astype(np.intp))
        return cls(knots[kept], normal[kept], standard[kept], median, known.size < values.size)

    def columns(self, values: NDArray[np.float64], scale: Scale) -> list[NDArray[np.float64]]:
        blank = np.isnan(values)
        filled = np.where(blank, self.median, values)
        if scale != "raw":
            filled = np.interp(filled, self.knots, self.normal if scale == "normal" else self.standard)
        return [filled, blank.astype(np.float64)] if self.flags_blanks else [filled]


@dataclass(frozen=True, eq=False)
class _Categories:
    """A categorical column, as a row of numbers for each code."""

    rows: NDArray[np.float64]

    @classmethod
    def learn(cls, codes: NDArray[np.float64], n_codes: int, sample: Sample) -> Self:
        if n_codes - 1 <= _MOST_INDICATORS:
            return cls(np.eye(n_codes)[:, :-1])
        shares = category_shares(codes, n_codes, sample.truth.certainties(), sample.truth.weights)
        return cls((shares - shares.mean(axis=0)) / (shares.std(axis=0).max() + 1e-12))

    def columns(self, codes: NDArray[np.float64], scale: Scale) -> list[NDArray[np.float64]]:
        return list(self.rows[codes.astype(np.intp)].T)


class Design:
    """Turns a sample's values into a table of finite numbers."""

    def __init__(self, sample: Sample) -> None:
        self._parts = [
            _Categories.learn(values, feature.n_codes, sample) if feature.n_codes else _Numbers.learn(values)
            for feature, values in zip(sample.features, sample.values.T, strict=True)
        ]

    def columns(self, position: int, values: NDArray[np.float64], scale: Scale) -> list[NDArray[np.float64]]:
        """The columns that the values of one feature give."""
        return self._parts[position].columns(values, scale)

    def matrix(self, values: NDArray[np.float64], scale: Scale) -> NDArray[np.float64]:
        parts = zip(self._parts, values.T, strict=True)
        return np.column_stack([column for part, cells in parts for column in part.columns(cells, scale)])
