"""From a sample and its teacher to the table to search."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csl.diagnosis.learners.search_table import SearchTable
from csl.diagnosis.questions.kinds import supervised_questions
from csl.diagnosis.teacher.simulation import simulate, weights_with_copies
from csl.diagnosis.teacher.teacher import Teacher
from csl.diagnosis.training.sample import Sample

_FEWEST_CASES_TO_TEACH = 30
_MOST_CLASSES_TO_TEACH = 100
_CASES_THAT_SIMULATION_IS_WORTH = 5000
_LABEL_SHARE_OF_A_REAL_ROW = 0.5


def can_be_scored(real: Sample) -> bool:
    """Whether there is enough to fit a score to."""
    return can_be_taught(real) and len(np.unique(real.truth.labels)) > 1


def can_be_taught(real: Sample) -> bool:
    n_rows, n_features = real.values.shape
    return (
        n_rows >= _FEWEST_CASES_TO_TEACH and n_features > 0 and real.truth.n_classes <= _MOST_CLASSES_TO_TEACH
    )


def search_table(
    real: Sample, sample: Sample, from_labels: NDArray[np.float64], teacher: Teacher | None, n_cuts: int
) -> SearchTable:
    probabilities, label_share = sample.truth.certainties(), 1.0
    if teacher is not None and (from_labels < 1).any():
        taught = (1 - from_labels[:, None]) * teacher.probabilities(sample.values)
        probabilities = taught + from_labels[:, None] * probabilities
        label_share = float(np.average(from_labels, weights=sample.truth.weights))
    questions = supervised_questions(real, sample, probabilities, n_cuts)
    return SearchTable(sample, probabilities, questions, teacher, label_share)


def with_simulated_rows(
    real: Sample, others: list[Sample], n_simulated: int, random: np.random.Generator
) -> tuple[Sample, NDArray[Any]]:
    """The real rows and their copies, and the share of each row's probabilities that its label gives."""
    n_real = len(real.values)
    copies = round(n_simulated / n_real)
    if copies == 0:
        return real, np.full(n_real, _LABEL_SHARE_OF_A_REAL_ROW)
    fillings = [*others, real]
    shares = map(len, np.array_split(range(copies), min(copies, len(fillings))))
    simulated = [simulate(each, share, random) for each, share in zip(fillings, shares, strict=False)]
    real_share = real.n_cases / (real.n_cases + _CASES_THAT_SIMULATION_IS_WORTH)
    truth = real.truth.take(np.tile(np.arange(n_real), 1 + copies))
    is_real = np.arange(len(truth.labels)) < n_real
    weights = weights_with_copies(real, copies, real_share)
    sample = Sample(real.features, np.vstack([real.values, *simulated]), replace(truth, weights=weights))
    return sample, is_real * _LABEL_SHARE_OF_A_REAL_ROW
