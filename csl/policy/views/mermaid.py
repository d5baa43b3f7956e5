"""The chart as a Mermaid flowchart."""

import re

from csl.policy.flow_chart import FlowChart
from csl.policy.views.boxes import describe, footnotes
from csl.policy.views.palette import INK, LINE, colours_of
from csl.policy.views.scores import score_tables

# Mermaid reads HTML, Markdown, formulas and icons in a label. These are the marks that could start any.
_MARKUP = re.compile(
    r"""["#$&*:;<=>@\[\\\]`{|}~]
    | (?<![^\W_])_ | _(?![^\W_])    # An underscore inside a word is safe.
    | ^[-+\ ] | (?<=\d)[.)](?=\ |$) # The start of a list.
    | d(?=irection\s)               # Any line that says "direction LR" is taken for that command.
    | %(?=%) | (?<=www)\.
    """,
    re.VERBOSE,
)


def render(policy: FlowChart) -> str:
    """A flowchart in which node ``i`` is named ``n<i>``."""
    boxes = describe(policy)
    lines = []
    for index, box in boxes.items():
        label = _label(*box.lines)
        lines.append(f"n{index}[{label}]" if box.children else f"n{index}({label})")
        if index:
            lines.append(f"n{box.parent} -->|{_label(box.branch)}| n{index}")
    for index in boxes:
        strong, pale = colours_of(policy.nodes[index], policy)
        lines.append(f"style n{index} fill:{pale},stroke:{strong},color:{INK}")
    for position, table in enumerate(score_tables(policy)):
        lines += [
            f"score{position}[{_label(*table.lines)}]",
            f"style score{position} fill:#fff,stroke:{LINE},color:{INK}",
        ]
    if notes := footnotes(policy, boxes.values()):
        lines += [f"note[{_label(*notes)}]", "style note fill:none,stroke:none"]
    return "flowchart TD\n" + "".join(f"    {line}\n" for line in lines)


def _label(*lines: str) -> str:
    return '"' + "<br>".join(map(_escape, lines)) + '"'


def _escape(text: str) -> str:
    # Mermaid finds "$$" even when it is escaped, so an invisible word joiner parts the two signs.
    text = re.sub(r"\$(?=\$)", "$\N{WORD JOINER}", text)
    return _MARKUP.sub(lambda mark: f"#{ord(mark[0])};", text)
