"""Undoing Dask's conversion of every column of objects to text.

``dd.from_pandas`` and ``dd.from_delayed`` make text of dates, decimals, and booleans with gaps.
The objects are still at the source of the query, so a model can read them there.
"""

from typing import Any

import dask.array as da
import pandas as pd

# Steps that hand on the cells of their `frame` unread. They are known by name, as Dask does not
# publish its classes; one that is renamed only leaves its columns as text.
_PASSING = frozenset(
    {
        *("Assign", "Drop", "DropnaFrame", "Filter", "Partitions", "Projection", "RenameFrame"),
        *("RenameSeries", "Repartition", "ResetIndex", "Sample", "Split", "SplitTake", "ToFrame"),
        *("ColumnsSetter", "ClearDivisions", "Loc", "LocSlice", "LocList", "LocUnknown"),
    }
)


def with_original_types(collection: Any) -> Any:
    """The same rows, with the columns that came straight from the source in their first types.

    Whatever the user computed, such as a filter or a new column, still sees Dask's text.
    """
    if isinstance(collection, da.Array):
        return collection
    restored = _restore(collection.expr)
    return collection if restored is collection.expr else type(collection)(restored)


def _restore(step: Any) -> Any:
    name = type(step).__name__
    if name == "ArrowStringConversion":
        return step.frame
    if name in ("FromPandas", "FromPandasDivisions"):
        source = pd.DataFrame(step.frame.iloc[:])
        changed = any(_loses_type(column) for _, column in source.items())
        # With another index, the rows would not line up with the user's filters.
        if step.pyarrow_strings_enabled and changed and not _loses_type(source.index):
            return step.substitute_parameters({"pyarrow_strings_enabled": False})
    elif name in _PASSING and (frame := _restore(step.frame)) is not step.frame:
        return step.substitute_parameters({"frame": frame})
    return step


def _loses_type(values: Any) -> bool:
    return bool(values.dtype == object) and pd.api.types.infer_dtype(values) != "string"
