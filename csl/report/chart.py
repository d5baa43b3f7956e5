"""A policy as a page needs it: a picture, and the steps that let a reader click through a case."""

from typing import Any, NamedTuple

from markupsafe import Markup

from csl.policy import Policy
from csl.views import svg
from csl.views.boxes import describe
from csl.views.wording import money, percent, printable

# The room for a chart on A4 or Letter paper, in pixels.
_PORTRAIT = (690, 840)
_LANDSCAPE = (940, 600)
# Shrunk further than this, the small print on a card is under five points.
_LEAST_LEGIBLE_SCALE = 0.55


class Chart(NamedTuple):
    policy: Policy
    picture: Markup
    width: int
    #: How it is printed: "portrait", "landscape", or "outline" if it is too large for one sheet.
    paper: str

    @property
    def tests(self) -> list[Any]:
        """The tests that the policy can call for, from the top of the chart down."""
        depths = [box.depth for box in describe(self.policy)]
        nodes = sorted(zip(depths, self.policy.nodes, strict=True), key=lambda pair: pair[0])
        return list(dict.fromkeys(self.policy.test_of[node.column] for _, node in nodes if node.children))

    @property
    def n_questions(self) -> int:
        return sum(bool(node.children) for node in self.policy.nodes)


def chart_of(policy: Policy) -> Chart:
    markup, width, height = svg.draw(policy)
    portrait, landscape = (min(across / width, down / height) for across, down in (_PORTRAIT, _LANDSCAPE))
    if max(portrait, landscape) < _LEAST_LEGIBLE_SCALE:
        paper = "outline"
    else:
        paper = "portrait" if portrait >= min(landscape, 0.7) else "landscape"
    return Chart(policy, Markup(markup), width, paper)


def walk_steps(policy: Policy) -> list[dict[str, Any]]:
    """For each node, what ``walk.js`` says there, and the answers that it offers with where they lead."""
    boxes = describe(policy)
    steps = []
    for node, box in zip(policy.nodes, boxes, strict=True):
        choices: list[tuple[str, int | None]] = [(boxes[child].answers, child) for child in node.children]
        if len(choices) > 1 and any(node.groups):
            choices.append(("Another answer", node.fallback))
        if len(choices) > 1 and node.blank is None:
            choices.append(("No result", node.fallback))

        if node.children:
            detail = f"{box.note[0].upper()}{box.note[1:]}. Spent so far: {money(box.cost_so_far)}."
        else:
            chances = sorted(zip(node.probabilities, policy.classes, strict=False), key=lambda pair: -pair[0])
            likeliest = ", ".join(f"{printable(name)} {percent(chance)}" for chance, name in chances[:4])
            detail = f"Chances: {likeliest}. " * bool(chances) + f"Spent on tests: {money(box.cost_so_far)}."
        steps.append({"heading": box.heading, "subject": box.subject, "detail": detail, "choices": choices})
    return steps
