"""Which inputs a split depends on."""

from typing import Any

import numpy as np

from ..._compiled.jit import inline, kernel
from ..forest import Forest
from ..layout import COMBINED, RECIPE_SIZE, Trees, source_of


@inline
def feature_of(trees: Trees, tree: int, at: int) -> Any:
    """The one feature that ``trees.nodes[at]`` reads; 0 in a leaf. Not for combinations."""
    source = max(source_of(trees.nodes[at]), 0)
    if source < trees.n_features:
        return source
    recipe = trees.pool_starts[tree] + RECIPE_SIZE * (source - trees.n_features)
    return np.int64(trees.pool[recipe + 1])


def combines_inputs(forest: Forest) -> bool:
    """Whether any split reads several features at once."""
    return bool(len(forest.pool)) and bool(_any_combined(forest.trees))


@kernel
def _any_combined(trees: Trees) -> bool:
    for tree in range(len(trees.node_starts) - 1):
        for at in range(trees.node_starts[tree], trees.node_starts[tree + 1]):
            recipe = source_of(trees.nodes[at]) - trees.n_features
            if (
                recipe >= 0
                and trees.pool[trees.pool_starts[tree] + RECIPE_SIZE * recipe] == COMBINED
            ):
                return True
    return False
