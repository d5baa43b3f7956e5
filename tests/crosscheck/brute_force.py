"""The optimum by trying every tree, from the documented semantics alone. It shares no code with csl."""

from dataclasses import dataclass, field
from functools import cache
from itertools import permutations


@dataclass
class Spec:
    """A small problem in plain lists. Tests are numbered, and a blank is None."""

    X: list
    losses: list
    weights: list
    test_of: list
    prices: list
    discounted: list
    panels: list
    ordered: list
    max_depth: int | None = None
    split_penalty: float = 0
    min_support: float = 0
    requires: dict = field(default_factory=dict)
    max_spend: float | None = None

    def price(self, test, taken):
        if test in taken:
            return 0
        return self.discounted[test] if self.panel_is_open(test, taken) else self.prices[test]

    def needed(self, test):
        return {test}.union(*map(self.needed, self.requires.get(test, ())))

    def cheapest_purchase(self, test, taken):
        """The least that the test and all that it requires can cost, over every order that is allowed."""
        return min(
            sum(self.price(each, taken.union(order[:at])) for at, each in enumerate(order))
            for order in permutations(self.needed(test) - taken)
            if all(
                taken.union(order[:at]).issuperset(self.requires.get(each, ()))
                for at, each in enumerate(order)
            )
        )

    def is_within_cap(self, spend):
        return self.max_spend is None or spend <= self.max_spend + 1e-9

    def panel_is_open(self, test, taken):
        return self.panels[test] is not None and any(self.panels[test] == self.panels[t] for t in taken)

    def partitions(self, rows, column):
        values = {row: self.X[row][column] for row in rows}
        if column not in self.ordered:
            yield [tuple(row for row in rows if values[row] == value) for value in set(values.values())]
            return
        known = {value for value in values.values() if value is not None}
        # Below these values, a threshold can only be at one that another row has.
        everywhere = {row[column] for row, w in zip(self.X, self.weights, strict=True) if w} - {None}
        for k in known | {min(everywhere, default=0)}:
            for blanks_low in (False, True)[: 1 + (None in values.values())]:
                low, high = [], []
                for row, value in values.items():
                    (low if (blanks_low if value is None else value <= k) else high).append(row)
                yield [tuple(part) for part in (low, high) if part]


def optimal_totals(spec):
    """A function from rows, tests taken, depth left and spend to the least total cost."""
    penalty = spec.split_penalty * sum(spec.weights)
    purchase = cache(spec.cheapest_purchase)

    @cache
    def weight_of(rows):
        return sum(spec.weights[row] for row in rows)

    @cache
    def deciding(rows):
        decisions = range(len(spec.losses[0]))
        return min(sum(spec.weights[row] * spec.losses[row][d] for row in rows) for d in decisions)

    @cache
    def partitions(rows, column):
        return {tuple(parts) for parts in spec.partitions(rows, column)}

    @cache
    def best(rows, taken, depth, spend=0):
        options = [deciding(rows)]
        for column, test in enumerate(spec.test_of if depth != 0 else []):
            price, then_taken = purchase(test, taken), taken | spec.needed(test)
            then_spent = 0 if spec.max_spend is None else round(spend + price, 9)
            for parts in partitions(rows, column) if spec.is_within_cap(then_spent) else ():
                # A question with one outcome can only be of use for what it buys.
                if then_taken != taken if len(parts) == 1 else min(map(weight_of, parts)) >= spec.min_support:
                    below = sum(best(part, then_taken, depth and depth - 1, then_spent) for part in parts)
                    options.append(price * weight_of(rows) + penalty + below)
        return min(options)

    return best


def optimum(spec):
    """The least objective per case."""
    rows = tuple(row for row, weight in enumerate(spec.weights) if weight)
    return optimal_totals(spec)(rows, frozenset(), spec.max_depth) / sum(spec.weights)


def is_question(spec, policy, node):
    """Whether a node with children does more than buy a test that the next ones require."""
    below = node
    while len(below.children) == 1 and (below := policy.nodes[below.children[0]]).children:
        test = spec.test_of[below.column]
        if spec.test_of[node.column] in spec.needed(test) - {test}:
            return False
    return True


def follow(spec, policy):
    """The policy's mean cost, by walking each row through its nodes. Checks every rule on the way."""
    total, support = 0, {}
    for row, weight, losses in zip(spec.X, spec.weights, spec.losses, strict=True):
        index, taken, depth, spend = 0, set(), 0, 0
        while weight and (node := policy.nodes[index]).children:
            value, test = row[node.column], spec.test_of[node.column]
            assert taken.issuperset(spec.requires.get(test, ()))
            spend += spec.price(test, taken)
            taken, depth = taken | {test}, depth + is_question(spec, policy, node)
            if len(node.children) == 1:
                index = node.children[0]
            elif value is None:
                index = node.blank
            elif node.threshold is not None:
                index = node.children[value > node.threshold]
            else:
                (index,) = [c for c, group in zip(node.children, node.groups, strict=True) if value in group]
        if weight:
            assert spec.max_depth is None or depth <= spec.max_depth
            assert spec.is_within_cap(spend)
            total += weight * (spend + losses[policy.nodes[index].decision])
            support[index] = support.get(index, 0) + weight
    assert len(support) == 1 or min(support.values()) >= spec.min_support
    assert all(abs(policy.nodes[index].support - weight) < 1e-9 for index, weight in support.items())
    return total / sum(spec.weights)
