"""A score that a person can add up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from csl.policy.scores.bands import Bands
from csl.policy.scores.score import Score


@dataclass(frozen=True, eq=False, repr=False)
class Points(Score):
    """Each item gives a few whole points. The one output is their sum. Its reliance on an item is 0 or 1."""

    #: For each input, the points of each band, with the unknown one last.
    points: tuple[tuple[int, ...], ...]

    @property
    def items(self) -> list[tuple[Bands, tuple[int, ...], int | None]]:
        """Each input, the points of its bands, and those if it is unknown. None is for no score at all."""
        return [
            (bands, points[:-1], None if self.is_lost_without([bands.column]) else points[-1])
            for bands, points in zip(self.inputs, self.points, strict=True)
        ]

    def outputs(self, bands: NDArray[np.intp]) -> NDArray[np.float64]:
        total = np.zeros((1, bands.shape[1]))
        for points, own_bands in zip(self.points, bands, strict=True):
            total += np.take(points, own_bands)
        return total
