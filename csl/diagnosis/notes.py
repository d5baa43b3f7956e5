"""What a fit took its records to be, in sentences for the summaries and the report."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from csl._input.columns import blanks
from csl._input.frames import Frame
from csl._input.messages import counted
from csl.costs.truth import Truth
from csl.diagnosis.findings import ONE_ROW_A_CLASS
from csl.diagnosis.training.cases import TrainingCases
from csl.policy.views.wording import case_count, column_name, percent, printable, tenths

_MOST_NAMED = 12


def on_records(cases: TrainingCases, weight_kind: str, has_weights: bool) -> Iterator[str]:
    yield from on_sampling(cases.truth, weight_kind, has_weights)
    if cases.recorded is not None:
        yield _on_blanks(cases.recorded, cases.test_of, cases.truth)
        yield from _on_classes_never_tested(cases.recorded, cases.test_of, cases.truth)


def on_sampling(truth: Truth, weight_kind: str, has_weights: bool) -> Iterator[str]:
    if has_weights:
        yield _on_weights(truth, weight_kind)
    if truth.class_factors is not None:
        yield _on_prevalence(truth)
    if truth.groups is not None:
        yield _on_groups(truth)


def on_one_case_a_class(truth: Truth) -> str | None:
    """Holding out a class's only row leaves nothing to learn it from."""
    rows = np.unique(truth.labels, return_counts=True)[1]
    return ONE_ROW_A_CLASS if len(rows) > 2 and (rows == 1).mean() > 0.5 else None


def on_assurance(cases: TrainingCases) -> str | None:
    if cases.recorded is None or cases.constraints.assurance is None:
        return None
    return "The assurance takes the filled-in results for real ones, so it is less sure than it says."


def _on_weights(truth: Truth, weight_kind: str) -> str:
    rows = counted(len(truth.labels), "row")
    if truth.counts is None:
        taken = f"as importance: the {rows} are worth {case_count(truth.as_recorded().n_cases)} cases"
    else:
        taken = f"as counts of repeated cases: the {rows} stand for {case_count(truth.counts.sum())}"
    guess = " That is a guess. To say which they are, pass weight_kind, which is --weight-kind."
    return f"The weights were taken {taken}." + guess * (weight_kind == "auto")


def _on_prevalence(truth: Truth) -> str:
    used, recorded = (each.class_weights() / each.weights.sum() for each in (truth, truth.as_recorded()))
    rarest = np.flatnonzero(used)[np.argsort(used[used > 0], kind="stable")][
        : min(np.count_nonzero(used) - 1, _MOST_NAMED)
    ]
    shares = ", ".join(
        f"{tenths(used[at])} {printable(truth.errors.classes[at])} (the records have {tenths(recorded[at])})"
        for at in rarest
    )
    return f"Costs, shares and chances are for a prevalence of {shares}. Counts are of the records."


def _on_groups(truth: Truth) -> str:
    assert truth.groups is not None
    groups = counted(len(np.unique(truth.groups)), "group")
    return f"The rows are in {groups}. Each stays in one fold, and counts as one in the intervals."


def _on_blanks(recorded: Frame, test_of: Mapping[Any, Any], truth: Truth) -> str:
    shares = {column: np.average(blanks(recorded[column]), weights=truth.cases_by_row) for column in test_of}
    unseen = sorted((column for column in shares if shares[column]), key=lambda column: -shares[column])
    named = ", ".join(f"{column_name(column)} {percent(shares[column])}" for column in unseen[:_MOST_NAMED])
    more = f" and {len(unseen) - _MOST_NAMED} more" * (len(unseen) > _MOST_NAMED)
    return (
        f"Results that nobody saw were filled in from like cases: {named}{more}. This assumes that "
        "whether a test was ordered depended only on what is recorded. If it also depended on an unrecorded "
        "hunch, the costs are wrong, by more than their intervals show."
    )


def _on_classes_never_tested(recorded: Frame, test_of: Mapping[Any, Any], truth: Truth) -> Iterator[str]:
    gaps = [
        f"{column_name(column)} for {printable(truth.errors.classes[label])}"
        for column in test_of
        for label in np.setdiff1d(truth.labels, truth.labels[~blanks(recorded[column])])
    ]
    if gaps:
        more = f" and {len(gaps) - _MOST_NAMED} more" * (len(gaps) > _MOST_NAMED)
        yield (
            f"There is no result at all of {', '.join(gaps[:_MOST_NAMED])}{more}. "
            "Those of other classes stand in, so such a test may look less useful than it is."
        )
