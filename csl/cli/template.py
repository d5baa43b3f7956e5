"""``csl template``"""

import os

import click

from csl.cli import options
from csl.cli.inputs import columns_named
from csl.exceptions import InputError
from csl.files.options import ReadOptions
from csl.files.read.table import read_table
from csl.files.templates import blank_errors, blank_prices
from csl.files.write.tables import refuse_unwritten_format, write_rows
from csl.policy.views.wording import printable


@click.command(short_help="Write a price list and an error table to fill in.")
@click.argument("cases")
@options.target
@click.option(
    "--prices", default="prices.csv", show_default=True, metavar="FILE", help="The price list to write."
)
@click.option(
    "--errors", default="errors.csv", show_default=True, metavar="FILE", help="The error table to write."
)
@options.ignore
@click.option("--force", is_flag=True, help="Replace the two files if they exist.")
@options.reading
def template(
    cases: str,
    target: str,
    prices: str,
    errors: str,
    ignore: tuple[str, ...],
    force: bool,
    reading: ReadOptions,
) -> None:
    """Write a price list and an error table for CASES, with the costs left for you to fill in.

    \b
    Examples:
      csl template cases.csv --target diagnosis
      csl template cases.xlsx --target diagnosis --prices prices.xlsx --errors errors.xlsx
    """
    options.check_outputs([prices, errors], [cases])
    for path in (prices, errors):
        refuse_unwritten_format(path)
        if os.path.isfile(path) and not force:
            raise InputError(
                f"{path} exists. Pass --force to replace it, or other names to --prices and --errors."
            )
    table = read_table(cases, reading, [target, *ignore])
    target_at = table.require(target, "--target")
    price_rows = blank_prices(table, {target_at, *columns_named(table, ignore, "--ignore")})
    error_rows = blank_errors(table, target_at)
    write_rows(prices, price_rows)
    write_rows(errors, error_rows)
    print(f"Wrote {printable(prices)}. Enter the cost of each test, or delete its row to leave it out.")
    print(f"Wrote {printable(errors)}. Enter the cost of each wrong decision, in the same currency.")
    print("Then run csl fit.")
