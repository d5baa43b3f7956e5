"""One item of a score in points: a column in a few bands, and what each band is worth."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import in_order
from csl._input.schema import ColumnSchema
from csl.diagnosis.questions.thresholds import as_measured, round_threshold
from csl.diagnosis.scores.logistic import Floats
from csl.policy.scores import Bands

_MOST_BANDS = 7
_MOST_PASSED = 0.03  # The share of the rows that a cut may pass on its way to a round number.


@dataclass(frozen=True, eq=False)
class Item:
    """It starts from a model's many fine bands. Each array has an entry for each, the unknown last."""

    fine: Bands
    weights: Floats  # How much doubt the rows in the band leave. It is 0 if there are none.
    worth: Floats  # In log odds, and later in points.

    def runs(self, least_gain: float) -> NDArray[np.intp]:
        """Numbers the few runs of bands that best follow ``worth``. The unknown band is its own run."""
        known = np.flatnonzero(self.weights[:-1])
        if self.fine.groups:
            known = known[np.argsort(self.worth[known], kind="stable")]
        starts = _best_starts(self.worth[known], self.weights[known], least_gain)
        runs = np.zeros(len(self.worth), dtype=np.intp)
        runs[known] = np.searchsorted(starts, np.arange(len(known)), side="right")
        runs[-1] = len(starts) + 1
        return runs

    def in_points(self, unit: float) -> Self:
        """Whole points from 0 up. A band that had no rows gets those of the average row."""
        worth = np.where(self.weights > 0, self.worth, self._mean) / unit
        shifted = [np.rint(worth - worth.min() + shift) for shift in (0, -0.2, 0.2, -0.4, 0.4)]
        return replace(self, worth=min(shifted, key=lambda each: replace(self, worth=each - worth).spread))

    @property
    def spread(self) -> float:
        """How much the worth differs among the rows, as a sum of squares."""
        return float(self.weights @ (self.worth - self._mean) ** 2)

    @property
    def span(self) -> float:
        return float(np.ptp(self.worth[self.weights > 0]))

    def printed(self, values: Floats | None, column: ColumnSchema) -> tuple[Bands, tuple[int, ...]]:
        """The bands that differ in points, and their points. Given ``values``, cuts move to round numbers."""
        known, points = np.flatnonzero(self.weights[:-1]), self.worth.astype(int).tolist()
        if self.fine.groups:
            groups: dict[int, tuple[object, ...]] = {}
            for band in sorted(known, key=points.__getitem__):
                groups[points[band]] = groups.get(points[band], ()) + self.fine.groups[band]
            return Bands(self.fine.column, groups=tuple(map(_sorted, groups.values()))), (*groups, points[-1])
        last_of_runs = [band for band, above in pairwise(known) if points[band] != points[above]]
        own = [self.fine.cuts[band] for band in last_of_runs]
        cuts = tuple(own) if values is None else _rounded(own, values, column)
        by_band = [points[band] for band in (*last_of_runs, known[-1], -1)]
        return Bands(self.fine.column, cuts=cuts), tuple(by_band)

    @property
    def _mean(self) -> float:
        return float(np.average(self.worth, weights=self.weights))


def _sorted(answers: tuple[object, ...]) -> tuple[object, ...]:
    return (*in_order([each for each in answers if each is not None]), *[None] * (None in answers))


def _rounded(cuts: list[float], values: Floats, column: ColumnSchema) -> tuple[float, ...]:
    """No cut passes more than a third of a band's rows, so they stay in order."""
    known = np.sort(values[~np.isnan(values)])
    ends = np.searchsorted(known, cuts, side="right")
    sizes = np.diff(ends, prepend=0, append=len(known))
    leeway = np.minimum(np.minimum(sizes[:-1], sizes[1:]) // 3, int(_MOST_PASSED * len(known)))
    rounded = [
        round_threshold(cut, below, above, column.kind)
        for cut, below, above in zip(
            cuts, known[ends - 1 - leeway].tolist(), known[ends + leeway].tolist(), strict=True
        )
    ]
    are_counts = column.kind == "number" and (known % 1 == 0).all()
    return tuple(as_measured(cut, 0 if are_counts else column.places) for cut in rounded)


def _best_starts(values: Floats, weights: Floats, least_gain: float) -> list[int]:
    """Where each run but the first starts, for the least squared error, by dynamic programming."""
    mass, total = (np.append(0, np.cumsum(each)) for each in (weights, weights * values))
    between = mass - mass[:, None]  # [start, end]
    with np.errstate(divide="ignore", invalid="ignore"):
        gain = np.where(between > 0, (total - total[:, None]) ** 2 / between / 2 - least_gain, -np.inf)
    best = gain[0]  # By end: the gain of the runs up to there, and their starts.
    starts: list[list[int]] = [[] for _ in mass]
    for _ in range(_MOST_BANDS - 1):
        longer = best[:, None] + gain
        starts = [
            [*starts[start], start] if longer[start, end] > best[end] else starts[end]
            for end, start in enumerate(longer.argmax(axis=0).tolist())
        ]
        best = np.maximum(best, longer.max(axis=0))
    return starts[-1]
