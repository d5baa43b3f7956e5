"""Check the compiled core against the reference, on the user's own problem."""

import math
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np

from csl._engine import compiled
from csl._engine.limits import Limits, default_memory
from csl._engine.task import NONE, Round, Task
from csl._input.arguments import whole_number
from csl._input.messages import quoted
from csl.exceptions import InputError
from csl.policy import Policy
from csl.problem import Problem
from csl.reference import _engine
from csl.reference.budget import LimitReached
from csl.result import Result
from csl.solver.search import normal_quantile, solve

_CORE_STEPS_PER_REFERENCE_STEP = 200


@dataclass(frozen=True)
class Verification:
    """What :func:`csl.verify` found. Printing it gives the report."""

    #: Each check that was made and passed.
    checked: tuple[str, ...]
    #: Each check that was too large for the budget.
    unchecked: tuple[str, ...]
    #: Each check that failed, with the first step at which the engines differ.
    differences: tuple[str, ...]

    @property
    def agree(self) -> bool:
        """Whether no check failed."""
        return not self.differences

    def __str__(self) -> str:
        scope = "in all that was checked" if self.unchecked else "in every check"
        lines = [f"The engines agree {scope}." if self.agree else "THE ENGINES DIFFER."]
        parts = {
            "Differences": self.differences,
            "Checked": self.checked,
            "Too large to check": self.unchecked,
        }
        for title, findings in parts.items():
            if findings:
                lines += ["", f"{title}:", *(f"- {finding}" for finding in findings)]
        return "\n".join(lines)


def verify(
    problem: Problem,
    *,
    confidence: float | None = None,
    max_depth: int | None = None,
    split_penalty: float = 0,
    min_support: float = 0,
    max_spend: float | None = None,
    max_discrepancies: int = 2,
    max_work: int = 10_000_000,
) -> Verification:
    """Run both engines on a problem, and price the policy without the help of either.

    AO* is compared step by step, and branch and bound by its results: the exact one, and the restricted one
    that the estimators use. Each policy is priced by following it on every row, with the costs as they were
    given.

    Parameters
    ----------
    problem : Problem
    confidence, max_depth, split_penalty, min_support, max_spend
        As in :func:`csl.solve`. ``confidence`` applies to AO* alone.
    max_discrepancies : int
        The restriction of the restricted search.
    max_work : int
        The reference's budget for each of its three searches. The default is about ten seconds' worth.

    Returns
    -------
    Verification

    Examples
    --------
    >>> verify(Problem([[0], [0], [1]], losses=[[0, 9], [0, 9], [30, 0]], test_costs=2)).agree
    True
    """
    if not isinstance(problem, Problem):
        raise InputError(f"verify takes a csl.Problem, and got a {type(problem).__name__}.")
    max_work = whole_number(max_work, "max_work")
    z = None if confidence is None else normal_quantile(confidence)
    rules: dict[str, Any] = {
        "max_depth": max_depth,
        "split_penalty": split_penalty,
        "min_support": min_support,
        "max_spend": max_spend,
    }
    task = problem._regularised(**rules)
    restricted = rules | {"max_discrepancies": whole_number(max_discrepancies, "max_discrepancies")}
    searches = {
        "Branch and bound": rules,
        f"Branch and bound with max_discrepancies={max_discrepancies}": restricted,
    }

    report = _Report()
    if is_too_large := task.codes.size > max_work:
        report.unchecked.append(f"Every search: the reference cannot afford {len(task.codes):,} rows.")
    else:
        _compare_rounds(report, problem, task, z, max_work)
    for name, options in searches.items():
        core = solve(
            problem, engine="compiled", max_work=max_work * _CORE_STEPS_PER_REFERENCE_STEP, **options
        )
        if not is_too_large:
            _compare_results(
                report, name, core, solve(problem, engine="reference", max_work=max_work, **options)
            )
        _compare_prices(report, name, problem, core)
    return Verification(tuple(report.checked), tuple(report.unchecked), tuple(report.differences))


class _Report:
    def __init__(self) -> None:
        self.checked: list[str] = []
        self.unchecked: list[str] = []
        self.differences: list[str] = []


def _compare_rounds(report: _Report, problem: Problem, task: Task, z: float | None, max_work: int) -> None:
    memory = default_memory(task.codes.nbytes)
    reference = _engine.rounds(task, Limits(max_work=max_work, max_memory=memory), z)
    core = compiled.rounds(task, Limits(max_memory=memory), z)
    steps = 0
    try:
        for expected, found in zip_longest(reference, core):
            steps += 1
            if expected != found:
                report.differences.append(
                    f"AO* differs first at step {steps:,}. The reference {_describe(problem, expected)}. "
                    f"The core {_describe(problem, found)}."
                )
                return
    except (LimitReached, RecursionError):
        report.unchecked.append(f"AO* after step {steps:,}, where the reference's budget ran out.")
    if steps or not report.unchecked:
        scope = "the first" if report.unchecked else "all"
        report.checked.append(f"AO*: the same node, bounds and node counts at {scope} {steps:,} steps.")


def _describe(problem: Problem, step: Round | None) -> str:
    if step is None:
        return "had finished"
    column, rank, _ = step.question
    threshold = "" if rank == NONE else f" <= {problem._answers[column][rank]}"
    values = (step.optimistic, step.realistic, step.bound)
    optimistic, realistic, bound = (problem._per_case(total) for total in values)
    return (
        f"{'pruned' if step.pruned else 'expanded'} {quoted(list(problem.test_of)[column])}{threshold} in "
        f"state {step.state}, leaving V_opt {optimistic!r}, V_real {realistic!r}, the bound {bound!r}, "
        f"{step.or_nodes:,} OR nodes and {step.and_nodes:,} AND nodes"
    )


def _compare_results(report: _Report, name: str, core: Result, reference: Result) -> None:
    figures = (
        f"the core has {core.lower_bound:.10g} to {core.objective:.10g}, "
        f"and the reference {reference.lower_bound:.10g} to {reference.objective:.10g}"
    )
    lower, upper = max(core.lower_bound, reference.lower_bound), min(core.objective, reference.objective)
    if lower > upper and not math.isclose(lower, upper, rel_tol=1e-7):
        report.differences.append(f"{name}: the bounds on the optimum do not meet: {figures}.")
    elif not core.stop_reason == reference.stop_reason == "finished":
        report.checked.append(f"{name}: the bounds on the optimum are consistent: {figures}.")
        report.unchecked.append(f"{name}: the policy itself, which was not reached within the budget.")
    elif core.policy == reference.policy:
        what = "the optimum" if core.optimal else "the objective"
        report.checked.append(f"{name}: the same policy, and {what} {core.objective:.10g}.")
    else:
        pairs = enumerate(zip_longest(reference.policy.nodes, core.policy.nodes))
        index, (expected, found) = next((index, pair) for index, pair in pairs if pair[0] != pair[1])
        report.differences.append(
            f"{name} differs first at node {index}. The reference has {expected}, the core {found}."
        )


def _compare_prices(report: _Report, name: str, problem: Problem, core: Result) -> None:
    priced = _price(problem, core.policy)
    scale = float(np.abs(problem._losses).max())
    if math.isclose(priced, core.value, rel_tol=1e-9, abs_tol=1e-12 * scale):
        rows = len(problem._task.codes)
        report.checked.append(
            f"{name}: the core's policy costs {priced:.10g} per case, followed on all {rows:,} rows."
        )
    else:
        report.differences.append(
            f"{name}: the core's policy claims {core.value!r} per case, and costs {priced!r}."
        )


def _price(problem: Problem, policy: Policy) -> float:
    """The mean cost per case, by the policy's own answers to one raw value at a time."""
    task, columns = problem._task, list(problem.test_of)
    weights = (
        np.ones(len(task.codes)) if problem._weights is None else problem._weights / problem._weights.max()
    )
    total = 0.0
    pending: list[tuple[dict[Any, Any], Any]] = [({}, np.arange(len(task.codes)))]
    while pending:
        known, rows = pending.pop()
        step = policy.next_step(known)
        if step.test is None:
            losses = problem._losses[task.kinds[rows], problem.decisions.index(step.decision)]
            total += float(weights[rows] @ (losses + step.test_cost))
            continue
        column = columns.index(step.test)
        rows = rows[np.argsort(task.codes[rows, column], kind="stable")]
        codes, starts = np.unique(task.codes[rows, column], return_index=True)
        for code, alike in zip(codes, np.split(rows, starts[1:]), strict=True):
            pending.append(({**known, step.test: problem._answers[column][code]}, alike))
    return total / float(weights.sum())
