"""From the policy that a search found to the one that users see, priced on the true labels of all rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import in_double_precision
from csl._input.frames import Frame
from csl.diagnosis.learners.fallbacks import with_safe_fallbacks
from csl.diagnosis.learners.search_table import SearchTable
from csl.diagnosis.questions.kinds import as_blank_or_not
from csl.diagnosis.questions.thresholds import as_measured, round_threshold
from csl.diagnosis.training.cases import TrainingCases, leaves_of
from csl.policy import Node, Policy
from csl.policy.counting import counted, sums, up_the_tree, with_frequencies
from csl.policy.editing import with_groups_merged, without_weak_branches
from csl.policy.pricing import Bill, exceeds
from csl.policy.requirements import after_tests
from csl.policy.scores import score_of

_PSEUDO_CASES = 2.0  # Pulls a node's probabilities towards its parent's.


def finish(
    policy: Policy, cases: TrainingCases, table: SearchTable | None = None, min_support: float = 0
) -> Policy:
    """Drop branches that too few real cases take, fill in each node's chances, and choose the fallbacks.

    With a table, thresholds are rounded node by node and probabilities smoothed. Without one, as in the
    paper, a column keeps its one threshold and the probabilities are raw frequencies.
    """
    policy, leaves = supported(policy, cases.frame, cases.truth.weights, cases, min_support)
    if table is None:
        nodes = with_frequencies(policy, leaves, cases.truth).nodes
    else:
        probabilities = _smoothed_probabilities(policy, table).tolist()
        nodes = tuple(
            node._replace(probabilities=tuple(chances))
            for node, chances in zip(_rounded(policy, leaves, cases), probabilities, strict=True)
        )
    return with_safe_fallbacks(cases.policy(with_groups_merged(nodes)), cases)


def as_presented(policy: Policy, cases: TrainingCases) -> Policy:
    """A finished policy with the tests in ``always`` at its top, and the figures of the training cases."""
    always, root = cases.constraints.always, policy.nodes[0]
    first = [test for test in always.tests if not root.children or test != cases.test_of.get(root.column)]
    if exceeds(Bill.of([*first, *always.tests], cases.prices).total, always.total) or any(
        test not in first for test in Bill.of(first, cases.prices).tests
    ):
        first = list(always.tests)  # The first question's own test cannot wait for it.
    policy = replace(
        policy,
        nodes=tuple(after_tests(first, policy.nodes, cases.test_of)),
        prices=cases.prices,
        _n_always=len(first),
        _fallback_chances={index + len(first): each for index, each in policy._fallback_chances.items()},
    )
    return counted(policy, leaves_of(policy, cases.frame), cases.truth)


def supported(
    policy: Policy, frame: Frame, weights: NDArray[np.float64], cases: TrainingCases, min_support: float
) -> tuple[Policy, NDArray[np.int32]]:
    """The policy without branches that hold no weight, or too little, and the leaf of each row in it."""
    leaves = leaves_of(policy, frame)
    support = sums(policy, leaves, weights)
    is_weak = ((support == 0) & ~_may_be_empty(policy, support)) | (support < min_support * (1 - 1e-9))
    # A question that went may have opened a panel, so that a path now costs more.
    is_weak |= exceeds(policy._pricing.totals(), cases.constraints.left_to_spend)
    if not is_weak[1:].any():
        return policy, leaves
    nodes = without_weak_branches(policy.nodes, support, is_weak, policy._required_for)
    return supported(cases.policy(nodes), frame, weights, cases, min_support)


def _may_be_empty(policy: Policy, support: NDArray[np.float64]) -> NDArray[np.bool_]:
    """A score is surer of its training cases than of new ones, which take branches that those never do."""
    may = np.zeros(len(policy.nodes), dtype=bool)
    for index, node in enumerate(policy.nodes):
        may[list(node.children)] = bool(score_of(node.column)) or (may[index] and support[index] == 0)
    return may


def _rounded(policy: Policy, leaves: NDArray[np.int32], cases: TrainingCases) -> list[Node]:
    """The nodes, with thresholds that are round and divide the real cases as before. The user's own stay."""
    support = sums(policy, leaves, cases.truth.weights)
    nodes = list(policy.nodes)
    for column in {node.column for node in nodes if node.threshold is not None and not score_of(node.column)}:
        if column in cases.constraints.thresholds:
            continue
        cells = cases.frame[column]
        values = cells.astype(np.float64)
        least, greatest = (_extremes(policy, leaves, values, extreme) for extreme in (np.fmin, np.fmax))
        for index, node in enumerate(nodes):
            if node.column == column and node.threshold is not None:
                ends = [greatest[node.children[0]], least[node.children[1]]]
                if support[index] == 0:
                    ends = _neighbours(node.threshold, values)
                below, above = in_double_precision(
                    np.array(ends, cells.dtype if cells.dtype.kind == "f" else None)
                ).tolist()
                if np.isnan(above):
                    nodes[index] = as_blank_or_not(node, blank=1)
                elif np.isnan(below):
                    nodes[index] = as_blank_or_not(node, blank=0)
                else:
                    threshold = round_threshold(node.threshold, below, above, cases.schema[column].kind)
                    nodes[index] = node._replace(
                        threshold=as_measured(threshold, cases.schema[column].places)
                    )
    return nodes


def _neighbours(threshold: float, values: NDArray[np.float64]) -> list[float]:
    """The nearest value on each side, or NaN."""
    return [
        np.fmax.reduce(values[values <= threshold], initial=np.nan),
        np.fmin.reduce(values[values > threshold], initial=np.nan),
    ]


def _extremes(
    policy: Policy, leaves: NDArray[np.int32], values: NDArray[np.float64], extreme: np.ufunc
) -> NDArray[np.float64]:
    """For each node, the extreme of the values that reach it, or NaN if all are blank."""
    at_leaves = np.full(len(policy.nodes), np.nan)
    extreme.at(at_leaves, leaves, values)
    return up_the_tree(policy, at_leaves, extreme)


def _smoothed_probabilities(policy: Policy, table: SearchTable) -> NDArray[np.float64]:
    """The table's mean probabilities at each node, pulled towards the parent's by an m-estimate."""
    sample = table.sample
    leaves = leaves_of(policy, sample.frame())
    totals = np.column_stack(
        [sums(policy, leaves, sample.truth.weights * each) for each in table.probabilities.T]
    )
    parent = {child: index for index, node in enumerate(policy.nodes) for child in node.children}
    probabilities = np.full(totals.shape, 1 / totals.shape[1])
    for index in range(len(totals)):
        prior = probabilities[parent.get(index, 0)]
        probabilities[index] = _m_estimate(
            totals[index], prior, sample.truth.errors.matrix, _PSEUDO_CASES * table.label_share
        )
    return probabilities


def _m_estimate(
    totals: NDArray[np.float64], prior: NDArray[np.float64], errors: NDArray[np.float64], m: float
) -> NDArray[np.float64]:
    """Smoothing stops short of changing the cheapest decision, so that the probabilities explain it."""
    if not totals.any():
        return prior
    for pull in m / 4.0 ** np.arange(16):
        smoothed = (totals + pull * prior) / (totals.sum() + pull)
        if np.argmin(smoothed @ errors) == np.argmin(totals @ errors):
            return smoothed
    return totals / totals.sum()
