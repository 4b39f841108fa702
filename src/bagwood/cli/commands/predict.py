"""``bagwood predict``."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from .. import console
from ..arguments import JsonFlag, ModelArgument, Reading, TableArgument, check_files, option
from ..extras import Extras
from ..models import load_model


def predict(
    model_file: ModelArgument,
    source: TableArgument,
    *,
    output: Annotated[
        Path | None,
        option("Write to a .csv, .tsv, .json or .parquet file.", "--output", "-o", metavar="OUT"),
    ] = None,
    keep: Annotated[
        list[str] | None, option("Copy to the output. Can be repeated.", metavar="COLUMN")
    ] = None,
    extras: Extras,
    as_json: JsonFlag = False,
    reading: Reading,
) -> None:
    """Predict each row of a table, however long, and write CSV.

    Examples:
      bagwood predict fruit.bagwood new.csv --probabilities --keep id
      bagwood predict homes.bagwood new.xlsx --interval 0.9 -o prices.csv
      bagwood predict homes.bagwood new.xlsx --quantiles 0.05,0.5,0.95
      bagwood predict trial.bagwood patients.csv --at 365,730
      bagwood predict homes.bagwood new.xlsx --std
    """
    import pyarrow as pa
    from tqdm import tqdm

    from ...io.atomic import atomic_write
    from ...io.tables import WRITERS, distinct, open_table
    from ..reading import find_columns, model_inputs, table_options
    from ..unseen import count_unseen, telling_of_unseen_labels

    output = None if output == Path("-") else output
    named = output.suffix.lower() if output else ""
    suffix = ".json" if as_json else named or ".csv"
    if named in WRITERS and named != suffix:
        raise ValueError(f"--json would write JSON to a {named} file. Leave it out, or use .json.")
    if suffix not in WRITERS:
        raise ValueError(f"Predictions cannot be written as {suffix}. Use {', '.join(WRITERS)}.")
    check_files([output], [model_file, source])
    model = load_model(model_file)
    extras.check(model)

    with (
        telling_of_unseen_labels() as unseen,
        open_table(source, table_options(reading, model)) as reader,
        tqdm(unit=" rows", unit_scale=True, delay=2, leave=False, disable=None) as progress,
    ):
        inputs = model_inputs(model, reader.names)
        kept = list(dict.fromkeys(find_columns(reader, keep)))

        def predictions() -> Iterator[pa.Table]:
            for i, block in enumerate(reader.blocks(extras.most_rows(model))):
                X = reader.convert(block, inputs)
                unseen.update(count_unseen(X, inputs))
                if i == 0:
                    explained = extras.explained_class(model, X)
                made = extras.columns(model, X, explained)
                names = distinct([*made, *kept])[len(made) :]  # ours keep their names
                yield pa.table(dict(zip(names, block.table.select(kept), strict=True)) | made)
                progress.update(len(X))

        with atomic_write(output) if output else console.standard_output() as file:
            WRITERS[suffix](predictions(), console.safe_on_terminal(file))
        progress.close()
        console.note(*reader.notes())
    if output:
        console.say(f"Wrote the predictions to {output}.")
