"""``csl show``"""

import sys
from importlib import import_module
from pathlib import Path

import click

from csl.cli import options
from csl.cli.models import load_chart
from csl.cli.terminal import chart
from csl.policy.views import FORMATS
from csl.storage.atomic import write_text

_FORMAT_OF_SUFFIX = {
    ".svg": "svg",
    ".dot": "dot",
    ".gv": "dot",
    ".mmd": "mermaid",
    ".py": "python",
    ".sql": "sql",
}


@click.command(short_help="Show a saved flow chart as text, a picture or code.")
@click.argument("model")
@click.option(
    "--format", "form", type=click.Choice(FORMATS), help="By default text, or what -o's suffix says."
)
@click.option("-o", "--output", metavar="FILE", help="Write to a file, not to standard output.")
def show(model: str, form: str | None, output: str | None) -> None:
    """Show the flow chart in MODEL. The Python and the SQL decide exactly as csl predict does.

    \b
    Examples:
      csl show model.json
      csl show model.json -o chart.svg
      csl show model.json --format sql
    """
    output = None if output == "-" else output
    options.check_outputs([output], [model])
    policy = load_chart(model)
    form = form or _FORMAT_OF_SUFFIX.get(Path(output or "").suffix.lower(), "text")
    if form == "text" and output is None:
        print(chart(policy))
        return
    view = import_module(f"csl.policy.views.{form}").render(policy).removesuffix("\n") + "\n"
    if output is None:
        sys.stdout.buffer.write(view.encode())  # UTF-8 whatever the locale, as these formats are.
    else:
        write_text(output, view)
