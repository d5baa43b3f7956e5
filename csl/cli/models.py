"""Saved models, and the new cases that they are applied to."""

from typing import Any

from numpy.typing import NDArray

from csl._input.messages import note
from csl.exceptions import InputError
from csl.files.columns.new_cases import Vocabulary, are_numbers, locate, read_known_columns
from csl.files.read.table import Table
from csl.policy import Policy
from csl.policy.views.wording import money
from csl.storage.envelope import load_policy


def load_chart(path: str) -> Policy:
    """The flow chart in a model file."""
    policy = load_policy(path)
    if policy is None:
        raise InputError(f"{path} holds a campaign, which has no flow chart. Apply it with csl predict.")
    return policy


def saved_budget(campaign: Any, path: str) -> float | None:
    """The budget that a campaign was saved with. The user may have forgotten it, and is reminded."""
    if campaign.budget is not None:
        note(f"{path} was saved with a budget of {money(campaign.budget)}, which applies here too.")
    return campaign.budget


def vocabulary_of(model: Any) -> Vocabulary:
    """The columns that a policy asks about, or that a campaign reads."""
    if not isinstance(model, Policy):
        return {name: model.categories_.get(name) for name in model.columns_}
    answers: dict[Any, dict[Any, None]] = {}
    for node in model.nodes:
        if node.children:
            named = (answer for group in node.groups for answer in group if answer is not None)
            answers.setdefault(node.column, {}).update(dict.fromkeys(named))
    compared = {node.column for node in model.nodes if node.threshold is not None}
    return {
        name: None if name in compared or (known and are_numbers(known)) else known
        for name, known in answers.items()
    }


def expected_names(model: Any) -> list[str]:
    """The names that help to find the header of a table for this model."""
    return [name for name in _training_columns(model) if isinstance(name, str)]


def read_for(model: Any, table: Table, target: int | None = None) -> dict[Any, NDArray[Any]]:
    """The columns that a policy or a campaign needs, all of which the table must have."""
    vocabulary = vocabulary_of(model)
    positions = locate(table, _training_columns(model), target)
    for name in vocabulary:
        if name not in positions:
            raise table.no_column(name, "the model needs it")
    return read_known_columns(table, vocabulary, positions)


def _training_columns(model: Any) -> tuple[Any, ...]:
    return model.columns if isinstance(model, Policy) else tuple(model.columns_)
