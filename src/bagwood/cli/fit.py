"""``bagwood fit``."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

import bagwood as bw

from . import console
from .arguments import JsonFlag, Reading, SeedOption, TableArgument, check_outputs, option
from .recipe import Columns, Recipe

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
    seed: SeedOption = 0,
    as_json: JsonFlag = False,
    recipe: Recipe,
    reading: Reading,
) -> None:
    """Fit a model, and print how well it predicts.

    Examples:
      bagwood fit train.csv --target quality --test test.csv
      bagwood fit homes.xlsx -t price -o homes.bagwood --report homes.html
      bagwood fit lab.duckdb --table train --test-table test -t outcome
      bagwood fit 'parts/*.parquet' -t label --scheduler tcp://127.0.0.1:8786
    """
    from .partitions import lazy_training
    from .reading import for_test_table, read_test, remember
    from .training import read_training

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
    if test is None and (test_table or test_query):
        test = source

    with bw.distributed(scheduler) if scheduler else nullcontext():
        training = (lazy_training if lazy else read_training)(source, reading, columns)
        model = recipe.estimator(training.task, seed)
        if recipe.model == "tree" and "groups" in training.extras:
            raise ValueError("--groups is for many trees, and --model tree fits one.")
        model.fit(training.X, training.y, **training.extras)
    remember(model, reading, training.conventions)

    if output:  # first, so that a fault in the test table does not cost the fit
        bw.save(model, output)
        console.say(f"Saved the model to {output}.")
    X_test = y_test = None
    if test is not None:
        test_reading = for_test_table(reading, test_table, test_query)
        X_test, y_test = read_test(test, test_reading, model, training.target)
    console.show_result(bw.summary(model, X_test, y_test), as_json)
    if report:
        bw.report(model, training.X, training.y, report, X_test=X_test, y_test=y_test)
        console.say(f"Wrote the report to {report}.")
