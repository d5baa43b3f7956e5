"""Seeds and cross-validation folds."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from csl._input.arguments import whole_number
from csl._input.targets import Labels
from csl.exceptions import InputError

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


def deal_groups(
    groups: NDArray[np.intp], strata: NDArray[Any], n_folds: int, random: np.random.Generator
) -> NDArray[np.intp]:
    """The same for whole groups, which are taken in the order that they come, in their last stratum."""
    _, first_rows, codes = np.unique(groups, return_index=True, return_inverse=True)
    codes = np.argsort(np.argsort(first_rows))[codes]
    last = np.zeros(len(first_rows), dtype=np.intp)
    np.maximum.at(last, codes, strata)
    return deal_folds(last, n_folds, random)[codes]


def folds_of(fold_of_row: NDArray[np.intp]) -> list[Fold]:
    """The folds, from the fold of each row."""
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold))
        for fold in range(fold_of_row.max() + 1)
    ]


def split_rows(cv: Any, X: Any, strata: NDArray[Any], random_state: Any, groups: Any = None) -> list[Fold]:
    """The folds that ``cv`` stands for: it is their number, a splitter, or the splits themselves."""
    group_of_row = None if groups is None else Labels.read(groups, len(strata), "groups").codes
    if not isinstance(cv, Real):
        try:
            splits = list(check_cv(cv).split(X, strata, group_of_row))
        except ValueError as error:
            raise InputError(f"cv cannot split these rows: {error}") from error
        return [(np.asarray(train), np.asarray(test)) for train, test in splits]
    n_folds, random = whole_number(cv, "cv", least=2), np.random.default_rng(draw_seed(random_state))
    if group_of_row is None:
        return folds_of(deal_folds(strata, n_folds, random))
    if not group_of_row.any():
        raise InputError("groups has only one group, so none can be held out.")
    _, first_rows = np.unique(group_of_row, return_index=True)
    return folds_of(deal_folds(strata[first_rows], n_folds, random)[group_of_row])


def holds_out_each_row_once(folds: list[Fold], n_rows: int) -> bool:
    return np.array_equal(np.sort(np.concatenate([test for _, test in folds])), np.arange(n_rows))


def forward_folds(times: NDArray[np.float64], n_folds: int) -> list[Fold]:
    """Periods of about equal size, each held out from a model of the earlier ones. No time is split."""
    cuts = np.quantile(times, np.arange(1, n_folds + 1) / (n_folds + 1), method="lower")
    cuts = np.unique(np.minimum(cuts, times[times < times.max()].max()))
    period = np.searchsorted(cuts, times)
    return [(np.flatnonzero(period < at), np.flatnonzero(period == at)) for at in range(1, len(cuts) + 1)]
