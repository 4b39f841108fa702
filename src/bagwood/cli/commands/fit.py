"""``bagwood fit``."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import bagwood as bw

from .. import console
from ..arguments import JsonFlag, Reading, SeedOption, TableArgument, check_outputs, option
from ..fit_options import Columns, ModelOptions, PositiveOption
from ..unseen import telling_of_unseen_labels

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".duckdb")
_option = partial(option, None)


def fit(
    source: TableArgument,
    *,
    columns: Columns,
    test: Annotated[str | None, _option("A table to test the model on.", metavar="TABLE")] = None,
    test_table: Annotated[
        str | None, _option("Table or sheet to test on, in --test or else TABLE.", metavar="NAME")
    ] = None,
    test_query: Annotated[str | None, _option("The same, as a SELECT.", metavar="SQL")] = None,
    output: Annotated[
        Path | None, _option("Save the model.", "--output", "-o", metavar="MODEL")
    ] = None,
    report: Annotated[Path | None, _option("Write a report.", metavar="PAGE.html")] = None,
    scheduler: Annotated[str | None, _option("Fit on a Dask cluster.", metavar="ADDRESS")] = None,
    positive: PositiveOption = None,
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
    settings: ModelOptions,
    reading: Reading,
) -> None:
    """Fit a model, and print how well it predicts.

    Examples:
      bagwood fit train.csv --target quality --test test.csv
      bagwood fit homes.xlsx -t price -o homes.bagwood --report homes.html
      bagwood fit lab.duckdb --table train --test-table test -t outcome
      bagwood fit 'parts/*.parquet' -t label --scheduler tcp://127.0.0.1:8786
    """
    from ...inspection.identifiers import find_repeated_identifier
    from ..judging import HeldOut, find_class, read_held_out
    from ..partitions import lazy_training
    from ..reading import for_test_table, remember
    from ..training import read_training

    check_outputs([output, report], [source, test])
    for path in filter(None, (output, report)):
        if path.suffix.lower() in _TABLE_SUFFIXES:
            raise ValueError(
                f"{path} is the name of a table, and fit writes none. Name the model like"
                " model.bagwood and the report like report.html; bagwood predict writes tables."
            )
    lazy = scheduler is not None and source.lower().endswith(".parquet")
    if lazy and report:
        raise ValueError("A report needs the table in memory. Leave out --report or --scheduler.")
    if lazy and columns.counts is not None:
        raise ValueError("Counts need the table in memory. Leave out --counts or --scheduler.")
    if settings.model == "tree" and columns.groups is not None:
        raise ValueError("--groups is for many trees, and --model tree fits one.")
    if test is None and (test_table or test_query):
        test = source

    with bw.distributed(scheduler) if scheduler else nullcontext():
        data = (lazy_training if lazy else read_training)(source, reading, columns)
        model = settings.estimator(data.task, seed, list(data.categories))
        label = None if positive is None else find_class(positive, _classes(data.y, data.task))
        model.fit(data.X, data.y, **data.extras)
    remember(model, reading, data.conventions)
    _remember_options(model, positive=label, weights=columns.weights, counts=columns.counts)

    if output:  # first, so that a fault in the test table does not cost the fit
        bw.save(model, output)
        holding = " It holds every training target, for quantiles." * settings.quantiles
        console.say(f"Saved the model to {output}.{holding}")
    with telling_of_unseen_labels() as unseen:
        held_out = HeldOut()
        if test is not None:
            test_reading = for_test_table(reading, test_table, test_query)
            held_out = read_held_out(test, test_reading, model, data.target, unseen)
        X_test, y_test, test_weights = held_out
        result = bw.summary(model, X_test, y_test, sample_weight=test_weights, positive=label)
        weights = data.extras.get("sample_weight")
        if not lazy and (
            found := find_repeated_identifier(model, data.with_identifiers, data.y, weights)
        ):
            result = replace(result, identifier=found, notes=[found.note, *result.notes])
        console.show_result(result, as_json)
        if report:
            tested = {"X_test": X_test, "y_test": y_test, "sample_weight_test": test_weights}
            bw.report(
                model,
                data.with_identifiers,
                data.y,
                report,
                positive=label,
                **tested,
                **data.extras,
            )
            console.say(f"Wrote the report to {report}.")


def _classes(y: Any, task: str) -> list[Any]:
    """The classes of a pandas or Dask column, so that a mistyped one does not cost the fit."""
    return sorted(y.drop_duplicates()) if task == "classification" else []


def _remember_options(model: Any, **options: Any) -> None:
    """Keep those that were given with the model, for ``evaluate`` and ``predict``."""
    if given := {name: value for name, value in options.items() if value is not None}:
        model.metadata_ = getattr(model, "metadata_", {}) | given
