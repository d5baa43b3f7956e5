"""Deciding each row of a history with a model that never saw it."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

from csl._estimator.folds import Fold, split_rows
from csl._input.targets import Labels
from csl.calibration.blend.losses import Floats
from csl.campaign._base import ProspectModel
from csl.campaign.drivers import find_drivers
from csl.campaign.history import History
from csl.campaign.learners import Prospects
from csl.exceptions import InputError

_EXPLAINED_PER_FOLD = 400


class HeldOut(NamedTuple):
    """The rows that some fold held out, and the decisions on them."""

    rows: NDArray[np.intp]
    #: Weighted to the model's response rate.
    outcomes: History
    estimates: Floats
    chosen: NDArray[np.intp]
    #: The fields of an ``Outcome``.
    circumstances: dict[str, Any]


def hold_out(
    model: ProspectModel,
    history: History,
    prospects: Prospects,
    costs: Floats,
    cv: Any,
    groups: Any,
    progress: Callable[[int, int], None] | None,
) -> HeldOut:
    """``prospects`` are the history's rows, encoded. A row that is held out twice gets its mean estimates."""
    splits, restored = (
        _checked_folds(history, cv, groups, model.random_state),
        history.restored(model._rate()),
    )
    plain = history._replace(X=prospects.X)
    folds = Parallel(n_jobs=model.n_jobs, return_as="generator" if progress else "list")(
        delayed(_fold)(clone(model).set_params(n_jobs=None), plain, costs, train, test)
        for train, test in splits
    )
    totals: Any = None
    times, influences = np.zeros(len(history.amounts)), defaultdict[Hashable, float](float)
    for done, ((estimates, its_influences), (_, test)) in enumerate(zip(folds, splits, strict=True), start=1):
        totals = np.zeros((*estimates.shape[:-1], len(times))) if totals is None else totals
        totals[..., test] += estimates
        times[test] += 1
        for name, influence in its_influences.items():
            influences[name] += influence / len(splits)
        if progress:
            progress(done, len(splits))

    rows = np.flatnonzero(times)
    estimates, outcomes, costs = totals[..., rows] / times[rows], restored.only(times > 0), costs[:, rows]
    # Restored responders are lighter than the rest. To top a budget up with light rows would pick them.
    top_up = model.response_rate is None
    chosen = model._decide_weighted(model._revenues(estimates) - costs, costs, outcomes.weights, top_up)
    circumstances = {
        "budget": model.budget,
        "rows": None if times.all() else rows,
        "drivers": find_drivers(influences, prospects.only(times > 0), chosen > 0, outcomes.weights),
        "_groups": None if groups is None else group_codes(groups, len(times))[rows],
    }
    return HeldOut(rows, outcomes, estimates, chosen, circumstances)


def group_codes(groups: Any, n_rows: int) -> Any:
    return None if groups is None else Labels.read(groups, n_rows, "groups").codes


def _checked_folds(history: History, cv: Any, groups: Any, random_state: Any) -> list[Fold]:
    gave, arms = history.gave, history.arms
    splits = split_rows(cv, history.X, gave if arms is None else 2 * arms + gave, random_state, groups)
    rows = np.arange(len(gave))  # A fold may be given as masks.
    splits = [(rows[train], rows[test]) for train, test in splits if len(test)]
    if not splits:
        raise InputError("cv holds out no rows.")
    for train, test in splits:
        if np.isin(test, train).any():
            raise InputError(
                "cv holds out rows that the same fold learns from, which would flatter the model."
            )
        if not gave[train].any():
            raise InputError(f"A fold has no responders to learn from. There are {gave.sum()} in all.")
        if arms is not None and len(np.unique(arms[train][history.weights[train] > 0])) <= arms.max():
            raise InputError("A fold has no rows to learn one of the offers, or the control, from.")
    return splits


def _fold(
    model: ProspectModel, history: History, costs: Floats, train: NDArray[np.intp], test: NDArray[np.intp]
) -> tuple[Floats, dict[Hashable, float]]:
    model._learn(history.only(train[history.weights[train] > 0]))
    model._history_rate = history.rate  # Non-responders were dropped alike in every fold.
    prospects = model._read(history.only(test).X)
    estimates, weights = model._estimates(prospects), history.restored(model._rate()).weights[test]
    gains = model._revenues(estimates) - costs[:, test]
    return estimates, model._influences(prospects, gains, weights, _EXPLAINED_PER_FOLD)
