"""What it costs to contact each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.arguments import non_negative_number, per_row
from csl._input.columns import plain
from csl.exceptions import InputError


def contact_costs(costs: Any, n_rows: int, what: str = "contact_cost") -> NDArray[np.float64]:
    """One cost of at least 0 per row, from a number or from one per row."""
    if np.isscalar(costs) or costs is None:
        return np.broadcast_to(non_negative_number(plain(costs), what), n_rows)
    array = np.broadcast_to(per_row(costs, n_rows, what), n_rows)
    if (array < 0).any():
        row = np.argmax(array < 0)
        raise InputError(f"{what}[{row}] is {array[row]:g}. It cannot be negative.")
    return array
