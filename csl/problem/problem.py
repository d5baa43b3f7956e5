"""A search problem: discrete answers, a price list, and what each decision would cost for each row."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from csl._engine.task import NONE, Column, Task, Test
from csl._input.arguments import finite_array, non_negative_number, whole_number
from csl._input.capacity import MAX_COLUMNS, MAX_DECISIONS, MAX_PATH, MAX_ROWS, refuse_above
from csl._input.columns import plain
from csl._input.frames import Columns
from csl._input.targets import Labels
from csl._input.weights import row_weights
from csl.costs import PriceList
from csl.costs.errors import ErrorCosts
from csl.costs.prices import price_columns
from csl.exceptions import InputError
from csl.problem.answers import encode_answers, ordered_columns
from csl.problem.fixed_point import quantise


class Problem:
    """Past cases, the prices of their tests, and a table of losses. :func:`csl.solve` searches it.

    Parameters
    ----------
    X : array or data frame of shape (rows, columns)
        Each column is one question with discrete answers. A blank (None or NaN) is an answer too.
        Columns are known by name in a data frame, and by position otherwise.
    losses : array or data frame of shape (rows, decisions)
        What each decision would cost for each row. A negative loss is a benefit.
    test_costs : number, sequence, mapping or PriceList
        The price of each test. A column with no price is left out, with a warning.
    test_of : sequence or mapping, optional
        The test that answers each column. By default each column is its own test.
    ordered : sequence, optional
        Columns that hold rank codes. Each offers the question ``<= k`` for every k, and blanks may go
        either way.
    sample_weight : array of shape (rows,), optional
        How many cases each row stands for.
    decisions : sequence, optional
        A name for each column of ``losses``. The default is a data frame's own names, or positions.

    Notes
    -----
    The search adds whole numbers. Decimal costs and weights are kept exactly where they fit in 60 bits.
    Others are rounded to ``resolution``, and a range so wide that a cost would vanish is refused.

    Examples
    --------
    >>> problem = Problem([[0], [0], [1]], losses=[[0, 9], [0, 9], [30, 0]], test_costs=2)
    >>> problem
    <Problem of 3 rows, 1 columns and 2 decisions>
    """

    #: Every column of ``X``, in order.
    columns: tuple[Hashable, ...]
    #: The test that answers each priced column.
    test_of: dict[Hashable, Hashable]
    #: The price of each test.
    prices: PriceList
    #: The possible decisions.
    decisions: tuple[Hashable, ...]
    #: The unit in which the search counts costs.
    resolution: float

    def __init__(
        self,
        X: Any,
        losses: Any,
        test_costs: Any,
        test_of: Any = None,
        ordered: Any = None,
        sample_weight: Any = None,
        *,
        decisions: Sequence[Hashable] | None = None,
    ) -> None:
        table = _table(X)
        loss_table = finite_array(losses, "losses")
        if loss_table.ndim != 2 or len(loss_table) != table.n_rows or not loss_table.size:
            raise InputError(
                f"losses has the shape {loss_table.shape}. It needs a row for each of the {table.n_rows} "
                "rows of X, and a column for each decision."
            )
        n_decisions = loss_table.shape[1]
        refuse_above(MAX_DECISIONS, n_decisions, "losses has {} decisions")
        names = getattr(losses, "columns", range(n_decisions)) if decisions is None else decisions
        self.decisions = tuple(map(plain, names))
        if not len(self.decisions) == len(set(self.decisions)) == n_decisions:
            raise InputError(f"decisions must be {n_decisions} distinct names, one per column of losses.")
        self._encode(table, loss_table, None, test_costs, test_of, ordered, sample_weight)

    @classmethod
    def from_labels(
        cls,
        X: Any,
        y: Any,
        test_costs: Any,
        error_costs: Any,
        test_of: Any = None,
        ordered: Any = None,
        sample_weight: Any = None,
        *,
        classes: Sequence[Hashable] | None = None,
    ) -> Self:
        """A problem whose losses come from each row's label and the cost of each mistake.

        Parameters
        ----------
        y : array of shape (rows,)
            The true class of each row.
        error_costs : mapping or matrix
            ``{(true, decision): cost}``, which may name decisions that are not classes, or a matrix
            ``[true, decision]`` in the order of the sorted labels.
        classes : sequence, optional
            The classes of a matrix, where ``y`` may lack some.

        Examples
        --------
        >>> errors = {("ill", "well"): 30, ("well", "ill"): 9}
        >>> Problem.from_labels([[0], [0], [1]], ["well", "well", "ill"], 2, errors).decisions
        ('ill', 'well')
        """
        table = _table(X)
        labels = Labels.read(y, table.n_rows)
        costs = ErrorCosts.read(error_costs, labels, classes)
        problem = cls._of_classes(
            table, costs.class_indices(labels), costs.matrix, test_costs, test_of, ordered, sample_weight
        )
        problem.decisions = costs.decisions
        return problem

    @classmethod
    def _of_classes(
        cls,
        table: Columns,
        classes: NDArray[np.intp],
        matrix: NDArray[np.float64],
        test_costs: Any,
        test_of: Any,
        ordered: Any,
        sample_weight: Any,
    ) -> Self:
        """The same, with classes and decisions known by their positions in the matrix."""
        problem = cls.__new__(cls)
        problem.decisions = tuple(range(matrix.shape[1]))
        problem._encode(table, matrix, classes, test_costs, test_of, ordered, sample_weight)
        return problem

    def __repr__(self) -> str:
        rows, columns = self._task.codes.shape
        return f"<Problem of {rows} rows, {columns} columns and {len(self.decisions)} decisions>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_least_mean_loss"}

    def _encode(
        self,
        table: Columns,
        losses: NDArray[np.float64],
        kinds: NDArray[np.intp] | None,
        test_costs: Any,
        test_of: Any,
        ordered: Any,
        sample_weight: Any,
    ) -> None:
        """``losses`` has a line per kind of row, or per row if there are no ``kinds``."""
        self.columns = table.names
        self.prices, self.test_of = price_columns(test_costs, table.names, test_of)
        ranked = ordered_columns(ordered, table.names)

        weights = None if sample_weight is None else row_weights(sample_weight, table.n_rows)
        rows = slice(None) if weights is None or weights.all() else weights > 0
        codes, self._answers = encode_answers(table, list(self.test_of), ranked, rows)
        self._weights = None if weights is None else weights[rows].copy()
        self._losses = losses[rows].copy() if kinds is None else losses.copy()

        names = list(self.prices.costs)
        discounted = [self.prices.discounted.get(name, self.prices.costs[name]) for name in names]
        prices = [*self.prices.costs.values(), *discounted]
        self._fixed = fixed = quantise(self._losses, prices, self._weights, len(codes), kinds is not None)
        self.resolution = float(fixed.cost_unit)

        number = {name: position for position, name in enumerate(names)}
        columns = [
            Column(number[test], len(answers), name in ranked, answers[-1] is None)
            for (name, test), answers in zip(self.test_of.items(), self._answers, strict=True)
        ]
        panels = [self.prices.panels.get(name) for name in names]
        tests = _tests(fixed.prices[: len(names)], fixed.prices[len(names) :], panels, columns)
        row_kinds = np.arange(len(codes), dtype=np.int32) if kinds is None else kinds[rows].astype(np.int32)
        regrets = np.ascontiguousarray(fixed.regrets)
        self._task = Task(codes, columns, tests, regrets, row_kinds, fixed.weights, float(fixed.weight_unit))

    @cached_property
    def _least_mean_loss(self) -> float:
        """What the search leaves out: the mean of each row's least loss."""
        least = self._losses.min(axis=1)
        if not least.any():
            return 0.0
        shares = None if self._weights is None else self._weights / self._weights.max()
        return float(np.average(least[self._task.kinds], weights=shares))

    def _per_case(self, total: int) -> float:
        """An engine's total as a mean cost in the user's units."""
        unit = self._fixed.cost_unit
        return self._least_mean_loss + total * unit.numerator / (unit.denominator * self._fixed.total_weight)

    def _regularised(self, max_depth: Any = None, split_penalty: Any = 0, min_support: Any = 0) -> Task:
        """The task under a depth limit and the two regularisers."""
        fixed = self._fixed
        if max_depth is not None:
            max_depth = whole_number(max_depth, "max_depth")
        penalty = support = 0
        if split_penalty := non_negative_number(split_penalty, "split_penalty"):
            total = Fraction(repr(split_penalty)) * fixed.total_weight / fixed.cost_unit
            # Past the cost of deciding at once, a higher penalty changes nothing and could overflow.
            penalty = min(max(round(total), 1), int(fixed.regrets.max()) * fixed.total_weight + 1)
        if min_support := non_negative_number(min_support, "min_support"):
            slack = Fraction(1, 10**12 if fixed.exact else 10**7)
            support = math.ceil(Fraction(min_support) / fixed.weight_unit * (1 - slack))
        return replace(
            self._task,
            max_depth=None if max_depth is None or max_depth > MAX_PATH else max_depth,
            penalty=penalty,
            min_support=min(max(support, 1), fixed.total_weight),
        )


def _table(X: Any) -> Columns:
    table = Columns(X)
    if table.n_rows == 0:
        raise InputError("X is empty: it has no rows.")
    refuse_above(MAX_ROWS, table.n_rows, "X has {} rows")
    refuse_above(MAX_COLUMNS, len(table.names), "X has {} columns")
    return table


def _tests(prices: list[int], discounted: list[int], panels: list[Any], columns: list[Column]) -> list[Test]:
    """The tests as the engines see them. A panel that saves nothing is no panel."""
    savings: dict[Hashable, list[int]] = {}
    for price, discount, panel in zip(prices, discounted, panels, strict=True):
        if panel is not None:
            savings.setdefault(panel, []).append(price - discount)
    best = {panel: max(saved) for panel, saved in savings.items() if len(saved) > 1 and any(saved)}
    number = {panel: position for position, panel in enumerate(best)}
    # A test's own saving is at most its price, so only another's can exceed that.
    opens = [price < best.get(panel, 0) for price, panel in zip(prices, panels, strict=True)]

    questions: Counter[int] = Counter()
    for column in columns:
        questions[column.test] += 2 if column.ordered and (column.n_answers > 2 or opens[column.test]) else 1
    return [
        Test(prices[test], discounted[test], number.get(panels[test], NONE), questions[test] > 1, opens[test])
        for test in range(len(prices))
    ]
