"""What comes with the table: targets, weights and groups."""

from __future__ import annotations

from typing import Any, NamedTuple

import narwhals.dependencies as libraries
import numpy as np
from numpy.typing import NDArray

from .._messages import PythonOnly, message
from .._wording import format_list
from .columns import LabelColumn, as_labels, as_numbers
from .reading import is_polars_own, read_column
from .sparse import is_sparse
from .tables import read_any

_SMALL_LABEL = 2**14


class Target(NamedTuple):
    """Encoded targets, with a column for each output.

    For classification `values` holds int32 positions in that output's sorted `classes`. For
    regression it holds float64, and `classes` is empty.
    """

    values: NDArray[Any]
    classes: tuple[NDArray[Any], ...] = ()


def read_classes(y: Any, n_rows: int | None = None) -> Target:
    """Encode class labels, which keep their type.

    Examples
    --------
    >>> target = read_classes([7, -4, 7])
    >>> target.classes[0].tolist(), target.values[:, 0].tolist()
    ([-4, 7], [1, 0, 1])
    """
    classes, codes = zip(*map(_encode_labels, _columns(y, "y", n_rows)), strict=True)
    return Target(np.stack(codes, axis=1, dtype=np.int32), classes)


def read_numbers(y: Any, n_rows: int | None = None) -> Target:
    """Read regression targets, which must be finite. One column of float64 is not copied."""
    remedy = " Use a classifier if y holds classes."
    first, *others = (read_finite(column, "y", remedy) for column in _columns(y, "y", n_rows))
    if others:
        return Target(np.column_stack([first, *others]))
    # Kernels would compile again for a read-only array.
    return Target(np.require(first, None, ["C", "W", "A"]).reshape(-1, 1))


def check_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    """Row weights as a new float64 array, or None if there are none."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = read_finite(one_column(sample_weight, "sample_weight", n_rows), "sample_weight")
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        template = "{sample_weight} is negative in row {} ({:g}). Use 0 to leave a row out."
        raise ValueError(message(template, row, weights[row]))
    if not weights.any():
        raise ValueError(
            message("Every {sample_weight} is zero. Give some rows a positive weight.")
        )
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            text = "{sample_weight} adds up to more than 1e308. Divide it by a large number."
            raise ValueError(message(text))
    return weights.copy()  # A model keeps them.


def encode_groups(groups: Any, n_rows: int) -> NDArray[np.intp] | None:
    """The groups of a fit, if there are any, as `number_labels` gives them."""
    if groups is None:
        return None
    if not (numbers := number_labels(groups, n_rows, "groups")).any():
        raise ValueError(
            message(
                "{groups} holds a single group, so no group could ever be held out. Pass at least "
                "two, or leave it out."
            )
        )
    return numbers


def number_labels(labels: Any, n_rows: int, name: str) -> NDArray[np.intp]:
    """Each row's label as a number from 0, in the order in which labels first appear."""
    codes = as_labels(read_column(one_column(labels, name, n_rows))).codes
    check_present(codes < 0, name)
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def is_survival(y: Any) -> bool:
    """Whether y is a structured array of a boolean and a number: an event and its time."""
    if not isinstance(y, np.ndarray) or len(y.dtype.names or ()) != 2:
        return False
    return sorted(y.dtype[k].kind == "b" for k in (0, 1)) == [False, True]


def _columns(values: Any, name: str, n_rows: int | None) -> list[Any]:
    """The columns of a vector or a table, each as `read_column` takes it."""
    if values is None:
        raise ValueError(f"Fitting requires {name} to be passed, but the target {name} is None.")
    if name == "y" and is_survival(values):
        raise ValueError(
            "y is a survival target, whose censored times are neither numbers to predict nor "
            "classes. Use bw.RandomSurvivalForest."
        )
    if is_sparse(values):
        raise ValueError(f"A sparse {name} is not supported. Pass {name}.toarray().")
    if (
        libraries.is_pandas_series(values)
        or libraries.is_polars_series(values)
        or libraries.is_pyarrow_chunked_array(values)
    ):
        columns = [values]
    else:
        if not libraries.is_into_dataframe(values):
            array = np.asanyarray(values)
            if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
                # NumPy would spell a NaN or a number among text as text.
                objects = np.array(values, object)
                array = array if set(map(type, objects.flat)) <= {str, np.str_} else objects
            if array.ndim not in (1, 2) or 0 in array.shape[1:]:
                raise ValueError(f"{name} must hold a value per row, but has shape {array.shape}.")
            columns = [array] if array.ndim == 1 else list(array.T)
        else:
            table = read_any(values)
            columns = [table.column(j) for j in range(table.shape[1])]
    if n_rows is not None and len(columns[0]) != n_rows:
        raise ValueError(
            f"The data and {name} have inconsistent numbers of samples: {n_rows:,} rows against "
            f"{len(columns[0]):,}. Pass one value for each row."
        )
    return columns


def one_column(values: Any, name: str, n_rows: int | None = None) -> Any:
    """A vector, or a table's only column, as `read_column` takes it."""
    column, *others = _columns(values, name, n_rows)
    if others:
        raise ValueError(f"{name} must be one column, but has {len(others) + 1}.")
    return column


def check_present(missing: NDArray[np.bool_], name: str, what: str = "missing (NaN)") -> None:
    """Refuse a column if any row is marked."""
    if missing.any():
        rows = format_list(np.flatnonzero(missing), 1)
        raise ValueError(
            f"{name} is {what} in row {rows} (counting from 0). Drop those rows or fill them in."
        )


def read_finite(values: Any, name: str, remedy: str = "") -> NDArray[np.float64]:
    """A column of finite numbers, as float64."""
    column = read_column(values)
    if isinstance(column, LabelColumn):
        labels = column
        try:
            column = as_numbers(labels, "number")
        except (ValueError, TypeError):
            position = next(i for i, value in enumerate(labels.values) if not _is_number(value))
            raise ValueError(
                f"{name} must hold numbers, but row {labels.first_row(position)} holds "
                f"{labels.values[position]!r}.{remedy}"
            ) from None
    if column.kind in ("datetime", "duration"):
        raise ValueError(f"{name} holds times. Convert them to numbers, such as days.")
    numbers = np.asarray(column.head, np.float64)
    if not np.isfinite(numbers).all():
        check_present(np.isnan(numbers), name)
        check_present(np.isinf(numbers), name, "infinite")
    return numbers


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (ValueError, TypeError):
        return False
    return True


def _as_array(values: Any) -> NDArray[Any]:
    """A column's values in their own type."""
    own_type = libraries.is_polars_series(values) and is_polars_own(values.dtype)
    return np.array(values.to_list()) if own_type else np.asarray(values)


def _encode_labels(values: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    column = read_column(values)
    if isinstance(column, LabelColumn):
        check_present(column.codes < 0, "y")
        distinct = np.fromiter(column.values, object)
        if column.untyped:
            distinct = distinct.astype(values.dtype)
        elif all(isinstance(value, int | float) for value in column.values):
            distinct = np.array(column.values)
        try:
            classes, rank = np.unique(distinct, return_inverse=True)
        except TypeError:
            types = " and ".join(sorted({type(value).__name__ for value in column.values}))
            raise ValueError(f"y mixes labels of types {types}. Convert them to one.") from None
        return classes, rank[column.codes]
    if column.head.dtype.kind == "f":
        check_present(np.isnan(column.head), "y")
        check_present(np.isinf(column.head), "y", "infinite")
        if column.kind == "number" and (fractional := np.trunc(column.head) != column.head).any():
            row = int(fractional.argmax())
            remedy = PythonOnly(" Use a regressor, or convert y to text if these are classes.")
            template = "Unknown label type: {y} is continuous (row {} holds {:g}).{}"
            raise ValueError(message(template, row, column.head[row], remedy))
    labels = _as_array(values)
    if labels.dtype == object and column.kind in ("number", "boolean"):
        labels = np.array(labels.tolist())
    if counted := _count_off(labels):
        return counted
    classes = np.unique(labels)
    return classes, np.searchsorted(classes, labels)


def _count_off(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """The classes and codes of small whole numbers, which need no search; None for others."""
    if labels.dtype.kind not in "biuf" or not labels.size:
        return None
    if not -_SMALL_LABEL <= (lowest := int(labels.min())) <= int(labels.max()) <= _SMALL_LABEL:
        return None
    steps = np.subtract(labels, lowest, dtype=np.intp, casting="unsafe")
    present = np.zeros(steps.max() + 1, np.bool_)
    present[steps] = True
    classes = (np.flatnonzero(present) + lowest).astype(labels.dtype)
    return classes, (present.cumsum(dtype=np.int32) - 1).take(steps)
