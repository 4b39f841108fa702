"""How trees are to be grown, and what follows from that for a training set."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .criteria import ABSOLUTE, CRITERIA, ENTROPY, POISSON
from .growing.bundles.room import fits_bundles
from .growing.workspace import Params
from .preparing.training_set import TrainingSet
from .transforms import TERM_SIZE, TRANSFORM_SIZE


@dataclass(frozen=True)
class Growth:
    """How trees are grown. The caller has checked the values, and turned shares into counts.

    Names that scikit-learn's trees have mean the same here. Row counts are of distinct rows.

    Attributes
    ----------
    exact : bool
        Try every cut in float64, and order a category's levels in each node: a single tree.
    random_cuts : bool
        Try one random threshold for each feature: extremely randomised trees.
    n_combined : int
        Above 1, numeric splits read a random combination of so many standardised features.
    output_noise : float
        For each tree, add normal noise of so many standard deviations to a regression target,
        or redraw this share of the class labels from the classes' frequencies.
    median_leaves : bool
        Leaves predict the weighted median of their rows.
    monotonic_cst : tuple of int, optional
        For each feature 1, -1 or 0, as one target or the second of two classes must rise with it,
        must fall, or is free. Constrained features must be numeric, and not be combined.
    """

    max_features: int
    criterion: str = "squared_error"
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None
    ccp_alpha: float = 0.0
    exact: bool = False
    random_cuts: bool = False
    n_combined: int = 1
    output_noise: float = 0.0
    median_leaves: bool = False
    monotonic_cst: Any = None


def count_orders(growth: Growth, training: TrainingSet) -> int:
    """What ``layout`` calls ``n_orders``."""
    n_categories = int(np.count_nonzero(training.n_levels > 2))
    own_transforms = growth.n_combined > 1 or (growth.exact and n_categories)
    return -1 if own_transforms else n_categories


def suits_bundles(growth: Growth, training: TrainingSet) -> bool:
    """Whether bundles can grow these trees' small nodes, and would be faster."""
    one_sum = CRITERIA[growth.criterion].formula != ABSOLUTE and training.n_targets <= 1
    by_gain = growth.max_leaf_nodes or growth.min_impurity_decrease
    unusual = by_gain or growth.min_weight_fraction_leaf or count_orders(growth, training) < 0
    if training.is_sparse or unusual or not one_sum:
        return False
    return fits_bundles(training.ranks(stretched=growth.random_cuts), growth.max_features)


def may_merge(growth: Growth, training: TrainingSet) -> bool:
    """Whether the trees would be the same with each set of duplicates as one row."""
    counts_rows = growth.min_samples_leaf > 1 or growth.min_samples_split > 2
    counts_rows |= any(growth.monotonic_cst or ())  # Large nodes try more features.
    # Sets with equal means are not told apart, though their medians may differ.
    unusual = growth.exact or growth.output_noise or growth.median_leaves
    by_sums = CRITERIA[growth.criterion].formula <= ENTROPY and training.n_targets <= 1
    return by_sums and not (counts_rows or unusual or training.is_sparse)


def kernel_params(growth: Growth, training: TrainingSet) -> Params:
    """The growth as kernels take it. Numba compiles a grower for each mix of types here."""
    n_rows, levels = len(training.y), training.n_levels
    limited = growth.max_leaf_nodes is not None and growth.max_leaf_nodes < n_rows
    transforms = TRANSFORM_SIZE * (np.count_nonzero(levels) + 2) + 2 * levels.sum()
    formula = CRITERIA[growth.criterion].formula
    bundled = suits_bundles(growth, training)
    off = None if bundled else 0  # Trees without bundles share one grower.
    return Params(
        # A bool can only be SQUARES or ENTROPY, so their grower is free of other formulas' code.
        formula=bool(formula) if formula <= ENTROPY else formula,
        deviance=formula >= POISSON or None,
        poisson=formula == POISSON or None,
        max_features=int(growth.max_features),
        max_depth=int(min(growth.max_depth or n_rows, n_rows)),
        min_rows_to_split=int(
            min(max(growth.min_samples_split, 2 * growth.min_samples_leaf), n_rows + 1)
        ),
        min_rows_in_leaf=int(min(growth.min_samples_leaf, n_rows)),
        min_weight_share=float(growth.min_weight_fraction_leaf),
        min_impurity_decrease=float(growth.min_impurity_decrease),
        max_leaves=int(growth.max_leaf_nodes or 0) if limited else off,
        n_combined=int(growth.n_combined) if growth.n_combined > 1 else off,
        random_cuts=bool(growth.random_cuts),
        exact=bool(growth.exact) or None,
        bundled=bundled,
        pool_reserve=int(
            transforms + TERM_SIZE * growth.n_combined + training.n_classes + training.n_targets
        ),
    )
