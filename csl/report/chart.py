"""A policy as a page needs it: a picture, and the steps that let a reader click through a case."""

from typing import Any, NamedTuple

from markupsafe import Markup

from csl.policy import Node, Policy
from csl.policy.scores import Model, score_of
from csl.policy.views import svg
from csl.policy.views.boxes import describe
from csl.policy.views.scores import ScoreTable, score_names, score_tables
from csl.policy.views.text import without_scores
from csl.policy.views.wording import money, percent, printable

# The room for a chart on A4 or Letter paper, in pixels.
_PORTRAIT = (690, 840)
_LANDSCAPE = (940, 600)
# At these scales the small print on a card is six points, and three and a half.
_COMFORTABLE_SCALE = 0.7
_LEAST_SCALE = 0.4


class Chart(NamedTuple):
    policy: Policy
    picture: Markup
    width: int
    #: How the picture is printed: "portrait", "landscape", or "unprinted" if no sheet can hold it.
    paper: str
    #: Whether it must shrink so much that it is printed as text too.
    prints_text: bool

    @property
    def tests(self) -> list[Any]:
        """The tests that the policy can call for, from the top of the chart down."""
        depths = [box.depth for box in describe(self.policy)]
        by_node = sorted(zip(depths, self.policy._requests, strict=True), key=lambda pair: pair[0])
        return list(dict.fromkeys(self.policy.test_of[each.column] for _, own in by_node for each in own))

    @property
    def scores(self) -> list[ScoreTable]:
        return score_tables(self.policy)

    @property
    def has_models(self) -> bool:
        return any(isinstance(score, Model) for score in self.policy._scores)

    @property
    def text(self) -> str:
        return without_scores(self.policy)

    @property
    def n_questions(self) -> int:
        return sum(bool(node.children) for node in self.policy.nodes)


def chart_of(policy: Policy) -> Chart:
    markup, width, height = svg.draw(policy)
    portrait, landscape = (min(across / width, down / height) for across, down in (_PORTRAIT, _LANDSCAPE))
    scale = max(portrait, landscape)
    if scale < _LEAST_SCALE:
        paper = "unprinted"
    else:
        paper = "portrait" if portrait >= min(landscape, _COMFORTABLE_SCALE) else "landscape"
    return Chart(policy, Markup(markup), width, paper, prints_text=scale < _COMFORTABLE_SCALE)


def walk_steps(policy: Policy) -> list[dict[str, Any]]:
    """For each node, what ``walk.js`` says there, and the answers that it offers with where they lead."""
    boxes, names, steps = describe(policy), score_names(policy), []
    for index, (node, box) in enumerate(zip(policy.nodes, boxes, strict=True)):
        score = score_of(node.column)
        has_own_leaf = index in policy._fallback_chances and _is_last_branch_unnamed(node, policy)
        named = node.children[:-1] if has_own_leaf else node.children
        # Each is a label, a child, and whether the answer is one that training never saw.
        choices: list[tuple[str, int | None, bool]] = [
            (boxes[child].answers, child, False) for child in named
        ]
        if len(named) > 1 and any(node.groups):
            choices.append(("Another answer", node.fallback, index in policy._fallback_chances))
        if len(named) > 1 and node.blank is None and (not score or score.can_be_unknown):
            choices.append(("No result", node.fallback, index in policy._fallback_chances))

        spent = money(box.cost_so_far)
        detail = (
            f"{box.note[0].upper()}{box.note[1:]}. Spent so far: {spent}."
            if node.children
            else f"Spent on tests: {spent}."
        )
        steps.append(
            {
                "heading": box.heading,
                "subject": box.subject,
                "test": node.children and (names[score] if score else repr(policy.test_of[node.column])),
                "detail": detail,
                "chances": _in_words(node.probabilities, policy),
                "fallback_chances": [
                    _in_words(each, policy) for each in policy._fallback_chances.get(index, ())
                ],
                "choices": choices,
            }
        )
    return steps


def _is_last_branch_unnamed(node: Node, policy: Policy) -> bool:
    """Whether it is there only for the answers that training never saw."""
    if score_of(node.column):
        return not node.groups[-1] if node.groups else len(node.children) > 2
    return not policy.nodes[node.children[-1]].support


def _in_words(probabilities: tuple[float, ...], policy: Policy) -> str:
    chances = sorted(zip(probabilities, policy.classes, strict=False), key=lambda pair: -pair[0])
    likeliest = ", ".join(f"{printable(name)} {percent(chance)}" for chance, name in chances[:4])
    return f"Chances: {likeliest}. " if chances else ""
