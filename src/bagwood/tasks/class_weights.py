"""`class_weight`, turned into weights of rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .task import Floats, Task


def weigh_classes(
    class_weight: Any, task: Task, target: NDArray[Any], weights: Floats | None
) -> Floats | None:
    """The rows' weights times their classes' weights."""
    if class_weight is None:
        return weights
    n_outputs = task.n_columns
    given = class_weight if isinstance(class_weight, list) else [class_weight]
    if isinstance(class_weight, str):
        given *= n_outputs
    if len(given) != n_outputs:
        raise ValueError(
            f"y has {n_outputs} output(s), but class_weight is for {len(given)}. "
            "Give one dict for each output."
        )
    product = np.ones(len(target)) if weights is None else weights
    for each, codes, classes in zip(given, target.T, task.classes, strict=True):
        factors = balance(codes, weights) if isinstance(each, str) else look_up(each, classes)
        product = product * factors[codes]
    if not product.any():
        raise ValueError("class_weight makes every row's weight zero. Raise some class's weight.")
    return product


def balance(codes: NDArray[Any], weights: Floats | None) -> Floats:
    """For each class, the factor that gives all classes present the same total weight."""
    totals = np.bincount(codes, weights)
    share = totals.sum() / np.count_nonzero(totals)
    return np.asarray(np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0))


def look_up(class_weight: dict[Any, float], classes: NDArray[Any]) -> Floats:
    """Each class's weight; 1 for one that is not named."""
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    # A fold may lack a class; a name that leaves a real class without a weight is a mistake.
    if unknown and not all(label in class_weight for label in labels):
        raise ValueError(
            f"class_weight names {unknown[0]!r}, which is not among the classes {labels[:20]}."
        )
    factors = np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight must hold finite weights from 0 up, not {class_weight}.")
    return factors
