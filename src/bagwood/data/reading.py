"""Reading one column of NumPy, pandas, Arrow or Polars as numbers or labels."""

from __future__ import annotations

from typing import Any

import narwhals.dependencies as libraries
import numpy as np

from .columns import (
    FEW_ROWS,
    Column,
    LabelColumn,
    NumberColumn,
    as_labels,
    from_numpy,
    from_objects,
    from_times,
    list_labels,
    object_labels,
    types_among,
)

_SECONDS_PER_DAY = 86_400
_SECONDS_PER_MONTH = 2_629_746  # On average, as NumPy has it.


def read_column(values: Any) -> Column:
    """Read a one-dimensional array or series, as numbers if its values have an order."""
    if isinstance(values, np.ndarray):
        return from_numpy(values)
    if type(values).__module__.startswith("pyarrow"):
        return _from_arrow(values)
    return _from_polars(values) if libraries.is_polars_series(values) else _from_pandas(values)


def read_labels(values: Any, as_text: bool) -> LabelColumn:
    """Read a category. If its levels are text, objects such as periods keep their spelling."""
    if as_text and type(values) is np.ndarray and values.dtype == object:
        return object_labels(values, types_among(values))
    return as_labels(read_column(values))


def is_polars_own(dtype: Any) -> bool:
    """Whether a Polars type reaches Arrow wrongly or not at all. 1.35 drops an Enum's order."""
    return type(dtype).__name__ in ("Enum", "Int128", "UInt128", "Object")


def _from_pandas(series: Any) -> Column:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype | pd.SparseDtype | pd.IntervalDtype):
        return from_numpy(np.asarray(series))
    if isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
        codes, values = series.array.factorize()
        order = dtype.categories.tolist() if getattr(dtype, "ordered", False) else None
        return LabelColumn(codes, values.tolist(), order=order)
    if isinstance(dtype, pd.PeriodDtype):
        return from_times(series.dt.start_time.to_numpy())
    import pyarrow as pa

    return _from_arrow(pa.array(series))


def _from_polars(series: Any) -> Column:
    if not is_polars_own(series.dtype):
        return _from_arrow(series.to_arrow())
    name = type(series.dtype).__name__
    if name == "Enum":
        return _arrow_labels(series.to_arrow())._replace(order=series.dtype.categories.to_list())
    if name != "Object":
        narrow = series.cast(libraries.get_polars().Int64, strict=False)
        if narrow.null_count() == series.null_count():
            return _from_arrow(narrow.to_arrow())
    return from_objects(np.fromiter(series.to_list(), object))


def _from_arrow(array: Any) -> Column:
    import pyarrow as pa

    types, dtype = pa.types, array.type
    if types.is_floating(dtype):
        return NumberColumn("number", array.to_numpy(zero_copy_only=False))
    if types.is_integer(dtype) or types.is_boolean(dtype):
        if not array.null_count:
            return from_numpy(array.to_numpy(zero_copy_only=False))
        filled = array.fill_null(pa.scalar(0).cast(dtype)).to_numpy(zero_copy_only=False)
        return from_numpy(filled, array.is_null().to_numpy(zero_copy_only=False))
    if types.is_temporal(dtype):
        return _arrow_times(array)
    if types.is_decimal(dtype) and dtype.precision <= 15:
        # Through text, because Arrow's direct cast does not round to the nearest float.
        return _from_arrow(array.cast(pa.string()).cast(pa.float64()))
    if types.is_decimal(dtype) or types.is_null(dtype):
        return from_objects(np.array(array.to_pylist(), object))
    if isinstance(dtype, pa.BaseExtensionType):
        return _from_arrow_extension(array)
    if types.is_run_end_encoded(dtype):
        import pyarrow.compute as pc

        return _from_arrow(pc.run_end_decode(array))
    if types.is_nested(dtype):
        raise TypeError(f"values of type {dtype} are not numbers, text or dates")
    return _arrow_labels(array)


def _from_arrow_extension(array: Any) -> Column:
    """Arrow computes on no such type, so each is read as what it stands for."""
    import pyarrow as pa

    name = array.type.extension_name
    if name.startswith("pandas."):  # Periods and intervals.
        return _from_pandas(pa.chunked_array(array).to_pandas())
    if name == "arrow.uuid":
        return list_labels(array.to_pylist())
    stored = array.cast(array.type.storage_type)
    return _from_arrow(stored.cast(pa.bool_()) if name == "arrow.bool8" else stored)


def _arrow_times(array: Any) -> NumberColumn:
    import pyarrow as pa

    if pa.types.is_interval(array.type):
        spans = [span or (np.nan,) * 3 for span in array.to_pylist()]
        months, days, nanoseconds = np.array(spans, np.float64).reshape(-1, 3).T
        seconds = months * _SECONDS_PER_MONTH + days * _SECONDS_PER_DAY + nanoseconds / 1e9
        return NumberColumn("duration", seconds)
    if pa.types.is_time(array.type):
        array = array.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    return from_times(array.to_numpy(zero_copy_only=False))  # In UTC, if it has a zone.


def _arrow_labels(array: Any) -> LabelColumn:
    import pyarrow as pa

    ordered = pa.types.is_dictionary(array.type) and array.type.ordered
    if len(array) <= FEW_ROWS and not ordered:
        return list_labels(array.to_pylist())
    encoded = array.dictionary_encode()
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    dictionary = encoded.dictionary
    if pa.types.is_string_view(dictionary.type):  # Arrow cannot pick from views.
        dictionary = dictionary.cast(pa.large_string())
    elif pa.types.is_binary_view(dictionary.type):
        dictionary = dictionary.cast(pa.large_binary())
    codes = encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy()
    # A dictionary may list values that no row holds, and may list a null.
    used = np.bincount(codes + 1, minlength=len(dictionary) + 1)[1:] > 0
    used &= dictionary.is_valid().to_numpy(zero_copy_only=False)
    renumbered = np.append(np.where(used, np.cumsum(used) - 1, -1), -1)
    values = dictionary.take(np.flatnonzero(used)).to_pylist()
    order = dictionary.drop_null().to_pylist() if ordered else None
    return LabelColumn(renumbered[codes], values, order=order)
