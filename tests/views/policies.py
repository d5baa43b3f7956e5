"""Policies built by hand, in shapes that a search would take long to find."""

import numpy as np

from csl import Node, Policy, PriceList
from csl.policy.scores import Bands, Model, Points, ScoreColumn

AWKWARD = [
    "<script>alert(1)</script>",
    '"; DROP TABLE cases; --',
    "it's",
    "a|b",
    "$x$",
    "$$\\frac{1}$$",
    "=SUM(A1)",
    "back\\slash\\",
    "&amp;",
    "{name}",
    '"""',
    "two\nlines",
    "\x1b[31mred",
    "`*tick*`",
    "血圧",
]


def leaf(decision, support=1.0, probabilities=()):
    return Node(support, 0.0, decision=decision, probabilities=probabilities), []


def question(column, *subtrees, threshold=None, groups=(), blank=None, fallback=0):
    """``blank`` and ``fallback`` are positions among the subtrees."""
    support = sum(node.support for node, _ in subtrees)
    node = Node(support, 0.0, None, column, (), threshold, tuple(map(tuple, groups)), blank, fallback)
    return node, list(subtrees)


def policy_of(tree, prices=None, test_of=None, classes=()):
    """Number a nested tree in preorder. Each column is its own test, at a price of 1, unless told."""
    nodes, children = [], []
    pending = [(tree, [])]
    while pending:
        (node, subtrees), siblings = pending.pop()
        siblings.append(len(nodes))
        nodes.append(node)
        children.append([])
        pending += [(subtree, children[-1]) for subtree in reversed(subtrees)]
    for index, (node, own) in enumerate(zip(nodes, children, strict=True)):
        if own:
            blank = None if node.blank is None else own[node.blank]
            nodes[index] = node._replace(children=tuple(own), blank=blank, fallback=own[node.fallback])

    columns = tuple(dict.fromkeys(each for node in nodes if node.children for each in inputs_of(node.column)))
    decisions = tuple(dict.fromkeys([*classes, *(node.decision for node in nodes if not node.children)]))
    prices = prices or PriceList(dict.fromkeys(columns, 1.0))
    test_of = {column: column for column in columns} | (test_of or {})
    return Policy(tuple(nodes), columns, test_of, prices, decisions, classes)


def inputs_of(column):
    return [each.column for each in column.score.inputs] if isinstance(column, ScoreColumn) else [column]


def pathway(pain="pain", sharp="sharp"):
    """Up to 1 point is well, from 5 is ill, and the others get a scan. Without the glucose they all do."""
    items = [
        (Bands("age", cuts=(45.0, 65.0)), (0, 1, 2, 1)),
        (Bands(pain, groups=(("none", "mild"), (sharp,))), (0, 2, 0)),
        (Bands("glucose", cuts=(127.5,)), (0, 3, 1)),
    ]
    inputs, points = zip(*items, strict=True)
    score = ScoreColumn(Points(inputs, (0.0, 0.0, 1.0), points))
    scan = question("scan", leaf("well", 20, (0.1, 0.9)), leaf("ill", 10, (0.8, 0.2)), threshold=0.5)
    high = question(score, scan, leaf("ill", 20, (0.9, 0.1)), threshold=4.0)
    root = question(score, leaf("well", 50, (0.02, 0.98)), high, threshold=1.0, fallback=1)
    prices = PriceList({"age": 0, pain: 1, "glucose": 10, "scan": 100})
    return policy_of(root, prices, classes=("ill", "well"))


def modelled():
    """The log odds of well are 1, less 2 for an x above 0, less 1.5 if y is above 10 as well."""
    model = Model(
        inputs=(Bands("x", cuts=(0.0,)), Bands("y", cuts=(10.0,))),
        reliance=(1.0, 0.0),
        terms=((0, (0, 100, 0)), (1, (0, 1, 0))),
        intercept=np.array([1.0]),
        slopes=np.array([[-0.02], [0.0]]),
        splits=np.array([[0, 50], [-1, 0], [1, 0], [-1, 0], [-1, 0]], dtype=np.int32),
        leaves=np.array([[0.0], [0.0], [-1.5]]),
        errors=np.array([[0.0, 1.0], [1.0, 0.0]]),
    )
    sure, unsure = leaf("ill", 1, (0.9, 0.1)), leaf("well", 3, (0.4, 0.6))
    return policy_of(
        question(ScoreColumn(model, 1), sure, unsure, threshold=0.1, fallback=1), classes=("ill", "well")
    )


def clinic():
    """One hundred cases, a panel, a test asked about twice, a branch for blanks and a referral."""
    again = question(
        "glucose", leaf("refer", 5, (0.4, 0.6)), leaf("ill", 15, (0.9, 0.1)), threshold=160.0, fallback=1
    )
    insulin = question("insulin", leaf("well", 10, (0.2, 0.8)), again, threshold=-0.5, blank=1, fallback=1)
    glucose = question("glucose", leaf("well", 10, (0.1, 0.9)), insulin, threshold=127.5, blank=0, fallback=1)
    root = question("pain", leaf("well", 60, (0.05, 0.95)), glucose, groups=[["none", "mild"], ["sharp"]])
    prices = PriceList(
        {"pain": 1, "glucose": 17.61, "insulin": 22.78},
        panels={"glucose": "blood", "insulin": "blood"},
        discounted={"insulin": 20.68},
    )
    return policy_of(root, prices, classes=("ill", "well"))


def awkward():
    """Every awkward text as a column, an answer and a decision."""
    tree = leaf("end")
    for text in AWKWARD:
        tree = question(text, leaf(text), tree, groups=[[text], ["other"]], fallback=1)
    return policy_of(tree)


def deep(depth):
    """A chain that zigzags inwards, so that its long branch is by turns the first and the second."""
    tree = leaf(0)
    for level in range(1, depth + 1):
        if level % 2:
            tree = question("x", tree, leaf(level), threshold=float(level), fallback=0)
        else:
            tree = question("x", leaf(level), tree, threshold=float(-level), fallback=1)
    return policy_of(tree)


def wide(width):
    answers = [f"shop {number}" for number in range(width)]
    return policy_of(question("shop", *map(leaf, range(width)), groups=[[each] for each in answers]))


ANSWERS = {
    "age": [-1.5, 0.1, 1 / 3, 30.0, 54.5, 1e20],
    "systolic blood pressure at rest (mm Hg)": [90.0, 120.0, 140.0],
    "pain": ["none", "typical angina", "atypical angina", "non-anginal", ""],
    "vessels": [0, 1, 2, 3],
    "smoker": [False, True],
}


def random_policy(n_nodes, seed):
    """About ``n_nodes`` nodes over ``ANSWERS``, with every kind of question."""
    random = np.random.default_rng(seed)

    def grow(size):
        if size < 2:
            chance = random.random()
            decision = ["diseased", "healthy", "refer to a specialist"][random.integers(3)]
            return leaf(decision, float(random.integers(1, 50)), (chance, 1 - chance))
        column = list(ANSWERS)[random.integers(len(ANSWERS))]
        answers = [ANSWERS[column][place] for place in random.permutation(len(ANSWERS[column]))]
        if isinstance(answers[0], float):
            n_children, split = 2, {"threshold": answers[0]}
        else:
            n_children = min(random.choice([1, 2, 2, 2, 3]), len(answers))
            split = {"groups": [answers[start::n_children] for start in range(n_children)]}
        blank = [None, None, int(random.integers(n_children)), n_children][random.integers(4)]
        if blank == n_children:
            n_children += 1
            split.get("groups", []).append([])
        sizes = random.multinomial(max(size - 1 - n_children, 0), random.dirichlet([2] * n_children)) + 1
        return question(column, *map(grow, sizes), blank=blank, fallback=random.integers(n_children), **split)

    return policy_of(grow(n_nodes), classes=("diseased", "healthy"))
