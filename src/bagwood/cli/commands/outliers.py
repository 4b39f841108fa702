"""``bagwood outliers``."""

from pathlib import Path
from typing import Annotated, Any

import bagwood as bw

from ..._wording import format_list
from .. import console
from ..arguments import JsonFlag, Reading, SeedOption, TableArgument, check_files, option


def _columns(text: str) -> Any:
    return option(f"{text} Can be repeated.", metavar="COLUMN")


def outliers(
    source: TableArgument,
    *,
    top: Annotated[int, option("How many rows to list.", min=1, metavar="N")] = 10,
    output: Annotated[
        Path | None,
        option(
            "Write every row's oddness: .csv, .json or .parquet.", "--output", "-o", metavar="OUT"
        ),
    ] = None,
    keep: Annotated[list[str] | None, _columns("Show beside each row, and copy to OUT.")] = None,
    ignore: Annotated[list[str] | None, _columns("Leave out of the search.")] = None,
    use: Annotated[list[str] | None, _columns("Search, though it looks like row numbers.")] = None,
    trees: Annotated[int, option("Number of trees.", min=1, metavar="N")] = 300,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
    reading: Reading,
) -> None:
    """List the oddest rows of a table, and the values that make each odd.

    Examples:
      bagwood outliers fruit.csv
      bagwood outliers orders.xlsx --top 25 --keep order_id -o oddness.csv
    """
    import pyarrow as pa

    from ...io.atomic import atomic_write
    from ...io.tables import WRITERS, Wanted, distinct, open_table, without_blank_columns
    from ..reading import find_columns, table_options
    from ..roles import choose_inputs

    suffix = (output and output.suffix.lower()) or ".csv"
    if suffix not in WRITERS:
        raise ValueError(f"The scores cannot be written as {suffix}. Use {', '.join(WRITERS)}.")
    check_files([output], [source])
    with open_table(source, table_options(reading)) as reader:
        kept, ignored, used = (find_columns(reader, names) for names in (keep, ignore, use))
        names = [name for name in reader.names if name not in ignored]
        table = reader.read(map(Wanted, dict.fromkeys([*names, *kept])))
        console.note(*reader.notes())
    inputs = choose_inputs(without_blank_columns(table.select(names)), used)
    found = bw.outliers(table.select(inputs), top, n_estimators=trees, random_state=seed)
    if found.unused:
        console.note(f"Left out as free text: {format_list([*map(repr, found.unused)])}.")

    kept = list(dict.fromkeys(kept))
    columns = [pa.array(reader.places), pa.array(found.oddness), *table.select(kept).columns]
    scores = pa.table(columns, distinct([reader.place_name, "oddness", *kept]))
    if output and output != Path("-"):
        with atomic_write(output) as file:
            WRITERS[suffix](iter([scores]), file)
        console.say(f"Wrote every row's oddness to {output}.")
    if output == Path("-"):
        with console.standard_output() as file:
            WRITERS[".json" if as_json else ".csv"](iter([scores]), console.safe_on_terminal(file))
    else:
        _show(found, scores.take(found.rows), as_json)


def _show(found: Any, listed: Any, as_json: bool) -> None:
    if as_json:
        pairs = zip(listed.to_pylist(), found.reasons, strict=True)
        console.show_json([row | {"reasons": [r._asdict() for r in why]} for row, why in pairs])
        return
    labels = {
        " ".join(name.split()): [_cell(value) for value in values]
        for name, values in listed.drop_columns("oddness").to_pydict().items()
    }
    console.show("\n\n".join(found.labelled(labels)))


def _cell(value: object) -> str:
    return "" if value is None else " ".join(console.label(value).split())
