"""What a question must save to be asked, if the user does not say."""

import math

import numpy as np

from csl.diagnosis.lesson import Lesson
from csl.diagnosis.outcomes import Outcomes
from csl.diagnosis.thresholds import entropy

# In errors on one case. True labels are noisy, and need more than a teacher's probabilities.
_ON_THE_TEACHER = 0.15
_ON_THE_LABELS = 2.0
_CASES_BEFORE_NOISE_GROWS = 3000
_MOST_PER_CASE = 0.03  # Lets a table of a few rows still be split.

# On n labels that are noise, the best of many questions seems to save up to about 2 sqrt(n) errors.
_REACH_OF_NOISE = 2.0


def default_penalty(lesson: Lesson) -> float:
    """The split penalty, in money per case."""
    n_cases = lesson.table.n_cases
    teacher_was_set_aside = lesson.teacher is not None and lesson.label_share == 1
    if teacher_was_set_aside:
        errors_per_case = _REACH_OF_NOISE / math.sqrt(n_cases)
    else:
        noise = lesson.label_share * math.sqrt(max(n_cases / _CASES_BEFORE_NOISE_GROWS, 1))
        # Among many likely classes, chance makes some other decision look better in almost any branch.
        class_bits = max(float(entropy(lesson.table.outcomes.class_weights())) / n_cases, 1)
        errors_per_case = min(
            class_bits * (_ON_THE_TEACHER + _ON_THE_LABELS * noise) / n_cases, _MOST_PER_CASE
        )
    return errors_per_case * _typical_error(lesson.table.outcomes)


def _typical_error(outcomes: Outcomes) -> float:
    """The root mean square of what is at stake for a row, among the decisions that are best for some row."""
    losses = outcomes.losses(outcomes.certainties())
    stakes = np.ptp(losses[:, np.unique(losses.argmin(axis=1))], axis=1)
    largest = float(stakes.max())
    return largest and largest * math.sqrt(np.average((stakes / largest) ** 2, weights=outcomes.weights))
