"""``bagwood evaluate``."""

from typing import Annotated

import bagwood as bw

from . import console
from .arguments import JsonFlag, ModelArgument, Reading, TableArgument, option


def evaluate(
    model_file: ModelArgument,
    source: TableArgument,
    *,
    target: Annotated[
        str | None,
        option(
            None, "The true values, if not named as at fit.", "--target", "-t", metavar="COLUMN"
        ),
    ] = None,
    as_json: JsonFlag = False,
    reading: Reading,
) -> None:
    """Compare a model's predictions with the truth in a table.

    Example:
      bagwood evaluate fruit.bagwood test.csv
    """
    from ..estimators.fitted import fitted_state
    from .reading import read_test

    model = bw.load(model_file)
    target = target or fitted_state(model).training.target_name
    if target is None:
        raise ValueError("The model does not know the name of its target. Give --target COLUMN.")
    console.show_result(bw.summary(model, *read_test(source, reading, model, target)), as_json)
