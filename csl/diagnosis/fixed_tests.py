"""The baselines that give every case the same tests, and let a model decide."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl.diagnosis.learners.teaching import can_be_scored
from csl.diagnosis.ledger import Ledger, Route
from csl.diagnosis.scores.models import models_to_offer
from csl.diagnosis.scores.offers import outputs_on
from csl.diagnosis.teacher.teacher import Teacher
from csl.diagnosis.training.cases import TrainingCases
from csl.diagnosis.training.sample import Sample, encode
from csl.policy.pricing import Bill


def with_every_test(teacher: Teacher, unseen: TrainingCases) -> Ledger:
    probabilities = [teacher.probabilities(encode(teacher.features, frame)) for frame in unseen.frames]
    return _ledger(unseen.test_of.values(), probabilities, unseen)


def with_best_subset(seen: Sample, unseen: TrainingCases, random: np.random.Generator) -> Ledger | None:
    """Of ever larger sets of tests, the one whose model did best on the seen cases, out of fold."""
    if not can_be_scored(seen):
        return None
    truth, labels = seen.truth, seen.truth.certainties()
    least = float(np.average(truth.loss_of(), axis=0, weights=truth.weights).min())
    if_never_wrong = np.average(truth.loss_of().min(axis=1), weights=truth.weights)
    best = None
    for tests, fit in models_to_offer(seen, seen, labels, unseen.prices, random):
        if (spent := Bill().with_set(tests, unseen.prices).total) + if_never_wrong >= least:
            break
        offer = fit()
        expected = truth.losses(offer.outputs[:-1].T)
        # What the model expects to lose is steadier than what it lost, and less to be trusted.
        losses = (expected.min(axis=1) + truth.loss_of(expected.argmin(axis=1))) / 2
        if (cost := spent + float(np.average(losses, weights=truth.weights))) < least:
            least, best = cost, (tests, offer.score)
    if best is None:
        return Ledger.of_one_decision(
            truth.cheapest_decision(), unseen.prices, unseen.truth, len(unseen.frames)
        )
    tests, model = best
    outputs = (outputs_on(model, seen.features, encode(seen.features, frame)) for frame in unseen.frames)
    return _ledger(tests, [each[:-1].T for each in outputs], unseen)


def _ledger(tests: Iterable[Any], probabilities: list[NDArray[np.float64]], cases: TrainingCases) -> Ledger:
    paid = Bill().with_set(tests, cases.prices)
    routes = [Route(paid, decision) for decision in range(len(cases.errors.decisions))]
    truth = cases.truth
    if not truth.errors.in_force.any():  # Mistakes have no price, so the likeliest class is decided.
        truth = truth.scaled(0, truth.errors.table(None, None, "error_costs"))
    return Ledger(
        cases.prices,
        routes,
        np.array([truth.losses(each).argmin(axis=1) for each in probabilities]),
        cases.truth,
    )
