"""The optimum by trying every tree, from the documented semantics alone. It shares no code with csl."""

from dataclasses import dataclass
from functools import cache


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

    def price(self, test, taken):
        if test in taken:
            return 0
        return self.discounted[test] if self.panel_is_open(test, taken) else self.prices[test]

    def panel_is_open(self, test, taken):
        return self.panels[test] is not None and any(self.panels[test] == self.panels[t] for t in taken)

    def partitions(self, rows, column):
        values = {row: self.X[row][column] for row in rows}
        if column not in self.ordered:
            yield [tuple(row for row in rows if values[row] == value) for value in set(values.values())]
            return
        for k in {row[column] for row, w in zip(self.X, self.weights, strict=True) if w} - {None} or {0}:
            for blanks_low in (False, True):
                low = tuple(row for row in rows if (blanks_low if values[row] is None else values[row] <= k))
                yield [part for part in (low, tuple(row for row in rows if row not in low)) if part]


def optimal_totals(spec):
    """A function from rows, tests taken and depth left to the least total cost."""
    penalty = spec.split_penalty * sum(spec.weights)

    @cache
    def best(rows, taken, depth):
        weight = sum(spec.weights[row] for row in rows)
        decisions = range(len(spec.losses[0]))
        options = [sum(spec.weights[row] * spec.losses[row][d] for row in rows) for d in decisions]
        for column, test in enumerate(spec.test_of if depth != 0 else []):
            opens = spec.panels[test] is not None and not spec.panel_is_open(test, taken)
            for parts in spec.partitions(rows, column):
                supported = all(sum(spec.weights[row] for row in part) >= spec.min_support for part in parts)
                if opens if len(parts) == 1 else supported:
                    below = sum(best(part, taken | {test}, depth and depth - 1) for part in parts)
                    options.append(spec.price(test, taken) * weight + penalty + below)
        return min(options)

    return best


def optimum(spec):
    """The least objective per case."""
    rows = tuple(row for row, weight in enumerate(spec.weights) if weight)
    return optimal_totals(spec)(rows, frozenset(), spec.max_depth) / sum(spec.weights)


def follow(spec, policy):
    """The policy's mean cost, by walking each row through its nodes. Checks the depth and the support too."""
    total, support = 0, {}
    for row, weight, losses in zip(spec.X, spec.weights, spec.losses, strict=True):
        index, taken, depth = 0, set(), 0
        while weight and (node := policy.nodes[index]).children:
            value, test = row[node.column], spec.test_of[node.column]
            total += weight * spec.price(test, taken)
            taken, depth = taken | {test}, depth + 1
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
            total += weight * losses[policy.nodes[index].decision]
            support[index] = support.get(index, 0) + weight
    assert len(support) == 1 or min(support.values()) >= spec.min_support
    assert all(abs(policy.nodes[index].support - weight) < 1e-9 for index, weight in support.items())
    return total / sum(spec.weights)
