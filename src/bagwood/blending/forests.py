"""The bagged forests of a blend."""

from __future__ import annotations

import math
import zlib
from dataclasses import replace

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
    root, leaf = math.sqrt(n_features), math.ceil(data.n_rows / _MOST_LEAVES)
    plain = Growth(
        max_features=max(1, int(root if by_class else min(n_features / 3, 4 * root))),
        criterion="gini" if by_class else "squared_error",
        min_samples_leaf=leaf,
    )
    many = round(min(0.7 * n_features, 3 * root))
    growths = {PLAIN: plain, EXTRA: replace(plain, max_features=many, random_cuts=True)}
    if (n_numeric := sum(n <= 2 for n in data.schema.n_levels)) > 1 and not issparse(data.X):
        growths[OBLIQUE] = replace(plain, n_combined=min(n_numeric, 3), min_samples_leaf=2 * leaf)
    return {name: TreeRecipe(growth) for name, growth in growths.items()}


def forest_draws(name: str, of_model: Resampling) -> Resampling:
    """A forest's own bags, from the model's weights, groups and seed."""
    seed = of_model.seed + (zlib.crc32(name.encode()) << 53)
    # Random cuts vary enough to do with bags that vary less.
    return of_model.redrawn(1.5 if name == EXTRA else None, seed)
