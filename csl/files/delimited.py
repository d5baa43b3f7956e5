"""Split text into rows and cells, at whichever separator the file uses.

The standard library's parser is used because it tells the line of each row and
how many cells it had, which messages need and a data frame's reader forgets.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice

from csl.exceptions import InputError
from csl.files.decoding import decode
from csl.files.layout import names_matched
from csl.files.limits import HEAD_ROWS, MAX_COLUMNS, MAX_LINE_CHARACTERS
from csl.files.options import ReadOptions
from csl.files.rows import Block, Grid

_SEPARATORS = "\t;,| "  # A tie goes to the first, which is less likely to stand inside a cell.
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?[;,\t]*\n', re.IGNORECASE)


def read_delimited(pieces: Iterator[bytes], name: str, options: ReadOptions, expected: Sequence[str]) -> Grid:
    texts = _whole_lines(decode(pieces, name, options.encoding), name)
    head = next(texts, "")
    if re.match(r'\s*(\{\s*"|\[\s*\{|<\?xml|<!doctype|<html)', head, re.IGNORECASE):
        raise InputError(f"{name} is JSON or a web page, not a table. Are the files in order?")
    separator = options.separator
    if declared := _EXCEL_SEPARATOR_LINE.match(head):
        separator, head = separator or declared[1], "\n" + head[declared.end() :]
    separator = separator or _likeliest_separator(head, expected)
    return Grid(name, _blocks(chain([head], texts), name, separator), separator)


def _whole_lines(texts: Iterator[str], name: str) -> Iterator[str]:
    """The same text, cut only at line ends."""
    rest = ""
    for text in texts:
        lines, line_end, rest = (rest + text).rpartition("\n")
        if len(rest) > MAX_LINE_CHARACTERS:
            raise InputError(f"{name} has a line of over {MAX_LINE_CHARACTERS:,} characters.")
        if line_end:
            yield lines + line_end
    if rest:
        yield rest + "\n"


def _likeliest_separator(head: str, expected: Sequence[str]) -> str:
    """The one that reveals the expected names, and then gives the most rows of one width."""
    lines = list(islice(io.StringIO(head[: MAX_LINE_CHARACTERS // 16]), HEAD_ROWS))

    def merit(separator: str) -> tuple[int, int]:
        try:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            return 0, 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        regular = 0 if separator == " " else max(widths.values(), default=0)  # Spaces split any sentence.
        return max(names_matched(rows, expected), default=0), regular

    return max(_SEPARATORS, key=merit)


def _blocks(texts: Iterable[str], name: str, separator: str) -> Iterator[Block]:
    """A block for each piece of text, so that its size is bounded however long or short the cells are."""
    mark = re.escape(separator)
    space_after_quote = re.compile(rf'(?<=[^"\n {mark}])" +(?=[{mark}\n])')
    texts_begun = 0

    def lines_of(text: str) -> Iterable[str]:
        nonlocal texts_begun
        texts_begun += 1
        return io.StringIO(space_after_quote.sub('"', text) if separator != " " and '" ' in text else text)

    lines = chain.from_iterable(map(lines_of, texts))
    # Strict, or a stray quote would silently swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        rows: list[list[str]] = []
        first, own_text = reader.line_num + 1, max(1, texts_begun)
        try:
            for row in reader:
                if len(row) > MAX_COLUMNS:
                    raise InputError(f"{name}, line {reader.line_num}: more than {MAX_COLUMNS:,} columns.")
                rows.append(row)
                if texts_begun > own_text and len(rows) >= HEAD_ROWS:
                    break
        except csv.Error as error:
            raise _explain(error, f"{name}, line {_first_lines(rows, first)[-1]}") from None
        if not rows:
            return
        one_line_each = reader.line_num + 1 - first == len(rows)
        starts = range(first, first + len(rows)) if one_line_each else _first_lines(rows, first)
        yield Block(rows, list(starts[: len(rows)]))


def _first_lines(rows: list[list[str]], first: int) -> list[int]:
    """The line at which each row starts, and the line after the last."""
    return list(accumulate((1 + "".join(row).count("\n") for row in rows), initial=first))


def _explain(error: csv.Error, place: str) -> InputError:
    if "field limit" in str(error):
        return InputError(
            f'{place}: a cell has over {csv.field_size_limit():,} characters, or a quote (") is never closed.'
        )
    return InputError(
        f'{place}: a quote (") opens a cell and does not close it. '
        "Remove it, or put the whole cell in quotes and double the quotes inside."
    )
