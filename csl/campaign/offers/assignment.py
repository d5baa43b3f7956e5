"""How the offers were given out: each row's chance of the one that it got."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from csl._input.messages import listing
from csl.calibration.blend.losses import Floats
from csl.calibration.blend.model import fit_response
from csl.campaign.history import History
from csl.campaign.learners import Prospects

# Standard errors, as if rows were independent. Each helps to predict the others, so chance spreads wider.
_BEYOND_CHANCE = 4
_LEAST_CHANCE = 0.05  # Of the offer's overall share, so that no one row can swamp an estimate.


def propensities(
    prospects: Prospects, history: History, names: Sequence[Any], seed: int, n_jobs: int | None
) -> tuple[Floats, list[str]]:
    """The chances, and a warning unless the offers seem to have been given at random.

    They were not if the columns predict who got one, in rows that were held out. The chances are then those
    predictions, and otherwise the offers' shares.
    """
    assert history.arms is not None
    counted = history.weights > 0
    _, encoding, values = prospects.only(counted)
    weights, got = history.weights[counted], history.arms[counted] == np.arange(len(names))[:, None]
    shares = np.average(got, 1, weights)
    chances = [
        fit_response(encoding, values, each, weights, seed, n_jobs).held_out(values)
        for each in (got[1:] if len(names) == 2 else got)
    ]
    chances = [1 - chances[0], *chances] if len(names) == 2 else chances
    foreseen = [name for at, name in enumerate(names) if _foretells(chances[at], got[at], weights)]
    of_rows = shares[history.arms]
    if not foreseen:
        return of_rows, []
    floored = np.maximum(chances / np.sum(chances, axis=0), _LEAST_CHANCE * shares[:, None])
    of_rows[counted] = (floored * got).sum(axis=0)
    return of_rows, [
        f"The offers were not given at random: the columns predict who got {listing(foreseen)}. The gain is "
        "adjusted for these columns. It is wrong if anything else decided who got what, or if some kinds of "
        "people never got an offer or the control."
    ]


def _foretells(chances: Floats, got: Any, weights: Floats) -> bool:
    """Whether the two rise together, by more than chance."""
    products = (
        weights * (chances - np.average(chances, weights=weights)) * (got - np.average(got, weights=weights))
    )
    return bool(products.sum() > _BEYOND_CHANCE * np.linalg.norm(products) and np.ptp(chances) > 1e-9)
