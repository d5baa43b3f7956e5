"""The teacher: calibrated class probabilities from all tests at once, to fill the loss table with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from csl._estimator.folds import folds_of
from csl._estimator.threads import one_thread
from csl._input.columns import blocks
from csl.diagnosis.teacher.committee import Committee, Member, default_members
from csl.diagnosis.training.sample import Feature, Sample

_BLOCK = 2**15  # Rows predicted at once, so that memory stays flat.
_LEAST_PROBABILITY = 1e-4  # Keeps one confident mistake from deciding a log loss.
_SHARPNESSES = np.linspace(0, 2, 41)
_PULL_TO_UNCHANGED = 2.0  # The log loss charged for a sharpness that is 1 away from 1.
_LEAST_EVIDENCE = 4.0  # Log loss saved over all rows. Noise reaches it in about one sample of twenty.


@dataclass(frozen=True, eq=False)
class Teacher:
    """A blend of classifiers, weighted and calibrated on rows that they did not see."""

    features: tuple[Feature, ...]
    fold_of_row: NDArray[np.intp]
    committees: list[Committee]  # One for each fold. Their mean stands in for a refit on all rows.
    shares: NDArray[np.float64]  # The weight of each member.
    prior: NDArray[np.float64]
    sharpness: float  # Multiplies each class's log ratio to the prior.
    has_skill: bool  # Whether it beat the prior on held-out rows by more than chance.
    class_factors: NDArray[np.float64] | None = None  # From the recorded prevalence to the one in use.
    positions: Any = None  # Of the classes to give, if not in its own order.

    @classmethod
    @one_thread()
    def fit(
        cls, sample: Sample, classifier: Any, random: np.random.Generator, others: Sequence[Sample] = ()
    ) -> Self:
        """``classifier`` is the user's own, or None for the default blend.

        ``others`` are the same rows in other fillings, which the committees take by turns.
        """
        factors = sample.truth.class_factors
        fillings = [replace(each, truth=sample.truth.as_recorded()) for each in (sample, *others)]
        sample = fillings[0]
        truth, seed = sample.truth, int(random.integers(2**31))
        prior = truth.class_weights() / sample.n_cases
        members = default_members(sample, seed) if classifier is None else [Member(classifier, "raw")]
        fold_of_row = sample.fold_of_rows(random)
        folds = folds_of(fold_of_row)
        if len(folds) < 2 or not sample.features:
            return cls(sample.features, fold_of_row, [], np.zeros(0), prior, 0.0, False, factors)

        committees = [
            Committee(each.take(seen), members, seed) for each, (seen, _) in zip(cycle(fillings), folds)
        ]
        held_out = np.empty((len(members), len(sample.values), len(prior)))
        for committee, (_, unseen) in zip(committees, folds, strict=True):
            held_out[:, unseen] = committee.opinions(sample.values[unseen], range(len(members)))
        shares = _best_mixture(held_out[:, np.arange(len(sample.values)), truth.labels], truth.weights)
        sharpness, evidence = _calibration(np.tensordot(shares, held_out, 1), prior, sample)
        return cls(
            sample.features,
            fold_of_row,
            committees,
            shares,
            prior,
            sharpness,
            evidence >= _LEAST_EVIDENCE,
            factors,
        )

    def without(self, fold: int) -> Self:
        """The part of it that never saw the fold."""
        return replace(self, committees=self.committees[fold : fold + 1])

    @one_thread()
    def probabilities(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The probability of each class, [row, class]."""
        blend = np.zeros((len(values), len(self.prior)))
        heard = np.flatnonzero(self.shares)
        for rows in blocks(len(values), _BLOCK):
            for committee in self.committees:
                blend[rows] += np.tensordot(self.shares[heard], committee.opinions(values[rows], heard), 1)
        logs = _sharpened(blend / max(len(self.committees), 1), self.prior, self.sharpness)
        chances = softmax(logs if self.class_factors is None else logs + np.log(self.class_factors), axis=1)
        return chances if self.positions is None else chances[:, self.positions]


def _best_mixture(likelihoods: NDArray[np.float64], weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """The shares of least log loss, by EM, given each member's probability of each true label.

    One imagined case is spread evenly over the members, and those left with under 1% are dropped.
    """
    likelihoods = likelihoods + _LEAST_PROBABILITY
    shares = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(100):
        credit = shares * (likelihoods @ (weights / (shares @ likelihoods)))
        shares = (credit + 1 / len(shares)) / (weights.sum() + 1)
    shares[shares < 0.01] = 0
    return shares / shares.sum()


def _calibration(
    held_out: NDArray[np.float64], prior: NDArray[np.float64], sample: Sample
) -> tuple[float, float]:
    """The best sharpness, as in temperature scaling, and the log loss that it saves over the prior alone."""
    rows = np.arange(len(held_out))

    def log_loss(sharpness: float) -> float:
        logs = log_softmax(_sharpened(held_out, prior, sharpness), axis=1)[rows, sample.truth.labels]
        return -float(sample.truth.weights @ logs)

    best = min(_SHARPNESSES, key=lambda each: log_loss(each) + _PULL_TO_UNCHANGED * (each - 1) ** 2)
    return float(best), log_loss(0) - log_loss(best)


def _sharpened(probabilities: NDArray[np.float64], prior: NDArray[np.float64], sharpness: float) -> Any:
    """Log odds. A class with no cases stays impossible."""
    log_prior = np.log(np.where(prior > 0, prior, 1))
    logs = log_prior + sharpness * (np.log(probabilities + _LEAST_PROBABILITY * prior + 1e-300) - log_prior)
    return np.where(prior > 0, logs, -np.inf)
