"""``csl evaluate``"""

from typing import Any

import click

import csl
from csl._input.frames import Frame
from csl._input.messages import counted
from csl.cli import options
from csl.cli.campaign_summary import campaign_summary
from csl.cli.decisions import Decisions
from csl.cli.inputs import kind_of_records, read_by_row
from csl.cli.models import columns_for, expected_names, read_if_protocol, saved_budget
from csl.cli.summaries import (
    as_paragraphs,
    confusion_table,
    cost_table,
    most_spent,
    rate_table,
    subgroup_table,
)
from csl.cli.terminal import print_json, progress, tell_written
from csl.diagnosis.constraints.constraints import Constraints
from csl.diagnosis.evaluation import summarize
from csl.diagnosis.findings import main_class
from csl.diagnosis.ledger import Ledger
from csl.exceptions import InputError
from csl.files.cases import read_amounts, read_labels, without_unlabelled
from csl.files.columns.new_cases import locate, new_column
from csl.files.errors import read_errors_for
from csl.files.options import ReadOptions
from csl.files.read.table import Table, read_table
from csl.policy import Policy
from csl.policy.counting import recounted


@click.command(short_help="Price a saved model on new cases whose outcome is known.")
@click.argument("model")
@click.argument("cases")
@click.option("--target", required=True, metavar="COLUMN", help="The true class, or a campaign's amounts.")
@click.option("--errors", metavar="FILE", help="An error table to use in place of the model's own.")
@options.protocol_prices
@options.by
@options.records
@click.option(
    "-o", "--output", metavar="FILE", help="Save the chart with the figures of these cases, as JSON."
)
@options.skip_unlabelled
@options.worth
@options.as_json
@options.reading
def evaluate(
    model: str,
    cases: str,
    target: str,
    errors: str | None,
    prices: str | None,
    output: str | None,
    skip_unlabelled: bool,
    worth: float | None,
    as_json: bool,
    reading: ReadOptions,
    **records: Any,
) -> None:
    """Say what following MODEL would have cost on CASES, or for a campaign what it would have earned.

    \b
    Examples:
      csl evaluate model.json last_month.csv --target diagnosis
      csl evaluate today.csv cases.csv --target diagnosis --prices prices.csv --errors errors.csv
    """
    options.check_outputs([output], [model, cases, prices, errors])
    with progress("Reading the files"):
        habits = reading.for_other_files()
        decisions = read_errors_for([], errors, habits) if prices and errors else None
        loaded: Any = read_if_protocol(model, prices, reading, decisions) or csl.load(model)
        policy = loaded if isinstance(loaded, Policy) else getattr(loaded, "policy_", None)
        table = read_table(cases, reading, [target, *expected_names(policy or loaded)])
        target_at = table.require(target, "--target")
        if policy is None:
            given = {"errors": errors, "skip_unlabelled": skip_unlabelled, "output": output} | records
            if flags := [f"--{name.replace('_', '-')}" for name, value in given.items() if value]:
                raise InputError(
                    f"{model} holds a campaign, and these are for flow charts: {', '.join(flags)}."
                )
            saved_budget(loaded, model)
            figures, summary = _earnings(loaded, table, target_at, worth)
        else:
            if worth is not None:
                raise InputError(f"--worth is for campaigns, and {model} holds a flow chart.")
            if errors is None and (loaded is policy or loaded._needs_costs):
                raise InputError(f"{model} holds a flow chart without its error costs. Pass --errors.")
            known = [str(name) for name in dict.fromkeys((*policy.classes, *policy.decisions))]
            costs = read_errors_for(known, errors, habits) if errors else loaded.error_costs_
            table = without_unlabelled(table, target_at) if skip_unlabelled else table
            figures, summary = _costs(loaded, table, target_at, costs, errors or model, records, output)
    if as_json:
        print_json(figures)
    else:
        print(summary, flush=True)
    tell_written(output)


def _costs(
    loaded: Any,
    table: Table,
    target: int,
    error_costs: Any,
    source: str,
    records: dict[str, Any],
    output: str | None,
) -> tuple[dict[str, Any], str]:
    from csl.diagnosis.notes import on_sampling

    policy = loaded if isinstance(loaded, Policy) else loaded.policy_
    decisions = Decisions(policy, blank_is_not_taken=False)
    values = decisions.read(table, target)
    y = read_labels(table, target, dict.fromkeys(true for true, _ in error_costs), source)
    kind = {} if loaded is policy else loaded._kind_of_records(y)
    kind |= kind_of_records(records, dict.fromkeys(y))
    by_row = read_by_row(table, records["by"], records["weight"], records["group"])
    X: Any = Frame(values, len(table))
    if kind.get("blank") == "not-taken":  # Every priced column helps to fill the others.
        located = locate(table, policy.columns, target)
        X = Frame(
            {name: new_column(table, at) for name, at in located.items() if name in policy.test_of} | values,
            len(table),
        )
    else:
        decisions.follow(table, values)
        decisions.tell_caveats()
    ledger = Ledger.of_cases(policy, X, y, error_costs, **by_row, **kind)
    evaluation = summarize([ledger], "given")
    if output:
        csl.save(recounted(policy, ledger.route_of_row, ledger.truth), output)
    notes = list(on_sampling(ledger.truth, kind.get("weight_kind", "auto"), bool(records["weight"])))
    if len(ledger.route_of_row) > 1:
        notes.append("Blanks were taken for results that nobody saw, and filled in from like cases.")
    main = main_class(ledger.truth.errors.by_pair(), Constraints(), ledger.truth.class_weights())
    parts = [
        f"Cost per case ({counted(len(table), 'case')}):\n{cost_table({'This chart': evaluation})}\n"
        + most_spent(policy),
        f"Cases:\n{confusion_table(evaluation)}",
        rate_table(evaluation, main, "Rates"),
        subgroup_table(evaluation, main),
        as_paragraphs(notes),
    ]
    summary = "\n\n".join(filter(None, parts))
    return evaluation.to_dict(), summary


def _earnings(model: Any, table: Table, amount: int, worth: float | None) -> tuple[dict[str, Any], str]:
    X = columns_for(model, table, amount)
    evaluation = model.evaluate(X, read_amounts(table, amount, worth))
    return evaluation.summary(), campaign_summary("Profit", evaluation)
