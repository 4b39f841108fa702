"""``bagwood predict``."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import bagwood as bw

from . import console
from .arguments import JsonFlag, ModelArgument, Reading, TableArgument, check_outputs, option

_FIGURES_AT_ONCE = 500_000
_option = partial(option, None)


@dataclass(frozen=True)
class Extras:
    """What to write besides the prediction."""

    probabilities: Annotated[
        bool, _option("Add the probability of each class.", "--probabilities")
    ] = False
    interval: Annotated[
        float | None,
        _option("Add bounds that hold this share of true values, such as 0.9.", metavar="SHARE"),
    ] = None
    explain: Annotated[
        bool, _option("Add each input's contribution (SHAP value).", "--explain")
    ] = False

    def check(self, model: Any) -> None:
        """Refuse what this model cannot give."""
        is_classifier = hasattr(model, "classes_")
        if model.n_outputs_ > 1:
            raise ValueError("This model predicts several columns at once. Use it from Python.")
        if self.probabilities and not is_classifier:
            raise ValueError("--probabilities is for classes. For numbers, try --interval 0.9.")
        if self.interval is not None and is_classifier:
            raise ValueError("--interval is for numbers. For classes, try --probabilities.")
        if self.interval is not None and not hasattr(model, "predict_interval"):
            raise ValueError("--interval needs a forest, and this model is a single tree.")
        if self.interval is not None and not 0 < self.interval < 1:
            raise ValueError(f"--interval takes a share such as 0.9, not {self.interval:g}.")

    def most_rows(self, model: Any) -> int:
        """How many rows to predict at once, given the figures that each needs."""
        figures: int = len(getattr(model, "classes_", [0]))
        figures *= model.n_features_in_ if self.explain else 1
        return max(_FIGURES_AT_ONCE // figures, 100)

    def columns(self, model: Any, X: Any) -> dict[str, Any]:
        """The prediction and the extras for a block of rows, by column name."""
        import numpy as np

        columns = {}
        if self.probabilities or (self.explain and hasattr(model, "classes_")):
            shares = model.predict_proba(X)
            chosen = shares.argmax(axis=1)
            columns["prediction"] = model.classes_[chosen]
            if self.probabilities:
                names = (f"probability_{label}" for label in model.classes_)
                columns.update(zip(names, shares.T, strict=True))
        else:
            columns["prediction"] = model.predict(X)
        if self.interval is not None:
            columns["lower"], columns["upper"] = model.predict_interval(X, self.interval).T
        if self.explain:
            shap = bw.shap_values(model, X)
            values, base = shap.values, shap.base_values
            if values.ndim == 3:  # explain the probability of the predicted class
                rows = np.arange(len(X))
                values, base = values[rows, :, chosen], base[rows, chosen]
            columns["base_value"] = base
            names = (f"contribution_{name}" for name in X.column_names)
            columns.update(zip(names, values.T, strict=True))
        return columns


def predict(
    model_file: ModelArgument,
    source: TableArgument,
    *,
    output: Annotated[
        Path | None,
        _option("Write to a .csv, .tsv, .json or .parquet file.", "--output", "-o", metavar="OUT"),
    ] = None,
    keep: Annotated[
        list[str] | None, _option("Copy to the output. Can be repeated.", metavar="COLUMN")
    ] = None,
    extras: Extras,
    as_json: JsonFlag = False,
    reading: Reading,
) -> None:
    """Predict each row of a table, however long, and write CSV.

    Examples:
      bagwood predict fruit.bagwood new.csv --probabilities --keep id
      bagwood predict homes.bagwood new.xlsx --interval 0.9 -o prices.csv
    """
    import pyarrow as pa

    from ..io.atomic import atomic_write
    from ..io.tables import WRITERS, distinct, open_table
    from .reading import count_unseen, find_columns, model_inputs, note_unseen, table_options

    output = None if output == Path("-") else output
    suffix = ".json" if as_json else (output and output.suffix.lower()) or ".csv"
    if suffix not in WRITERS:
        raise ValueError(f"Predictions cannot be written as {suffix}. Use {', '.join(WRITERS)}.")
    check_outputs([output], [model_file, source])
    model = bw.load(model_file)
    extras.check(model)
    unseen: Counter[str] = Counter()

    with open_table(source, table_options(reading, model)) as reader:
        inputs = model_inputs(model, reader.names)
        kept = list(dict.fromkeys(find_columns(reader, keep)))

        def predictions() -> Iterator[pa.Table]:
            for block in reader.blocks(extras.most_rows(model)):
                X = reader.convert(block, inputs)
                unseen.update(count_unseen(X, inputs))
                made = extras.columns(model, X)
                names = distinct([*made, *kept])[len(made) :]  # ours keep their names
                yield pa.table(dict(zip(names, block.table.select(kept), strict=True)) | made)

        with atomic_write(output) if output else console.standard_output() as file:
            WRITERS[suffix](console.with_progress(predictions()), file)
        console.note(*reader.notes())
    note_unseen(unseen)
    if output:
        console.say(f"Wrote the predictions to {output}.")
