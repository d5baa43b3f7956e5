"""Saved models, and the new cases that they are applied to."""

from typing import Any

from csl._input.frames import Frame
from csl._input.messages import note
from csl.exceptions import InputError
from csl.files.columns.new_cases import locate, new_column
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


def expected_names(model: Any) -> list[str]:
    """The names that help to find the header of a table for this model."""
    return [name for name in _training_columns(model) if isinstance(name, str)]


def columns_for(model: Any, table: Table, target: int | None = None) -> Frame:
    """The columns that a policy or a campaign needs, all of which the table must have."""
    positions = locate(table, _training_columns(model), target)
    needed = model._answers if isinstance(model, Policy) else model.columns_
    for name in needed:
        if name not in positions:
            raise table.no_column(name, "the model needs it")
    return Frame({name: new_column(table, positions[name]) for name in needed}, len(table))


def _training_columns(model: Any) -> tuple[Any, ...]:
    return model.columns if isinstance(model, Policy) else tuple(model.columns_)
