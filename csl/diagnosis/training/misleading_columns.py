"""Columns that would mislead a fit: identifiers, free text, and blanks that give the label away."""

import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from csl._input.columns import blanks, factorize, is_numeric
from csl._input.messages import listing
from csl.costs.truth import Truth
from csl.exceptions import CslWarning

_FEWEST_IDENTIFIERS = 20
_MOST_ROWS_INSPECTED = 100_000
_IDENTIFIER_WORDS = {
    "id",
    "identifier",
    "index",
    "key",
    "mrn",
    "no",
    "nr",
    "number",
    "record",
    "row",
    "serial",
}
_IDENTIFIER_WORDS |= {"case", "patient", "unnamed"}
_FALSE_ALARM_RATE = 0.001
_LEAST_ASSOCIATION = 0.05  # Cramér's V. On many rows, a weaker one is certain and still of no use.


def looks_like_identifier(name: Hashable, cells: NDArray[Any]) -> bool:
    """Text that is mostly different in each row, or whole numbers that never repeat under a name like "id".

    Numbers alone are no evidence: a count or a price can be different in every row too.
    """
    if is_numeric(cells) and not _IDENTIFIER_WORDS.intersection(_words(name)):
        return False
    cells = cells[:: 1 + len(cells) // _MOST_ROWS_INSPECTED]
    known = cells[~blanks(cells)]
    n_distinct = len(factorize(known)[1])
    if n_distinct < _FEWEST_IDENTIFIERS:
        return False
    if is_numeric(cells):
        return n_distinct == len(known) and not (known % 1).any()
    return n_distinct > len(known) / 2


def warn_of_identifiers(columns: Sequence[Hashable]) -> None:
    if columns:
        warnings.warn(
            f"Left out for looking like an identifier or free text: {listing(columns)}. If such a column "
            'holds measurements, give them as numbers, under a name with no word like "id" or "number".',
            CslWarning,
            stacklevel=4,
        )


def warn_of_telling_blanks(cells: Mapping[Hashable, NDArray[Any]], truth: Truth) -> None:
    """Pearson's chi-squared test of each column's blanks against the label."""
    with_blanks = {column: blank for column, values in cells.items() if (blank := blanks(values)).any()}
    n_cases = truth.n_cases if with_blanks else 0.0
    telling = []
    for column, blank in with_blanks.items():
        association, freedom = _association(blank, truth)
        is_certain = chdtrc(freedom, n_cases * association**2) < _FALSE_ALARM_RATE / len(with_blanks)
        if association > _LEAST_ASSOCIATION and is_certain:
            telling.append(column)
    if telling:
        warnings.warn(
            f"Being blank predicts the label in {listing(telling)}. If a blank means that the test was never "
            "ordered, the policy learns who was tested in the past, and its cost will look too low. "
            'Then pass blank="not-taken", which is --blank not-taken.',
            CslWarning,
            stacklevel=4,
        )


def _association(blank: NDArray[np.bool_], truth: Truth) -> tuple[float, int]:
    """Cramér's V between being blank and the class, and its degrees of freedom."""
    shares = truth.weights / truth.weights.sum()
    joint = np.bincount(2 * truth.labels + blank, shares, 2 * truth.n_classes).reshape(-1, 2)
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    possible = independent > 0
    squared = ((joint - independent)[possible] ** 2 / independent[possible]).sum()
    return float(np.sqrt(squared)), max(int(possible.any(axis=1).sum()) - 1, 1)


def _words(name: Hashable) -> list[str]:
    """The words of "patient_id", "PatientID" or "Patient no."."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", str(name))]
