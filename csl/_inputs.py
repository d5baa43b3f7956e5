"""X and y as the estimators of probabilities, decisions and amounts receive them."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_is_fitted, column_or_1d

from csl._columns import Columns, as_column, two_dimensional
from csl._encoding import Encoding, Values, read_numbers
from csl._messages import did_you_mean, quoted
from csl.costs import factorize_labels
from csl.exceptions import CslWarning, InputError


class RawTableMixin:
    """Marks an estimator that takes text and blanks as they are."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = True
        return tags


def as_table(X: Any) -> Any:
    """A frame, a sparse matrix or an array, with at least one row and one column; or a list of documents."""
    if _is_documents(X):
        return np.asarray(X, dtype=object)
    if sparse.issparse(X):
        X = X.tocsr()
    elif not hasattr(X, "columns"):
        X = two_dimensional(X)
    for size, unit in zip(X.shape, ("sample", "feature"), strict=True):
        if not size:
            raise InputError(f"X has 0 {unit}(s) (shape={X.shape}) while a minimum of 1 is required.")
    return X


def _is_documents(X: Any) -> bool:
    """Whether X is one text per row, as a pipeline that starts with a vectoriser takes it."""
    flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return flat and isinstance(next(iter(X), None), str)


def _width(table: Any) -> int:
    return table.shape[1] if len(table.shape) == 2 else 1


def training_table(estimator: Any, X: Any) -> Any:
    """X as a table, whose columns the estimator remembers."""
    X = as_table(X)
    remember_columns(estimator, Columns(X).names if hasattr(X, "columns") else None, _width(X))
    return X


def remember_columns(estimator: Any, names: Sequence[Hashable] | None, count: int) -> None:
    """Set the attributes by which scikit-learn knows an estimator's columns."""
    estimator._column_names = names
    estimator.n_features_in_ = count
    vars(estimator).pop("feature_names_in_", None)
    if names is not None and all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, dtype=object)


def prediction_table(estimator: Any, X: Any) -> Any:
    """The training columns of X, in their order: by name from one frame to another, else by position."""
    check_is_fitted(estimator)
    X, names = as_table(X), estimator._column_names
    if names is not None and hasattr(X, "columns"):
        table = Columns(X)
        for name in names:
            if name not in table:
                raise InputError(
                    f"X has no column {quoted(name)}.{did_you_mean(name, set(table.names) - set(names))}"
                )
        return X if table.names == tuple(names) else X[list(names)]
    if _width(X) != estimator.n_features_in_:
        raise InputError(
            f"X has {_width(X)} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    return X


def take_rows(X: Any, rows: NDArray[Any]) -> Any:
    """Some rows of a table, by index or by mask."""
    if rows.dtype == bool:
        return X if rows.all() else _safe_indexing(X, np.flatnonzero(rows))
    return _safe_indexing(X, rows)


def column_positions(X: Any, wanted: Any, what: str) -> list[int]:
    """Where the wanted columns are. They are given by name or by position, and None means all."""
    names = Columns(X).names
    if wanted is None:
        return list(range(len(names)))
    positions = {position: position for position in range(len(names))} | {
        name: at for at, name in enumerate(names)
    }
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    for name in wanted:
        if name not in positions:
            raise InputError(f"{what} names {quoted(name)}, not a column of X.{did_you_mean(name, names)}")
    return [positions[name] for name in wanted]


def learn_encoding(
    X: Any, positions: Sequence[int] | None = None, categorical: Sequence[int] = ()
) -> tuple[Encoding, Values]:
    """How to read the columns at these positions, and their values."""
    table = Columns(X)
    positions = range(len(table.names)) if positions is None else positions
    declared = [str(dtype).lower().startswith(("categor", "enum")) for dtype in getattr(X, "dtypes", ())]
    as_categories = {*categorical, *np.flatnonzero(declared).tolist()}
    return Encoding.learn((table.names[at], table[table.names[at]], at in as_categories) for at in positions)


def read_values(encoding: Encoding, X: Any, positions: Sequence[int] | None = None) -> Values:
    """The values of a table from ``prediction_table``."""
    table = Columns(X)
    names = table.names if positions is None else [table.names[at] for at in positions]
    return [column.read(table[name]) for column, name in zip(encoding.columns, names, strict=True)]


def one_per_row(y: Any, n_rows: int | None, what: str = "y") -> NDArray[Any]:
    """A column of the given length."""
    if y is None:
        raise InputError(f"This requires {what} to be passed, but the target {what} is None.")
    column = as_column(y)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column_or_1d(column, warn=True)
    if column.ndim != 1:
        raise InputError(f"{what} must be one value per row, and has the shape {column.shape}.")
    if n_rows is not None and len(column) != n_rows:
        raise InputError(f"{what} has {len(column)} values, and there are {n_rows} rows.")
    return column


def read_labels(y: Any, weights: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's index among them."""
    y = one_per_row(y, len(weights))
    codes, classes = factorize_labels(y)
    if y.dtype.kind == "f" and (odd := np.isinf(y) | (y != y.round())).any():
        raise InputError(
            f"Unknown label type: continuous. y is {y[odd][0]:g} in row {np.argmax(odd)}, and a label must "
            "be text or a whole number."
        )
    if len(present := np.unique(codes[weights > 0])) == 1:
        only = quoted(classes[present[0]])
        warnings.warn(
            f"y has only one class, {only}, so there is nothing to learn.", CslWarning, stacklevel=3
        )
    return label_array(classes), codes


def label_array(labels: Sequence[Hashable]) -> NDArray[Any]:
    """Labels as an array in which numbers stay numbers and text stays text."""
    kinds = {type(label) for label in labels}
    if kinds <= {int, float} or kinds == {bool} or kinds == {str}:
        return np.array(labels)
    return np.fromiter(labels, dtype=object, count=len(labels))


def read_outcomes(y: Any, n_rows: int | None, what: str = "y") -> NDArray[np.float64]:
    """Numbers, with NaN for a blank."""
    return read_numbers(one_per_row(y, n_rows, what), what)


def read_amounts(y: Any, n_rows: int | None = None, what: str = "y") -> NDArray[np.float64]:
    """What each row gave, with 0 for a blank."""
    amounts = np.nan_to_num(read_outcomes(y, n_rows, what))
    if (amounts < 0).any():
        row = np.argmax(amounts < 0)
        raise InputError(
            f"The amount in row {row} is {amounts[row]:g}. It cannot be negative: use 0 or a blank for no "
            "response."
        )
    return amounts


def read_flags(flags: Any, n_rows: int | None, what: str) -> NDArray[np.bool_]:
    """Booleans, which may be written as 0 and 1."""
    column = one_per_row(flags, n_rows, what)
    wrong = (column != 0) & (column != 1)
    if wrong.any():
        raise InputError(
            f"{what}[{np.argmax(wrong)}] is {quoted(column[np.argmax(wrong)])}. It must be True or False."
        )
    return column.astype(bool)
