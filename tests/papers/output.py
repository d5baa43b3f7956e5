"""The tables and figures of a reproduction."""

import io
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[2] / "docs"
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "csl",
    "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "legend.frameon": False,
}


def print_table(title, rows):
    """Print mappings with the same keys as a Markdown table."""
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    print(title, "", *("| " + " | ".join(map(str, line)) + " |" for line in lines), "", sep="\n", flush=True)


@contextmanager
def figure(name, quick, size):
    """A figure that is saved among the docs. A quick run draws it too, and throws it away."""
    with matplotlib.style.context(["default", STYLE]):
        drawing = Figure(figsize=size, layout="constrained")
        yield drawing
        target = io.BytesIO() if quick else DOCS / "papers" / "figures" / f"{name}.svg"
        drawing.savefig(target, format="svg", metadata={"Date": None, "Creator": None})
