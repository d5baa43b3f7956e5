"""``csl campaign``"""

import os
from typing import Any

import click

import csl
from csl._input.messages import counted
from csl.cli import options
from csl.cli.campaign_summary import campaign_summary
from csl.cli.contacts import Contacts
from csl.cli.inputs import columns_named
from csl.cli.terminal import print_json, progress, tell_written
from csl.exceptions import InputError
from csl.files.cases import named_columns, read_amounts, read_features
from csl.files.options import ReadOptions
from csl.files.read.table import read_table
from csl.files.write.tables import refuse_unwritten_format, write_extended
from csl.policy.views.wording import money
from csl.storage.atomic import write_text


@click.command(short_help="Learn whom to contact from a past campaign, and rank a new list.")
@click.argument("history")
@click.option(
    "--amount", required=True, metavar="COLUMN", help="What each person gave; 0 or blank if nothing."
)
@click.option(
    "--contact-cost", required=True, type=options.Amount(), metavar="MONEY", help="The cost of one contact."
)
@options.worth
@options.ignore
@options.text
@click.option("--save", metavar="FILE", help="Save the model, as JSON, for csl predict.")
@click.option("--prospects", metavar="FILE", help="A new list, with the same columns, to choose from.")
@click.option("-o", "--output", metavar="FILE", help="Write the prospects to contact, best first.")
@click.option("--all", "everyone", is_flag=True, help="Also write the prospects who are not to be contacted.")
@options.budget
@options.report
@options.folds
@options.jobs
@options.seed
@options.as_json
@options.reading
def campaign(
    history: str,
    amount: str,
    contact_cost: float,
    worth: float | None,
    ignore: tuple[str, ...],
    text: tuple[str, ...],
    save: str | None,
    prospects: str | None,
    output: str | None,
    everyone: bool,
    budget: float | None,
    report: str | None,
    folds: int,
    jobs: int | None,
    seed: int,
    as_json: bool,
    reading: ReadOptions,
) -> None:
    """Learn from HISTORY who is worth the cost of a contact, and compare that with contacting everyone.

    Leave out, with --ignore, every column that is known only after the contact. A budget applies to the
    prospects if there are any, and otherwise to the history.

    \b
    Example:
      csl campaign history.csv --amount gift --contact-cost 0.68 --ignore id \\
          --prospects list.csv -o mailing.csv --budget 5000 --report report.html
    """
    if (prospects is None) != (output is None):
        raise InputError("--prospects and -o go together. To keep the model, pass --save.")
    options.check_outputs([save, output, report], [history, prospects])
    refuse_unwritten_format(output or "")

    with progress("Reading the files") as status:
        table = read_table(history, reading, [amount, *ignore])
        amount_at = table.require(amount, "--amount")
        columns = named_columns(table, {amount_at, *columns_named(table, ignore, "--ignore")})
        if not columns:
            raise InputError(f"{table.name} has no column left to learn from.")
        y = read_amounts(table, amount_at, worth)
        X = read_features(table, columns, columns_named(table, text, "--text"))
        listed = read_table(prospects, reading.for_other_cases(), list(X.columns)) if prospects else None

        status("Learning")
        model = csl.CampaignModel(contact_cost, budget=budget, n_jobs=jobs, random_state=seed).fit(X, y)
        contacts = Contacts(model, budget)
        ranked = contacts.ranked(listed, everyone=everyone) if listed else []

        status("Pricing held-out rows")
        judged = csl.CampaignModel(**model.get_params() | {"budget": None if listed else budget})
        held_out = judged.out_of_fold(
            X, y, cv=folds, progress=lambda done, total: status("Pricing held-out rows", done / total)
        )

        status("Writing")
        if save:
            csl.save(model, save)
        if listed and output:
            write_extended(output, listed, contacts.names, ranked)
        if report:
            from csl.report import campaign_report

            write_text(report, campaign_report(held_out, title=os.path.basename(history)))

    if as_json:
        print_json({"held_out": held_out.summary(), "prospects": contacts.figures() if listed else None})
    else:
        print(campaign_summary("Out-of-fold profit on the history", held_out), flush=True)
        if listed:
            print(_prospects_summary(contacts.figures()), flush=True)
    tell_written(save, output, report)


def _prospects_summary(figures: dict[str, Any]) -> str:
    within = "" if figures["budget"] is None else f" of a budget of {money(figures['budget'])}"
    return (
        f"Contact {figures['contacted']:,} of {counted(figures['rows'], 'prospect')}, spending "
        f"{money(figures['spend'])}{within}, for an expected profit of {money(figures['expected_profit'])}."
    )
