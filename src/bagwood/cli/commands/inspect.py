"""``bagwood inspect``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..._results import Table
from .. import console
from ..arguments import JsonFlag, Reading


def inspect(
    source: Annotated[str, typer.Argument(metavar="TABLE|MODEL", help="The file to look at.")],
    *,
    as_json: JsonFlag = False,
    reading: Reading,
) -> None:
    """Show how a table is read, or what a model file holds.

    Examples:
      bagwood inspect fruit.csv
      bagwood inspect fruit.bagwood
    """
    from ...io import models

    if Path(source).is_file() and models.is_model_file(source):
        console.show_result(models.describe(source), as_json)
    else:
        _inspect_table(source, reading, as_json)


def _inspect_table(source: str, reading: Reading, as_json: bool) -> None:
    from ...io.tables import Wanted, open_table, without_blank_columns
    from ..reading import table_options

    with open_table(source, table_options(reading)) as reader:
        table = without_blank_columns(reader.read(map(Wanted, reader.names)))
        console.note(*reader.notes())
    columns = [_describe(name, table[name]) for name in table.column_names]
    if as_json:
        console.show_json({"rows": len(table), "columns": columns})
        return
    size = f"{console.counted(len(table), 'row')}, {console.counted(len(columns), 'column')}"
    keys = ["name", "type", "missing", "distinct"]
    figures = Table(["column", *keys[1:]], [[console.figure(c[k]) for k in keys] for c in columns])
    remarks = ["values", *map(_remark, columns)]
    lines = map("  ".join, zip(figures.to_text().split("\n"), remarks, strict=False))
    console.show("\n".join([size, "", *lines]))


def _describe(name: str, column: Any) -> dict[str, Any]:
    import pyarrow.compute as pc

    from ...io.tables import kind_of
    from ..roles import distinct_count, reason_to_leave_out

    kind, reason = kind_of(column.type), reason_to_leave_out(name, column)
    missing = pc.sum(pc.is_null(column, nan_is_null=True)).as_py()
    facts = {"name": name, "type": kind, "missing": missing, "left_out": reason}
    if reason in ("empty", "nested"):
        return facts | {"type": reason, "distinct": 0}
    facts["distinct"] = distinct_count(column)
    if kind in ("number", "date"):
        extremes: dict[str, Any] = pc.min_max(column).as_py()
        return facts | extremes
    counts = pc.value_counts(column.drop_null())
    commonest = counts.take(pc.array_sort_indices(counts.field("counts"), order="descending")[:3])
    return facts | {"commonest": commonest.field("values").to_pylist()}


def _remark(facts: dict[str, Any]) -> str:
    if "min" in facts:
        values = f"{console.figure(facts['min'])} to {console.figure(facts['max'])}"
    else:
        labels = [" ".join(str(label).split()) for label in facts.get("commonest", [])]
        values = ", ".join(labels + ["..."] * (facts["distinct"] > len(labels)))
    values = values if len(values) <= 40 else values[:37] + "..."
    return values + (f" (fit leaves it out: {facts['left_out']})" if facts["left_out"] else "")
