"""Seeds and cross-validation folds."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from csl._input.arguments import whole_number

#: The rows to learn from, and the rows held out.
Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


def draw_seed(random_state: Any) -> int:
    """A seed, from any of the forms of scikit-learn's ``random_state``."""
    return int(check_random_state(random_state).randint(2**30))


def deal_folds(strata: NDArray[Any], n_folds: int, random: np.random.Generator) -> NDArray[np.intp]:
    """Each row's fold. Each stratum is shuffled and dealt like cards, however few rows it has."""
    shuffled = random.permutation(len(strata))
    folds = np.empty(len(strata), dtype=np.intp)
    folds[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % n_folds
    return folds


def folds_of(fold_of_row: NDArray[np.intp]) -> list[Fold]:
    """The folds, from the fold of each row."""
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(fold_of_row.max() + 1)
    ]


def split_rows(cv: Any, X: Any, strata: NDArray[Any], random_state: Any) -> list[Fold]:
    """The folds that ``cv`` stands for: it is their number, a splitter, or the splits themselves."""
    if not isinstance(cv, Real):
        return [(np.asarray(train), np.asarray(test)) for train, test in check_cv(cv).split(X, strata)]
    random = np.random.default_rng(draw_seed(random_state))
    return folds_of(deal_folds(strata, whole_number(cv, "cv", least=2), random))
