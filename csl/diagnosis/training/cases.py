"""Training cases as a fit sees them: raw columns with their prices, and the truth about each row."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from csl._input.arguments import BLANK_KINDS, one_of
from csl._input.capacity import MAX_COLUMNS, refuse_above
from csl._input.columns import blanks, blocks
from csl._input.frames import Columns, Frame
from csl._input.identifiers import looks_like_identifier, warn_of_identifiers
from csl._input.inference import learn_column
from csl._input.messages import listing, note
from csl._input.schema import Schema, finite
from csl.costs import PriceList
from csl.costs.errors import ErrorCosts, Floats
from csl.costs.prices import price_columns
from csl.costs.truth import Truth
from csl.diagnosis.constraints.constraints import Constraints
from csl.diagnosis.subgroups import read_subgroups
from csl.diagnosis.training.telling_blanks import warn_of_telling_blanks
from csl.exceptions import InputError
from csl.policy import Node, Policy


class Variation(NamedTuple):
    """Other terms for the same cases, as a sweep tries them."""

    factor: float | Floats = 1.0  # For every error cost, or for each [true, decision].
    min_recall: Mapping[Hashable, float] | None = None  # In place of that of the fit.


@dataclass(frozen=True, eq=False)
class TrainingCases:
    """Rows of positive weight, with the columns that a policy may ask about."""

    frame: Frame
    truth: Truth
    columns: tuple[Hashable, ...]  # Every column of X, usable or not.
    test_of: dict[Hashable, Hashable]  # The test of each usable column.
    prices: PriceList
    schema: Schema  # How the frame was read from X.
    censored: Mapping[Hashable, list[str]]  # Each column's cells such as ">600".
    rows: NDArray[np.intp] | None = None  # Where the rows are in X, if some were dropped.
    constraints: Constraints = field(default_factory=Constraints)
    #: The frame as it came, if it has blanks that are tests not taken. ``frame`` is then one of the fillings.
    recorded: Frame | None = None
    fillings: tuple[Frame, ...] = ()

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        test_costs: Any,
        error_costs: Any,
        *,
        test_of: Any = None,
        classes: Any = None,
        sample_weight: Any = None,
        costs: Any = None,
        by: Any = None,
        blank: str = "no-result",
        **sampling: Any,
    ) -> Self:
        """Check the arguments of a fit, and warn of columns that would mislead it.

        ``sampling`` has the other arguments of ``Truth.read``.
        """
        table = Columns(X)
        if not table.names:
            raise InputError(
                f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required."
            )
        refuse_above(MAX_COLUMNS, len(table.names), "X has {} columns")
        truth = Truth.read(error_costs, y, table.n_rows, classes, sample_weight, costs, **sampling)
        truth = replace(truth, subgroups=read_subgroups(by, table.n_rows))
        prices, tests = price_columns(test_costs, table.names, test_of)
        schema, cells, censored = {}, {}, {}
        for column in tests:
            source = table.source(column)
            schema[column] = learn_column(source)
            cells[column] = finite(schema[column].read(source), column)
            schema[column] = schema[column].as_precise_as(cells[column])
            censored[column] = source.censored() if schema[column].kind == "number" else []
        cases = cls(Frame(cells, table.n_rows), truth, table.names, tests, prices, schema, censored)
        if not truth.weights.all():
            rows = np.flatnonzero(truth.weights)
            cases = replace(cases.take(rows), rows=rows)

        is_time = {name: each.kind in ("date", "duration") for name, each in schema.items()}
        required = {test for others in prices.requires.values() for test in others}
        identifiers = [
            name
            for name, test in tests.items()
            if not is_time[name] and test not in required and looks_like_identifier(name, cases.frame[name])
        ]
        usable = {column: test for column, test in tests.items() if column not in identifiers}
        warn_of_identifiers(identifiers)
        if one_of(blank, BLANK_KINDS, "blank") == "not-taken":
            return replace(cases, test_of=_ever_taken(usable, cases.frame, required)).with_blanks_unseen()
        warn_of_telling_blanks({column: cases.frame[column] for column in usable}, cases.truth.as_recorded())
        return replace(cases, test_of=usable)

    def with_blanks_unseen(self) -> Self:
        """The same cases, once it is known that their blanks are tests not taken."""
        has_blanks = any(blanks(self.frame[column]).any() for column in self.test_of)
        return replace(self, recorded=self.frame) if has_blanks else self

    @property
    def errors(self) -> ErrorCosts:
        return self.truth.errors

    def take(self, rows: NDArray[np.intp]) -> Self:
        fillings = tuple(each.take(rows) for each in self.fillings)
        return replace(
            self,
            frame=fillings[0] if fillings else self.frame.take(rows),
            truth=self.truth.take(rows),
            rows=None,
            recorded=None if self.recorded is None else self.recorded.take(rows),
            fillings=fillings,
        )

    @property
    def frames(self) -> tuple[Frame, ...]:
        """Each filling, or else the one frame."""
        return self.fillings or (self.frame,)

    def with_classes_in(self, order: NDArray[np.intp]) -> Self:
        truth, constraints = self.truth.with_classes_in(order), self.constraints
        recalls = {
            each: constraints.min_recall[each]
            for each in truth.errors.classes
            if each in constraints.min_recall
        }
        return replace(self, truth=truth, constraints=replace(constraints, min_recall=recalls))

    def constrained(self, given: Mapping[str, Any]) -> Self:
        """The same cases under the constraints among an estimator's arguments."""
        constraints = Constraints.read(given, self.errors, self.prices, self.test_of, self.schema)
        return replace(self, constraints=constraints)

    def varied(self, variation: Variation) -> Self:
        constraints = self.constraints
        if (recalls := variation.min_recall) is not None:
            constraints = replace(
                constraints, min_recall=recalls, assurance=constraints.assurance if recalls else None
            )
        return replace(self, truth=self.truth.scaled(variation.factor), constraints=constraints)

    def after_always(self) -> Self:
        """The same cases at the prices that hold once they have had the tests that every case gets."""
        taken = self.constraints.always.tests
        return replace(self, prices=self.prices._after(taken)) if taken else self

    def policy(self, nodes: list[Node]) -> Policy:
        """A policy over these columns, prices and decisions."""
        errors = self.errors
        return Policy(
            tuple(nodes),
            self.columns,
            self.test_of,
            self.prices,
            errors.decisions,
            errors.classes,
            _training_schema=self.schema,
        )


def _ever_taken(
    test_of: dict[Hashable, Hashable], frame: Frame, required: Collection[Any]
) -> dict[Hashable, Hashable]:
    never = [column for column in test_of if blanks(frame[column]).all()]
    if needed := [column for column in never if test_of[column] in required]:
        raise InputError(f"No case has a result for {listing(needed)}, which another test requires.")
    if never:
        note(f"Left out, as no case has a result: {listing(never)}.")
    return {column: test for column, test in test_of.items() if column not in never}


def leaves_of(policy: Policy, frame: Frame) -> NDArray[np.int32]:
    """The leaf of each row. Routing copies the columns, so it takes a block of rows at a time."""
    if not policy.nodes[0].children:  # The frame may have no columns at all.
        return np.zeros(frame.n_rows, dtype=np.int32)
    return np.concatenate([policy.apply(frame.take(rows)) for rows in blocks(frame.n_rows)])
