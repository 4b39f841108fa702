"""``bagwood fit``."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import bagwood as bw

from .. import console
from ..arguments import JsonFlag, Reading, SeedOption, TableArgument, check_files, option
from ..fit_options import Columns, ModelOptions, PositiveOption
from ..models import find_class, remember


def fit(
    source: TableArgument,
    *,
    columns: Columns,
    test: Annotated[str | None, option("A table to test the model on.", metavar="TABLE")] = None,
    test_table: Annotated[
        str | None, option("Table or sheet to test on, in --test or else TABLE.", metavar="NAME")
    ] = None,
    test_query: Annotated[str | None, option("The same, as a SELECT.", metavar="SQL")] = None,
    output: Annotated[
        Path | None, option("Save the model.", "--output", "-o", metavar="MODEL")
    ] = None,
    per_row: Annotated[
        bool, option("Also save each row's weight and class, for predict --std.", "--per-row")
    ] = False,
    report: Annotated[Path | None, option("Write a report.", metavar="PAGE.html")] = None,
    scheduler: Annotated[str | None, option("Fit on a Dask cluster.", metavar="ADDRESS")] = None,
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
      bagwood fit homes.xlsx -t price --model auto -o homes.bagwood
      bagwood fit trial.csv -t days --event died -o trial.bagwood
      bagwood fit lab.duckdb --table train --test-table test -t outcome
      bagwood fit 'parts/*.parquet' -t label --scheduler tcp://127.0.0.1:8786
    """
    from ...fitting import fitted_state
    from ...inspection.identifiers import find_repeated_identifier
    from ...io.tables import SUFFIXES
    from ..held_out import read_held_out
    from ..partitions import lazy_training
    from ..reading import reading_facts
    from ..training import read_fit_arguments
    from ..unseen import telling_of_unseen_labels

    check_files([output, report], [source, test])
    for path in filter(None, (output, report)):
        if path.suffix.lower() in SUFFIXES:
            raise ValueError(
                f"{path} is the name of a table, and fit writes none. Name the model like"
                " model.bagwood and the report like report.html; bagwood predict writes tables."
            )
    if per_row and not output:
        raise ValueError("--per-row says what to save. Add -o MODEL.")
    lazy = scheduler is not None and source.lower().endswith(".parquet")
    if lazy and report:
        raise ValueError("A report needs the table in memory. Leave out --report or --scheduler.")
    if lazy and columns.event is not None:
        raise ValueError("Survival needs the table in memory. Leave out --scheduler.")
    if lazy and settings.model == "auto":
        raise ValueError("--model auto needs the table in memory. Leave out that or --scheduler.")
    if lazy and columns.counts is not None:
        raise ValueError("Counts need the table in memory. Leave out --counts or --scheduler.")
    if settings.model == "tree" and columns.groups is not None and not settings.prune:
        raise ValueError("--groups is for many trees or for --prune, and --model tree fits one.")
    if test is None and (test_table or test_query):
        test = source
    test_reading = replace(reading, table=test_table, query=test_query, types=None)

    with bw.distributed(scheduler) if scheduler else nullcontext():
        data = (lazy_training if lazy else read_fit_arguments)(source, reading, columns)
        needs_classes = data.task == "classification" and (positive is not None or data.directions)
        classes = sorted(data.y.drop_duplicates()) if needs_classes else []
        # Found now, so that a mistyped class does not cost the fit.
        label = None if positive is None else find_class(positive, classes)
        directions = _directions_for(dict(data.directions), classes, label)
        model = settings.estimator(data.task, seed, list(data.categories), directions)
        model.fit(data.X, data.y, **data.extras)
    facts = reading_facts(reading, data.conventions)
    remember(
        model,
        reading=facts,
        positive=label,
        weights=columns.weights,
        counts=columns.counts,
        event=data.event,
    )

    if output:  # first, so that a fault in the test table does not cost the fit
        bw.save(model, output, per_row=per_row)
        holding = " It holds every training target, for quantiles." * settings.quantiles
        holding += " It holds every training time and event." * (data.event is not None)
        console.say(f"Saved the model to {output}.{holding}")
    with telling_of_unseen_labels() as unseen:
        X_test = y_test = w_test = None
        if test is not None:
            target = str(fitted_state(model).training.target_name)
            X_test, y_test, w_test = read_held_out(test, test_reading, model, target, unseen)
        result = bw.summary(model, X_test, y_test, sample_weight=w_test, positive=label)
        X, y, weights = data.with_identifiers, data.y, data.extras.get("sample_weight")
        if not lazy and (found := find_repeated_identifier(model, X, y, weights)):
            result = replace(result, identifier=found, notes=[found.note, *result.notes])
        console.show_result(result, as_json)
        if report:
            tested = {"X_test": X_test, "y_test": y_test, "sample_weight_test": w_test}
            bw.report(model, X, y, report, positive=label, **tested, **data.extras)
            console.say(f"Wrote the report to {report}.")


def _directions_for(directions: dict[str, int], classes: list[Any], label: Any) -> dict[str, int]:
    """Constraints on the probability of the class `label`, as constraints on the last class's."""
    if directions and len(classes) == 2 and label is None:
        console.note(f"The constraints are on the probability of {classes[1]!r}. See --positive.")
    sign = -1 if classes and label == classes[0] else 1
    return {name: sign * direction for name, direction in directions.items()}
