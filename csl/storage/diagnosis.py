"""A DiagnosticClassifier in a saved model: its policy, its costs, its settings and what its fit measured."""

import math
from copy import copy
from dataclasses import fields
from itertools import product
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from csl._input.columns import plain
from csl.costs.errors import CostAxes
from csl.diagnosis.evaluation import SOURCES, Baselines, Evaluation
from csl.policy import Policy
from csl.policy.scores import QUESTIONS
from csl.result import Result
from csl.storage import policy as policy_codec
from csl.storage.fields import Field

if TYPE_CHECKING:
    from csl.diagnosis.classifier import DiagnosticClassifier

_NUMBER_SETTINGS = (
    "effort",
    "split_penalty",
    "min_support",
    "max_depth",
    "confidence",
    "time_limit",
    "max_nodes",
    "max_memory",
)
_RESULT_FIELDS = [field for field in fields(Result) if field.name != "policy"]


class Contents(NamedTuple):
    """A saved classifier as plain data, which can be had without loading scikit-learn."""

    settings: dict[str, Any]
    policy: Policy
    error_matrix: NDArray[np.float64]
    result: Result
    training: Evaluation
    estimate: Evaluation | None
    baselines: Baselines | None
    needs_costs: bool
    cost_order: tuple[Any, ...] | None


def encode(model: "DiagnosticClassifier") -> dict[str, Any]:
    policy, baselines = model.policy_, model.baselines_
    return {
        "policy": policy_codec.encode(policy),
        "error_costs": [
            [model.error_costs_[true, each] for each in policy.decisions] for true in policy.classes
        ],
        "needs_costs": model._needs_costs,
        "cost_order": model._cost_order and list(model._cost_order),
        "settings": _encode_settings(model),
        "result": {field.name: plain(getattr(model.result_, field.name)) for field in _RESULT_FIELDS},
        "training": model.training_.to_dict(),
        "estimate": model.estimate_ and model.estimate_.to_dict(),
        "baselines": baselines and _encode_baselines(baselines),
    }


def decode(saved: Field, version: int) -> "DiagnosticClassifier":
    """The fitted model. Its arguments are set so that a clone can be fitted to new cases."""
    from csl.diagnosis.classifier import DiagnosticClassifier

    settings, policy, error_matrix, result, training, estimate, baselines, needs_costs, cost_order = read(
        saved, version
    )
    grouped = {column: test for column, test in policy.test_of.items() if column != test}
    model = DiagnosticClassifier(copy(policy.prices), test_of=grouped or None, classes=cost_order, **settings)
    model._adopt(policy, error_matrix, result, training, estimate, baselines)
    model._needs_costs, model._cost_order = needs_costs, cost_order
    if cost_order is None:
        model.error_costs = dict(model.error_costs_)
    else:
        model.error_costs = [[model.error_costs_[true, each] for each in cost_order] for true in cost_order]
    if needs_costs:
        model.error_costs, model.classes = None, cost_order or policy.classes
    return model


def read(saved: Field, version: int) -> Contents:
    policy = policy_codec.decode(saved["policy"], version)
    classes, decisions = policy.classes, policy.decisions
    if not classes or CostAxes.of_pairs(list(product(classes, decisions))) != CostAxes(classes, decisions):
        saved["policy"]["decisions"].refuse(
            "must be sorted like the classes, with those that are classes first"
        )
    if not all(node.probabilities for node in policy.nodes):
        saved["policy"]["nodes"].refuse("must all have probabilities")
    cost_order = None if version == 1 or saved["cost_order"].is_null else saved["cost_order"].labels()
    if cost_order is not None and not set(cost_order) == set(classes) == set(decisions):
        saved["cost_order"].refuse("must be the classes, which must be the decisions too")
    estimate, baselines = saved["estimate"], saved["baselines"]
    if estimate.is_null != baselines.is_null:
        baselines.refuse("must be null exactly when the estimate is")
    return Contents(
        _decode_settings(saved["settings"], version),
        policy,
        _decode_matrix(saved["error_costs"], policy),
        _decode_result(saved["result"], policy),
        _decode_evaluation(saved["training"], policy),
        None if estimate.is_null else _decode_evaluation(estimate, policy),
        None if baselines.is_null else _decode_baselines(baselines, policy, version),
        version > 1 and saved["needs_costs"].flag(),
        cost_order,
    )


def _encode_settings(model: "DiagnosticClassifier") -> dict[str, Any]:
    """What is not a plain value, such as the user's teacher or splitter, is left out."""
    numbers = {name: getattr(model, name) for name in _NUMBER_SETTINGS}
    wholes = {name: getattr(model, name) for name in ("cv", "random_state")}
    return {
        "preset": model.preset,
        "questions": model.questions,
        "has_teacher": model.teacher is not None,
        **{
            name: None if value in (None, math.inf) else _as_json_number(value)
            for name, value in numbers.items()
        },
        **{name: int(value) if isinstance(value, Integral) else None for name, value in wholes.items()},
    }


def _as_json_number(value: Any) -> float:
    return int(value) if isinstance(value, Integral) else float(value)


def _decode_settings(saved: Field, version: int) -> dict[str, Any]:
    settings = {
        "preset": saved["preset"].choice(("default", "paper")),
        "questions": saved["questions"].choice(QUESTIONS) if version > 3 else "simple",
        "teacher": "auto" if saved["has_teacher"].flag() else None,
    }
    for name in (*_NUMBER_SETTINGS, "cv", "random_state"):
        if not saved[name].is_null:
            saved[name].number(least=0)
        settings[name] = saved[name].value
    return settings


def _encode_baselines(baselines: Baselines) -> dict[str, Any]:
    evaluations = {field.name: getattr(baselines, field.name) for field in fields(baselines)}
    return {name: each and each.to_dict() for name, each in evaluations.items()}


def _decode_baselines(saved: Field, policy: Policy, version: int) -> Baselines:
    has_subset = version > 3 and not saved["subset"].is_null
    names = ["nothing", "everything"] + ["subset"] * has_subset
    return Baselines(*(_decode_evaluation(saved[name], policy) for name in names))


def _decode_matrix(saved: Field, policy: Policy) -> NDArray[np.float64]:
    """A figure for each true class and decision."""
    return np.array(
        [row.numbers(exactly=len(policy.decisions)) for row in saved.items(exactly=len(policy.classes))]
    )


def _decode_result(saved: Field, policy: Policy) -> Result:
    readers: dict[Any, Any] = {float: Field.number, int: Field.integer, bool: Field.flag, str: Field.text}
    return Result(policy, **{field.name: readers[field.type](saved[field.name]) for field in _RESULT_FIELDS})


def _decode_evaluation(saved: Field, policy: Policy) -> Evaluation:
    for name in ("classes", "decisions"):
        if saved[name].labels() != getattr(policy, name):
            saved[name].refuse("must be those of the policy")
    by_test = {entry["test"].choice(policy.prices.costs): entry for entry in saved["by_test"].items()}
    if len(by_test) < len(policy.prices.costs):
        saved["by_test"].refuse("must list every priced test")
    classes, decisions = dict.fromkeys(policy.classes), dict.fromkeys(policy.decisions)
    low, high = (None, None) if saved["interval"].is_null else saved["interval"].numbers(exactly=2).tolist()
    return Evaluation(
        source=saved["source"].choice(SOURCES),
        cases=saved["cases"].number(least=0),
        cost=saved["cost"].number(),
        test_cost=saved["test_cost"].number(least=0),
        error_cost=saved["error_cost"].number(),
        interval=None if low is None or high is None else (low, high),
        by_test={test: entry["cost"].number(least=0) for test, entry in by_test.items()},
        taken={test: entry["taken"].number(least=0, most=1) for test, entry in by_test.items()},
        by_mistake={
            (entry["true"].choice(classes), entry["decision"].choice(decisions)): entry["cost"].number()
            for entry in saved["by_mistake"].items()
        },
        classes=policy.classes,
        decisions=policy.decisions,
        confusion=tuple(map(tuple, _decode_matrix(saved["confusion"], policy).tolist())),
        folds=saved["folds"].integer(least=0),
    )
