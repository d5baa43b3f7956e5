"""Seeds and cross-validation folds."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from csl._arguments import whole_number


def draw_seed(random_state: Any) -> int:
    """A seed, from any of the forms of scikit-learn's ``random_state``."""
    return int(check_random_state(random_state).randint(2**30))


def deal_folds(strata: NDArray[Any], n_folds: int, random: np.random.Generator) -> NDArray[np.intp]:
    """Each row's fold. Each stratum is shuffled and dealt like cards, however few rows it has."""
    shuffled = random.permutation(len(strata))
    folds = np.empty(len(strata), dtype=np.intp)
    folds[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata)) % n_folds
    return folds


def split_rows(
    cv: Any, X: Any, strata: NDArray[Any], random_state: Any
) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """The training and held-out rows of each fold. ``cv`` is their number, a splitter, or the splits."""
    if not isinstance(cv, Real):
        return [(np.asarray(train), np.asarray(test)) for train, test in check_cv(cv).split(X, strata)]
    n_folds = min(whole_number(cv, "cv", least=2), len(strata))
    folds = deal_folds(strata, n_folds, np.random.default_rng(draw_seed(random_state)))
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(n_folds)]
