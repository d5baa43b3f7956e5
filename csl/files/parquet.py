"""Read a Parquet file, when pyarrow is installed."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

from csl._messages import quoted
from csl.exceptions import InputError
from csl.files.limits import MAX_COLUMNS, refuse_if_larger
from csl.files.packages import require
from csl.files.rows import CELLS_PER_BLOCK, Grid, blocks_of_values


def read_parquet(file: IO[bytes], name: str, max_bytes: int | None) -> Grid:
    # The names count as row 0, so that the first case is row 1.
    return Grid(name, blocks_of_values(_values(file, name, max_bytes), 0), header_row=0)


def _values(file: IO[bytes], name: str, max_bytes: int | None) -> Iterator[Sequence[object]]:
    parquet = require("pyarrow.parquet", f"{name} is a Parquet file")
    try:
        table = parquet.ParquetFile(file)
        names = [column for column in table.schema_arrow.names if column != "__index_level_0__"]
        if len(names) > MAX_COLUMNS:
            raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns.")
        refuse_if_larger(name, table.metadata.num_rows * len(names), max_bytes)
        yield names
        for batch in table.iter_batches(CELLS_PER_BLOCK // (len(names) + 1), columns=names):
            yield from zip(*map(_column_values, batch.columns), strict=True)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # pyarrow raises OSError, ValueError and kinds of its own
        raise InputError(f"{name} is a damaged Parquet file ({quoted(str(error))}).") from None


def _column_values(column: Any) -> list[object]:
    if str(column.type) == "float":  # through text, so that a 32-bit 0.1 stays 0.1
        column = column.cast("string").cast("double")
    return list(column.to_pylist())
