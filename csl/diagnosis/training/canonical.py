"""An order of the classes, columns and categories that their contents decide, and not their names or places.

A fit draws random numbers and settles near ties in whatever order it meets things. Taken in this order, the
same cases give the same policy, however they are spelt. Each thing is ranked by a digest of the cells in it
and of the rows that those are in, as in colour refinement.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import factorize
from csl.diagnosis.training.cases import TrainingCases

Digests = NDArray[np.uint64]

_MOST_CELLS = 2_000_000  # Of a larger table, evenly spaced rows tell classes of one size apart.


def class_order(cases: TrainingCases) -> NDArray[np.intp]:
    """The positions of the classes, the one with the most cases first."""
    truth = cases.truth
    keys: list[Any] = [-np.bincount(truth.labels, truth.cases_by_row, truth.n_classes).round(6)]
    if len(np.unique(keys[0])) < truth.n_classes:
        some = cases.take(
            np.arange(0, len(truth.labels), 1 + len(truth.labels) * len(cases.test_of) // _MOST_CELLS)
        )
        copies = np.maximum(np.rint(some.truth.cases_by_row), 1).astype(np.uint64)
        rows = _row_digests(some, np.zeros(len(copies), np.uint64), copies)[0]
        keys += [_sums(some.truth.labels, rows * copies, truth.n_classes), *np.sort(truth.errors.matrix).T]
    return np.lexsort(keys[::-1])


def column_order(cases: TrainingCases) -> tuple[list[Any], Digests]:
    """The usable columns, the cheapest first, and a digest of each row. The rows count alike."""
    labels = cases.truth.labels.astype(np.uint64)
    rows, by_column = _row_digests(cases, labels, np.ones(len(labels), np.uint64))
    keys = {
        column: (cases.prices.costs[test], int(_mixed(cells[codes] + rows).sum()))
        for (column, test), (codes, cells) in zip(cases.test_of.items(), by_column, strict=True)
    }
    return sorted(keys, key=keys.__getitem__), rows


def category_order(codes: NDArray[np.intp], rows: Digests) -> NDArray[np.intp]:
    """The codes of a column, the commonest first."""
    counts = np.bincount(codes)
    return np.lexsort([_sums(codes, rows, len(counts)), -counts])


def _row_digests(
    cases: TrainingCases, start: Digests, copies: Digests
) -> tuple[Digests, list[tuple[NDArray[Any], Digests]]]:
    """A digest of each row, and each column's codes with a digest of each. A number counts by its rank."""
    start = _mixed(start)
    rows, by_column = start, []
    for column, test in cases.test_of.items():
        codes, values = factorize(cases.frame[column])
        cells = _sums(codes, start * copies, len(values))
        if cases.schema[column].is_measured:
            cells += _mixed(np.arange(len(values), dtype=np.uint64))
        price = np.array([cases.prices.costs[test]]).view(np.uint64)
        whole = _mixed(_mixed(cells).sum(keepdims=True) + price)
        by_column.append((codes.astype(np.min_scalar_type(len(values))), _mixed(cells + whole)))
        rows = rows + by_column[-1][1][codes]
    return _mixed(rows), by_column


def _sums(codes: NDArray[np.intp], digests: Digests, n_codes: int) -> Digests:
    sums = np.zeros(n_codes, np.uint64)
    np.add.at(sums, codes, digests)
    return sums


def _mixed(numbers: Digests) -> Digests:
    """Multiplying by large odd numbers, and folding, spreads each bit over all the others."""
    for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        numbers = (numbers + np.uint64(1)) * np.uint64(odd)
        numbers ^= numbers >> np.uint64(31)
    return numbers
