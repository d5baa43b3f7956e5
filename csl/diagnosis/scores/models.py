"""A calibrated model for each of some sets of tests."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import rel_entr

from csl._estimator.folds import folds_of
from csl._estimator.threads import one_thread
from csl.costs import PriceList
from csl.diagnosis.scores.boosting import Booster, boost
from csl.diagnosis.scores.logistic import Floats, log_loss
from csl.diagnosis.scores.offers import Offer
from csl.diagnosis.scores.subsets import nested_sets
from csl.diagnosis.scores.terms import Terms
from csl.diagnosis.training.sample import Sample
from csl.policy.scores.model import Model, chances_from, outputs_from

_CUTS = 48
_PULL_TO_UNCHANGED = 4.0  # The log loss charged for a multiplier or a shift that is 1 away from no change.
_ROWS_FOR_RELIANCE = 200
_LOST_AT = 0.5  # A model is not trusted without inputs that hold this share of what it knows.


def models_to_offer(
    real: Sample, table: Sample, probabilities: Floats, prices: PriceList, random: np.random.Generator
) -> list[tuple[tuple[Any, ...], Callable[[], Offer]]]:
    """Ever larger sets of tests, each with the function that fits its model to the real labels.

    ``table`` holds the real rows, and then any number of simulated copies of them, each in the same order.
    """
    fold_of_row = real.fold_of_rows(random)
    if not fold_of_row.any():
        return []
    terms, seed = Terms.of(real, _CUTS), int(random.integers(2**31))
    bands = terms.bands(table.values)
    matrix = terms.matrix(bands)
    return [
        (tests, partial(_offer, tests, terms, bands, matrix, real, fold_of_row, seed))
        for tests in nested_sets(terms, matrix, probabilities, table.truth.weights, prices)
    ]


@one_thread()
def _offer(
    tests: Collection[Any],
    terms: Terms,
    bands: NDArray[np.intp],
    matrix: NDArray[np.int32],
    real: Sample,
    fold_of_row: NDArray[np.intp],
    seed: int,
) -> Offer:
    """The model is the mean of a booster without each fold. A row is judged by the one that lacked it."""
    chosen, truth, n_real = terms.of_tests(tests), real.truth, len(real.values)
    matrix, labels = matrix[:, chosen], truth.certainties()
    linear, trees = np.empty((2, len(matrix), truth.n_classes - 1))
    boosters = []
    for seen, unseen in folds_of(fold_of_row):
        booster = boost(matrix[seen], terms.is_for_trees[chosen], labels[seen], truth.weights[seen], seed)
        with_copies = (np.arange(0, len(matrix), n_real)[:, None] + unseen).ravel()
        linear[with_copies], trees[with_copies] = booster.parts(matrix[with_copies])
        boosters.append(booster)
        seed += 1
    of_linear, of_trees, shift = _calibration(linear[:n_real], trees[:n_real], labels, truth.weights)

    inputs, input_of = np.unique(terms.input_of[chosen], return_inverse=True)
    model = Model(
        tuple(terms.inputs[each] for each in inputs),
        (0.0,) * len(inputs),
        tuple(zip(input_of.tolist(), (tuple(terms.tables[each].tolist()) for each in chosen), strict=True)),
        *_mean(boosters, of_linear, of_trees, shift),
        truth.errors.matrix,
    )
    model = replace(model, reliance=_reliance(model, bands[inputs, :n_real]))
    return Offer(model, outputs_from(of_linear * linear + of_trees * trees + shift, model.errors))


def _calibration(
    linear: Floats, trees: Floats, labels: Floats, weights: Floats
) -> tuple[float, float, Floats]:
    """What to multiply each part by, and what to add, for the least log loss on held-out rows."""
    unchanged = np.append([1.0, 1.0], np.zeros(labels.shape[1]))

    def loss_and_gradient(point: Floats) -> tuple[float, Floats]:
        chances = chances_from(point[0] * linear + point[1] * trees + point[3:] - point[2])
        push, change = (chances - labels) * weights[:, None], point - unchanged
        gradient = np.append([(push[:, 1:] * part).sum() for part in (linear, trees)], push.sum(axis=0))
        loss = log_loss(chances, labels, weights) + _PULL_TO_UNCHANGED * change @ change
        return float(loss), gradient + 2 * _PULL_TO_UNCHANGED * change

    best = minimize(loss_and_gradient, unchanged, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x
    return best[0], best[1], best[3:] - best[2]


def _mean(boosters: list[Booster], of_linear: float, of_trees: float, shift: Floats) -> Booster:
    """Digits that change nothing are dropped, as they would fill a saved model."""
    intercepts, slopes, splits, leaves = zip(*boosters, strict=True)
    return Booster(
        (of_linear * np.mean(intercepts, axis=0) + shift).round(6),
        (of_linear * np.mean(slopes, axis=0)).round(8),
        np.concatenate(splits),
        (of_trees * np.concatenate(leaves) / len(boosters)).round(4) + 0.0,
    )


def _reliance(model: Model, bands: NDArray[np.intp]) -> tuple[float, ...]:
    """By how far the chances move when an input is unknown. Blanks that training had are no loss."""
    unknown = np.array([each.unknown for each in model.inputs])
    some = bands[:, :: max(bands.shape[1] // _ROWS_FOR_RELIANCE, 1)]
    chances, moves = model.outputs(some)[:-1], np.zeros(len(unknown))
    for position, band in enumerate(unknown):
        without = some.copy()
        without[position] = band
        moves[position] = rel_entr(chances, model.outputs(without)[:-1] + 1e-12).sum()
    moves = np.maximum(moves, 0) + 1e-9
    was_seen = (bands == unknown[:, None]).any(axis=1)
    return tuple(np.where(was_seen, 0, np.minimum(moves / moves.sum() / _LOST_AT, 1)).round(4).tolist())
