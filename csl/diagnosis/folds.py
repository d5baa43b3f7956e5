"""Folds for cross-validation that work with any class sizes, down to one row."""

import numpy as np
from numpy.typing import NDArray

#: The rows to learn from, and the rows held out.
Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


def deal(labels: NDArray[np.intp], n_folds: int, random: np.random.Generator) -> NDArray[np.intp]:
    """The fold of each row. Rows are shuffled, sorted by class and dealt in turn, so folds are stratified."""
    shuffled = random.permutation(len(labels))
    fold_of_row = np.empty(len(labels), dtype=np.intp)
    fold_of_row[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % n_folds
    return fold_of_row


def folds_of(fold_of_row: NDArray[np.intp]) -> list[Fold]:
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(fold_of_row.max() + 1)
    ]
