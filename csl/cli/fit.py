"""``csl fit``"""

import os
from typing import TYPE_CHECKING, Any

import click

import csl
from csl.cli import options
from csl.cli.inputs import PastCases, read_past_cases
from csl.cli.summaries import fit_figures, fit_summary
from csl.cli.terminal import Status, print_json, progress, tell, tell_written
from csl.exceptions import InputError, SearchInterrupted
from csl.policy.scores import QUESTIONS
from csl.policy.views.wording import money
from csl.storage.atomic import write_text

if TYPE_CHECKING:
    from csl.diagnosis import Progress


@click.command(short_help="Learn the flow chart of least cost from past cases.")
@options.past_cases
@click.option("-o", "--output", metavar="FILE", help="Save the model, as JSON.")
@options.report
@click.option(
    "--preset",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="With paper, one threshold per column and an exact AO* search.",
)
@click.option(
    "--questions",
    type=click.Choice(QUESTIONS),
    default="simple",
    help="Also ask about scores: points to add up on paper, or models for a computer.",
)
@click.option(
    "--effort", type=options.Amount(zero=False), default=1.0, help="Search this many times as long."
)
@options.max_depth
@click.option(
    "--time-limit", type=options.Amount(zero=False), metavar="SECONDS", help="A limit for each search."
)
@options.folds
@options.jobs
@options.seed
@options.as_json
@options.reading
def fit(
    output: str | None,
    report: str | None,
    preset: str,
    questions: str,
    effort: float,
    max_depth: int | None,
    time_limit: float | None,
    folds: int,
    jobs: int | None,
    seed: int,
    as_json: bool,
    **files: Any,
) -> None:
    """Learn from CASES which test to take next and when to decide, at the least cost of tests and mistakes.

    csl template writes the price list and the error table for you to fill in.

    \b
    Example:
      csl fit cases.csv --target diagnosis --prices prices.csv --errors errors.csv \\
          -o model.json --report report.html
    """
    if preset == "paper" and questions != "simple":
        raise InputError(f"--preset paper asks about one result at a time, and has no {questions}.")
    options.check_outputs([output, report], [files["cases"], files["prices"], files["errors"]])
    with progress("Reading the files") as status:
        past = read_past_cases(**files)
        if report and len(past.y) == 1:
            raise InputError(f"A report prices held-out cases, and {files['cases']} has only one case.")
        model = learn(
            past,
            status,
            folds=folds,
            preset=preset,
            questions=questions,
            effort=effort,
            max_depth=max_depth,
            time_limit=time_limit,
            n_jobs=jobs,
            random_state=seed,
        )
        if output:
            csl.save(model, output)
        if report:
            from csl.report import diagnosis_report

            status("Repricing the mistakes for the report")
            write_text(
                report, diagnosis_report(model, past.X, past.y, title=os.path.basename(files["cases"]))
            )

    if as_json:
        print_json(fit_figures(model))
    else:
        print(fit_summary(model), flush=True)
    tell_written(output, report)
    if not output:
        tell("The model is not saved. To keep it, pass -o model.json.")


def learn(past: PastCases, status: Status, *, folds: int, **settings: Any) -> Any:
    """A fitted ``DiagnosticClassifier``, with held-out figures unless there is only one case."""

    def show(event: "Progress") -> None:
        if event.stage == "folds":
            status(f"Pricing held-out cases, {event.done} of {event.total} folds done")
        elif event.lower is not None and event.upper is not None:
            status(f"Searching: the least cost is between {money(event.lower)} and {money(event.upper)}")
        else:
            status("Estimating probabilities")

    status("Preparing the questions")
    cv = min(folds, len(past.y)) if len(past.y) > 1 else None
    model = csl.DiagnosticClassifier(past.prices, past.errors, cv=cv, **settings)
    try:
        return model.fit(past.X, past.y, progress=show)
    except SearchInterrupted:
        tell("Nothing is saved. To stop early and keep the best chart so far, pass --time-limit to csl fit.")
        raise
