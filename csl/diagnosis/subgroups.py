"""The subgroup of each case, for figures that are given by subgroup."""

from itertools import pairwise
from typing import Any

import numpy as np

from csl._input.capacity import refuse_above
from csl._input.columns import factorize
from csl._input.inference import learn_column
from csl._input.source import SourceColumn
from csl._input.targets import Labels, one_per_row
from csl.policy.views.branches import range_of
from csl.policy.views.wording import measurement

MAX_SUBGROUPS = 100
_MOST_VALUES_KEPT = 12


def read_subgroups(by: Any, n_rows: int) -> Labels | None:
    """Measurements with many values are cut at their quartiles. The blanks are a subgroup too."""
    if by is None:
        return None
    source = SourceColumn("by", one_per_row(by, n_rows, "by"))
    schema = learn_column(source)
    values = schema.read(source)
    codes, names = factorize(values)
    if schema.is_measured and len(names) > _MOST_VALUES_KEPT:
        cuts = np.unique(np.nanquantile(values, [0.25, 0.5, 0.75], method="lower")).tolist()
        names = [*(range_of(low, high, schema) for low, high in pairwise([None, *cuts, None])), None]
        codes = np.where(np.isnan(values), len(names) - 1, np.searchsorted(cuts, values))
    elif schema.kind in ("date", "duration"):
        names = [None if each is None else measurement(each, schema) for each in names]
    refuse_above(MAX_SUBGROUPS, len(names), "by has {} different values")
    return Labels(["(blank)" if name is None else name for name in names], codes)
