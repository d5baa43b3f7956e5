"""A price list as the engines see it."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any

from csl._engine.task import NONE, Cap, Column, Test
from csl.costs import PriceList
from csl.problem.fixed_point import FixedPoint

_CAP_UNITS = 2**50
_CAP_TOLERANCE = 2**10  # In floats, 0.1 and 0.2 add up to more than 0.3.


def engine_tests(prices: PriceList, fixed: FixedPoint, columns: Sequence[Column]) -> list[Test]:
    """``fixed`` has the full prices, and then the discounted ones. A panel that saves nothing is no panel."""
    names = list(prices.costs)
    full = fixed.prices[: len(names)]
    savings = [price - discounted for price, discounted in zip(full, fixed.prices[len(names) :], strict=True)]
    if not fixed.exact:  # Rounded as they are, and not as differences, equal savings stay equal.
        savings = [round(Fraction(repr(prices._saving(name))) / fixed.cost_unit) for name in names]
    position = {name: number for number, name in enumerate(names)}
    requires = [tuple(position[other] for other in prices._buying_order(name)) for name in names]

    uses = Counter(other for others in requires for other in others * 2)
    for column in columns:
        uses[column.test] += 2 if column.ordered and column.n_answers > 2 else 1

    panels, opens = [NONE] * len(names), [False] * len(names)
    for panel, members in enumerate(_panels_that_save(prices, position)):
        # Rounding may hide a saving that still counts against a cap, so the prices as given have a say.
        given = {test: (prices.costs[names[test]], prices._saving(names[test])) for test in members}
        for amounts in (given, {test: (full[test], savings[test]) for test in members}):
            best = max(saving for _, saving in amounts.values())
            for test, (price, saving) in amounts.items():
                # Going first must forgo less than another would, and leave something for the price.
                panels[test] = panel
                opens[test] |= saving < best and (price < best or uses[test] > 1)

    uses.update(column.test for column in columns if column.ordered and _opens(column.test, requires, opens))
    return [
        Test(
            price,
            max(price - savings[test], 0),
            panels[test],
            uses[test] > 1,
            opens[test],
            requires[test],
        )
        for test, price in enumerate(full)
    ]


def engine_cap(prices: PriceList, max_spend: float) -> Cap | None:
    """The cap in units of its own, far finer than those that the losses leave. None if nothing reaches it."""
    if max_spend >= sum(prices.costs.values()):
        return None

    def in_units(price: float) -> int:
        return math.floor(Fraction(price) * _CAP_UNITS / Fraction(max_spend or math.ulp(0.0)))

    limit = _CAP_UNITS + _CAP_TOLERANCE + len(prices.costs) if max_spend else 0
    full = [in_units(price) for price in prices.costs.values()]
    discounted = [
        price - in_units(prices._saving(name)) if prices.discounted.get(name) != 0 else 0
        for name, price in zip(prices.costs, full, strict=True)
    ]
    return Cap(limit, *(tuple(min(max(each, 0), limit + 1) for each in side) for side in (full, discounted)))


def _opens(test: int, requires: Sequence[Sequence[int]], opens: Sequence[bool]) -> bool:
    return opens[test] or any(opens[other] for other in requires[test])


def _panels_that_save(prices: PriceList, position: dict[Any, int]) -> list[list[int]]:
    members: dict[Hashable, list[Hashable]] = {}
    for name, panel in prices.panels.items():
        members.setdefault(panel, []).append(name)
    return [
        [position[name] for name in names]
        for names in members.values()
        if len(names) > 1 and any(map(prices._saving, names))
    ]
