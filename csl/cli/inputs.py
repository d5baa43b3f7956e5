"""What a model learns from, read from the files that the user names."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

from csl._input.cells.words import BLANKS, answer_key, commonest_spellings
from csl._input.messages import listing, note
from csl.costs import PriceList
from csl.files.cases import read_features, read_labels, without_unlabelled
from csl.files.errors import read_errors_for, typed_classes
from csl.files.options import ReadOptions
from csl.files.prices import read_prices_for
from csl.files.read.table import Table, read_table

if TYPE_CHECKING:
    import pandas


class PastCases(NamedTuple):
    """The arguments of a diagnostic fit."""

    X: "pandas.DataFrame"
    y: NDArray[Any]
    prices: PriceList
    errors: dict[tuple[Any, Any], float] | None
    #: The subgroup of each case.
    by: Any = None


def columns_named(table: Table, names: Iterable[str], option: str) -> set[int]:
    """The positions of the columns given to a repeatable option, each alone or in a list with commas."""
    lists = ([name] if table.find(name) is not None else name.split(",") for name in names)
    return {table.require(name, option) for names in lists for name in names}


def read_past_cases(
    cases: str,
    target: str,
    prices: str,
    errors: str | None,
    ignore: tuple[str, ...],
    text: tuple[str, ...],
    skip_unlabelled: bool,
    reading: ReadOptions,
    by: str | None = None,
) -> PastCases:
    """The priced columns of the cases, their labels, and the two tables of costs, all in one spelling."""
    table = read_table(cases, reading, [target, *ignore])
    target_at = table.require(target, "--target")
    ignored = columns_named(table, ignore, "--ignore")
    if skip_unlabelled:
        table = without_unlabelled(table, target_at)

    price_list, priced = read_prices_for(table, target_at, ignored, prices, reading.for_other_files())
    by_at = [table.require(by, "--by")] if by else []
    used = {target_at, *ignored, *priced, *by_at}
    if unpriced := [name for at, name in enumerate(table.names) if at not in used]:
        note(f"Left out for having no price in {prices}: {listing(unpriced, most=30)}.")

    labels = dict.fromkeys(filter(None, commonest_spellings(Counter(table.cells(target_at))).values()))
    error_costs = read_errors_for(labels, errors, reading.for_other_files()) if errors else None
    classes = (
        dict.fromkeys(true for true, _ in error_costs)
        if error_costs
        else typed_classes([each for each in labels if answer_key(each) not in BLANKS])
    )
    y = read_labels(table, target_at, classes, errors or cases)
    as_text = columns_named(table, text, "--text")
    return PastCases(
        read_features(table, priced, as_text), y, price_list, error_costs, subgroups_in(table, by, as_text)
    )


def subgroups_in(table: Table, by: str | None, as_text: Collection[int] = ()) -> Any:
    """The column that ``--by`` names, if it names one."""
    return read_features(table, [table.require(by, "--by")], as_text).iloc[:, 0] if by else None
