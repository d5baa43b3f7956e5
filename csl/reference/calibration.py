"""Probabilities from trees and from scores (Zadrozny and Elkan, 2001). Each function names its slide."""

from collections.abc import Sequence


def smoothed(k: float, n: float, b: float, m: float) -> float:
    """The frequency k of n, drawn towards the base rate b by m imagined examples ("Smoothing")."""
    return (k + b * m) / (n + m)


def curtailed(path: Sequence[tuple[float, float]], v: float) -> tuple[float, float]:
    """The (k, n) of the last node on a row's path that has at least v examples ("Curtailment").

    The path starts at the root, which serves if even it is too small.
    """
    reached = path[0]
    for k, n in path:
        if n >= v:
            reached = k, n
    return reached


def tree_probability(path: Sequence[tuple[float, float]], m: float, v: float) -> float:
    """Curtail, then smooth. The base rate is the root's frequency."""
    positives, examples = path[0]
    return smoothed(*curtailed(path, v), b=positives / examples, m=m)


def equal_size_bins(scores: Sequence[float], n_bins: int) -> list[list[int]]:
    """The examples of each bin, from the lowest scores up ("Calibrating Naive Bayes Scores").

    Equal scores go together, to the bin in which their middle falls. A bin left empty is dropped.
    """
    bins: list[list[int]] = [[] for _ in range(n_bins)]
    for example, score in enumerate(scores):
        below = sum(other < score for other in scores)
        equal = sum(other == score for other in scores)
        bins[int((below + equal / 2) * n_bins // len(scores))].append(example)
    return [examples for examples in bins if examples]


def binned_probability(score: float, scores: Sequence[float], positive: Sequence[bool], n_bins: int) -> float:
    """The share of positive examples in the bin of a new score. Between two bins, the nearer one serves."""

    def distance(examples: list[int]) -> float:
        return min(abs(scores[example] - score) for example in examples)

    examples = min(equal_size_bins(scores, n_bins), key=distance)
    return sum(positive[example] for example in examples) / len(examples)
