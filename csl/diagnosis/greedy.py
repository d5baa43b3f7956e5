"""The greedy baselines as an estimator."""

from typing import Any

from csl._estimator.folds import draw_seed
from csl._input.arguments import non_negative_number, one_of, whole_number
from csl.diagnosis.base import PolicyClassifier
from csl.diagnosis.learners.canonical import Canonical
from csl.diagnosis.learners.greedy import RULES, GreedyLearner
from csl.diagnosis.learners.learner import Learner

_DEEPEST = 100


class GreedyDiagnosticClassifier(PolicyClassifier):
    """A baseline that grows a policy by a greedy rule, and prunes it by cost.

    It has the methods and attributes of :class:`DiagnosticClassifier`, but for ``result_`` and ``summary``.
    To save it, pass its ``policy_`` to :func:`csl.save`.

    Parameters
    ----------
    test_costs, error_costs, test_of, classes, cv, n_jobs, random_state
        As for :class:`DiagnosticClassifier`.
    rule : {"eg2", "cs-id3", "idx", "voi"}
        Each node asks the question of greatest merit. For EG2 that is ``(2**gain - 1) / (price + 1)**w``,
        for CS-ID3 ``gain**2 / price``, and for IDX ``gain / price``, with the information gain in bits.
        "voi" is the one-step value of information: what the answer saves on mistakes, less its price.
        The other rules ask only questions that gain 8 bits over all the cases of the node.
    w : float
        How much EG2 minds the price.
    split_penalty : float, optional
        A branch is pruned unless it saves this much per case for each of its questions. The default is that
        of :class:`DiagnosticClassifier` without a teacher.
    max_depth : int
        The most questions on a path, up to 100.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 10, ["well", "well", "ill", "ill"] * 10
    >>> errors = {("ill", "well"): 30, ("well", "ill"): 9}
    >>> GreedyDiagnosticClassifier([2, 1], errors, rule="idx").fit(X, y).score(X, y)
    -2.0
    """

    def __init__(
        self,
        test_costs: Any = None,
        error_costs: Any = None,
        *,
        test_of: Any = None,
        classes: Any = None,
        rule: str = "eg2",
        w: float = 1.0,
        split_penalty: float | None = None,
        max_depth: int = 16,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.test_costs = test_costs
        self.error_costs = error_costs
        self.test_of = test_of
        self.classes = classes
        self.rule = rule
        self.w = w
        self.split_penalty = split_penalty
        self.max_depth = max_depth
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _learner(self) -> Learner:
        learner = GreedyLearner(
            one_of(self.rule, RULES, "rule"),
            non_negative_number(self.w, "w"),
            None if self.split_penalty is None else non_negative_number(self.split_penalty, "split_penalty"),
            min(whole_number(self.max_depth, "max_depth"), _DEEPEST),
            draw_seed(self.random_state),
        )
        return Canonical(learner)
