"""``bagwood evaluate``."""

from functools import partial
from typing import Annotated

import bagwood as bw

from .. import console
from ..arguments import JsonFlag, ModelArgument, Reading, TableArgument, option
from ..fit_options import PositiveOption
from ..models import load_model, positive_class

_column = partial(option, metavar="COLUMN", show_default="as at fit")


def evaluate(
    model_file: ModelArgument,
    source: TableArgument,
    *,
    target: Annotated[str | None, _column("The true values.", "--target", "-t")] = None,
    event: Annotated[str | None, _column("For survival: where the time ends in the event.")] = None,
    weights: Annotated[str | None, _column("How much each row matters.")] = None,
    counts: Annotated[str | None, _column("How many cases each row stands for.")] = None,
    positive: PositiveOption = None,
    as_json: JsonFlag = False,
    reading: Reading,
) -> None:
    """Compare a model's predictions with the truth in a table.

    Example:
      bagwood evaluate fruit.bagwood test.csv
    """
    from ...fitting import fitted_state
    from ..held_out import read_held_out
    from ..unseen import telling_of_unseen_labels

    model = load_model(model_file).estimator
    target = target or fitted_state(model).training.target_name
    if target is None:
        raise ValueError("The model does not know the name of its target. Give --target COLUMN.")
    label = positive_class(model, positive)
    with telling_of_unseen_labels() as unseen:
        X, y, row_weights = read_held_out(
            source, reading, model, target, unseen, weights, counts, event
        )
        result = bw.summary(model, X, y, sample_weight=row_weights, positive=label)
    console.show_result(result, as_json)
