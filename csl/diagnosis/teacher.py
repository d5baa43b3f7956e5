"""The teacher: calibrated class probabilities from all tests at once, to fill the loss table with."""

import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, ndtr, softmax
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from csl._encoding import blocks
from csl._folds import deal_folds, folds_of
from csl.diagnosis.design import Design, Scale
from csl.diagnosis.sample import Feature, Sample
from csl.exceptions import InputError

_FOLDS = 4
_ROWS_FOR_TWO_FOLDS = 10_000  # Half of so many rows is plenty, and takes a third of the time.
_BLOCK = 2**15  # Rows predicted at once, so that memory stays flat.
_LEAST_PROBABILITY = 1e-4  # Keeps one confident mistake from deciding a log loss.
_SHARPNESSES = np.linspace(0, 2, 41)
_PULL_TO_UNCHANGED = 2.0  # The log loss charged for a sharpness that is 1 away from 1.
_LEAST_EVIDENCE = 4.0  # Log loss saved over all rows. Noise reaches it in about one sample of fifty.
_KERNEL_CENTRES = 150


class Member(NamedTuple):
    """One classifier of the blend, and the form in which it sees the columns."""

    classifier: Any
    view: Scale | Literal["kernel", "binned"]


def default_members(n_cases: float, seed: int) -> list[Member]:
    """Linear, smooth and rule-like models. The held-out rows say which of them suit the data."""
    boosting = {"l2_regularization": 1.0, "early_stopping": False, "random_state": seed}
    shallow = HistGradientBoostingClassifier(
        max_iter=40, learning_rate=0.15, max_depth=3, min_samples_leaf=8, **boosting
    )
    deep = HistGradientBoostingClassifier(
        max_iter=25,
        learning_rate=0.25,
        max_leaf_nodes=int(np.clip(n_cases / 40, 8, 48)),
        min_samples_leaf=4,
        **boosting,
    )
    return [
        *(Member(LogisticRegression(C=C), "normal") for C in (0.03, 0.3, 3)),
        Member(LogisticRegression(C=1), "standard"),
        *(Member(LogisticRegression(C=C), "kernel") for C in (4, 50)),
        Member(shallow, "binned"),
        Member(deep, "binned"),
    ]


@dataclass(frozen=True, eq=False)
class Teacher:
    """A blend of classifiers, weighted and calibrated on rows that they did not see."""

    features: tuple[Feature, ...]
    panels: list["_Panel"]  # One for each fold. Their mean stands in for a refit on all rows.
    shares: NDArray[np.float64]  # The weight of each member.
    prior: NDArray[np.float64]
    sharpness: float  # Multiplies each class's log ratio to the prior.
    has_skill: bool  # Whether it beat the prior on held-out rows by more than chance.

    @classmethod
    def fit(cls, sample: Sample, classifier: Any, random: np.random.Generator) -> Self:
        """``classifier`` is the user's own, or None for the default blend."""
        outcomes, seed = sample.outcomes, int(random.integers(2**31))
        prior = outcomes.class_weights() / sample.n_cases
        members = default_members(sample.n_cases, seed) if classifier is None else [Member(classifier, "raw")]
        folds = folds_of(_fold_of_rows(sample, random))
        if len(folds) < 2 or not sample.features:
            return cls(sample.features, [], np.zeros(0), prior, sharpness=0.0, has_skill=False)

        panels = [_Panel(sample.take(seen), members, seed) for seen, _ in folds]
        held_out = np.empty((len(members), len(sample.values), len(prior)))
        for panel, (_, unseen) in zip(panels, folds, strict=True):
            held_out[:, unseen] = panel.opinions(sample.values[unseen], range(len(members)))
        shares = _best_mixture(held_out[:, np.arange(len(sample.values)), outcomes.labels], outcomes.weights)
        sharpness, evidence = _calibration(np.tensordot(shares, held_out, 1), prior, sample)
        return cls(sample.features, panels, shares, prior, sharpness, evidence >= _LEAST_EVIDENCE)

    def probabilities(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """The probability of each class, [row, class]."""
        blend = np.zeros((len(values), len(self.prior)))
        heard = np.flatnonzero(self.shares)
        for rows in blocks(len(values), _BLOCK):
            for panel in self.panels:
                blend[rows] += np.tensordot(self.shares[heard], panel.opinions(values[rows], heard), 1)
        return softmax(_sharpened(blend / max(len(self.panels), 1), self.prior, self.sharpness), axis=1)


class _Panel:
    """Every member, fitted to the same rows."""

    def __init__(self, sample: Sample, members: list[Member], seed: int) -> None:
        self._prior = sample.outcomes.class_weights() / sample.n_cases
        self._design = Design(sample)
        self._members: list[Member] = []
        if np.count_nonzero(self._prior) < 2:
            return
        if any(member.view == "kernel" for member in members):
            scores = self._design.matrix(sample.values, "normal")
            centres = min(_KERNEL_CENTRES, len(scores))
            self._kernel = Nystroem(gamma=0.5 / scores.shape[1], n_components=centres, random_state=seed).fit(
                scores
            )
        views = self._views(sample.values, members)
        self._members = [Member(_fitted(each, views[view], sample, seed), view) for each, view in members]

    def opinions(self, values: NDArray[np.float64], positions: Any) -> NDArray[np.float64]:
        """The probabilities of the members at these positions, [member, row, class]."""
        opinions = np.zeros((len(positions), len(values), len(self._prior)))
        if not self._members:
            return opinions + self._prior
        members = [self._members[position] for position in positions]
        views = self._views(values, members)
        with _one_thread():
            for opinion, (classifier, view) in zip(opinions, members, strict=True):
                opinion[:, classifier.classes_] = classifier.predict_proba(views[view])
        if not np.isfinite(opinions).all():
            raise InputError("The teacher's predict_proba gave NaN or infinity.")
        return opinions

    def _views(self, values: NDArray[np.float64], members: list[Member]) -> dict[str, NDArray[np.float64]]:
        wanted = {member.view for member in members}
        scales: set[Any] = {"normal" if view in ("kernel", "binned") else view for view in wanted}
        views = {scale: self._design.matrix(values, scale) for scale in scales}
        if "kernel" in wanted:
            views["kernel"] = self._kernel.transform(views["normal"])
        if "binned" in wanted:
            views["binned"] = _binned(views["normal"])
        return views


def _binned(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """255 levels, finer in the tails than quantiles. Boosting is very slow to bin weighted rows itself."""
    return np.rint(63.5 * (np.clip(scores / 4, -1, 1) + 2 * ndtr(scores) - 1))


def _one_thread() -> Any:
    """OpenMP's threads wait on each other in fits this small, and hang a process that forks afterwards."""
    return _thread_pools().limit(limits=1, user_api="openmp")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _fitted(classifier: Any, matrix: NDArray[np.float64], sample: Sample, seed: int) -> Any:
    """A fitted copy. One that takes no weights gets rows drawn in proportion to them."""
    classifier, labels, weights = clone(classifier), sample.outcomes.labels, sample.outcomes.weights
    unseeded = [
        name
        for name, value in classifier.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    classifier.set_params(**dict.fromkeys(unseeded, seed))
    with warnings.catch_warnings(), _one_thread():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Held-out rows judge a rough fit like any other.
        if weights.min() == weights.max():
            return classifier.fit(matrix, labels)
        if has_fit_parameter(classifier, "sample_weight"):
            return classifier.fit(matrix, labels, sample_weight=weights)
        rows = np.searchsorted(np.cumsum(weights), (np.arange(len(labels)) + 0.5) * weights.mean())
        return classifier.fit(matrix[rows], labels[rows])


def _fold_of_rows(sample: Sample, random: np.random.Generator) -> NDArray[np.intp]:
    """Copies of a case share a fold, unless the columns have so few values that cases agree by chance."""
    labels = sample.outcomes.labels
    n_folds = _FOLDS if len(labels) < _ROWS_FOR_TWO_FOLDS else 2
    log_cells = sum(np.log(len(np.unique(values))) for values in sample.values.T)
    same = (sample.values[1:] == sample.values[:-1]) | (
        np.isnan(sample.values[1:]) & np.isnan(sample.values[:-1])
    )
    is_first = np.append(True, ~same.all(axis=1) | (labels[1:] != labels[:-1]))  # A sample is sorted.
    if log_cells < 2 * np.log(len(labels)):
        return deal_folds(labels, n_folds, random)
    return deal_folds(labels[is_first], n_folds, random)[np.cumsum(is_first) - 1]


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
        logs = log_softmax(_sharpened(held_out, prior, sharpness), axis=1)[rows, sample.outcomes.labels]
        return -float(sample.outcomes.weights @ logs)

    best = min(_SHARPNESSES, key=lambda each: log_loss(each) + _PULL_TO_UNCHANGED * (each - 1) ** 2)
    return float(best), log_loss(0) - log_loss(best)


def _sharpened(probabilities: NDArray[np.float64], prior: NDArray[np.float64], sharpness: float) -> Any:
    """Log odds. A class with no cases stays impossible."""
    log_prior = np.log(np.where(prior > 0, prior, 1))
    logs = log_prior + sharpness * (np.log(probabilities + _LEAST_PROBABILITY * prior + 1e-300) - log_prior)
    return np.where(prior > 0, logs, -np.inf)
