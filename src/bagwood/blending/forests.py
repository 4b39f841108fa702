"""The bagged forests of a blend."""

from __future__ import annotations

import math
import zlib
from functools import partial

import numpy as np
from scipy.sparse import issparse

from ..bagging import Resampling
from ..members import TreeRecipe
from ..tasks import TrainingData
from ..trees import Growth

PLAIN, EXTRA, OBLIQUE = "random forest", "extra trees", "oblique forest"

_MOST_LEAVES = 200_000  # Beyond as many rows, leaves grow so that memory does not.


def forest_recipes(data: TrainingData) -> dict[str, TreeRecipe]:
    """The forests to try on this data, by name."""
    n_features, by_class = len(data.schema.kinds), data.truth.n_classes > 0
    few, many = math.isqrt(n_features), round(min(0.75 * n_features, 3 * math.sqrt(n_features)))
    leaf = math.ceil(data.n_rows / _MOST_LEAVES)
    grow = partial(Growth, criterion="gini" if by_class else "squared_error", min_samples_leaf=leaf)
    growths = {PLAIN: grow(few if by_class else many), EXTRA: grow(many, random_cuts=True)}
    n_numeric = int(np.less_equal(data.schema.n_levels, 2).sum())
    if n_numeric > 1 and not issparse(data.X):
        growths[OBLIQUE] = grow(few, n_combined=min(n_numeric, 3), min_samples_leaf=2 * leaf)
    return {name: TreeRecipe(growth) for name, growth in growths.items()}


def forest_draws(name: str, of_model: Resampling) -> Resampling:
    """A forest's own bags, from the model's weights, groups and seed.

    A stored blend's importances draw them again, so they must never change.
    """
    seed = of_model.seed + (zlib.crc32(name.encode()) << 53)
    return of_model.redrawn(seed)
