"""Trees as a learner for the bagging engine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Batches, Draws, LeftOut, Outputs, RowLists, stop_flag
from ..data.sparse import take_rows
from .criteria import ABSOLUTE, CRITERIA, ENTROPY, POISSON
from .forest import Forest
from .growing.allocating import allocate_output, allocate_scratch
from .growing.bundles.room import fits_bundles
from .growing.grower import grow_trees
from .growing.sparse_keys import with_sparse_room
from .growing.workspace import Output, Params, Scratch
from .layout import NODE
from .leaf_notes import LeafNotes
from .leaf_rules import with_median_leaves
from .monotony import with_monotone_leaves
from .preparing.duplicates import NO_DUPLICATES
from .preparing.training_set import RankedData, TrainingSet
from .pruning import prune
from .transforms import TERM_SIZE, TRANSFORM_SIZE

_ROWS_PER_BATCH = 2**17  # Enough work that Python's share of a call is small.
_MOST_SCALING = 8  # Of that with the threads. Larger batches would take much memory.
_LARGE_TREE = 2**21  # Nodes that are handed over as they lie, because a copy would show.
_LARGEST_SINGLE = 1e37
_LARGEST_EXPONENT = 512  # Leaves' weights keep their unit up to 2**512, so that sums stay finite.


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


class TreeLearner:
    """Grows a ``Forest`` from each batch of draws."""

    def __init__(self, training: TrainingSet, growth: Growth) -> None:
        if CRITERIA[growth.criterion].for_counts:
            _check_counts(training.y, growth)
        if growth.n_combined > 1:  # A combination of centred features has no zeros.
            training = training.dense()
        self.training, self.growth = training, growth
        self.size_batches(n_threads=1)
        training.ranks(stretched=growth.random_cuts)  # Now, before threads or workers need them.
        self._scales = training.scales(needed=growth.n_combined > 1)
        self._absolute = CRITERIA[growth.criterion].formula == ABSOLUTE
        # In float32, one wild target would drown all gains in absolute error, and the leaves'
        # deviations could overflow.
        huge = max(training.y.max(), -float(training.y.min())) > _LARGEST_SINGLE
        self._dtype = np.float64 if growth.exact or self._absolute or huge else np.float32
        constrained = any(growth.monotonic_cst or ())
        self._directions = np.array(growth.monotonic_cst, np.int8) if constrained else None
        self._duplicates = (
            training.duplicates(stretched=growth.random_cuts)
            if self._may_merge()
            else NO_DUPLICATES
        )
        self._bundled = self._suits_bundles()
        self._idle: list[tuple[Scratch, Output]] = []  # Reused: fresh memory is slow to touch.

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_idle": []}

    def size_batches(self, n_threads: int) -> None:
        """Before the first fit: the more threads wait for the GIL, the less often each may ask."""
        self._n_threads, n_rows = n_threads, _ROWS_PER_BATCH * min(n_threads, _MOST_SCALING)
        self.batch_size = 1 if self.growth.output_noise else max(1, n_rows // len(self.training.y))

    def fit(self, draws: Draws) -> Forest:
        """One tree for each draw."""
        training, growth, counts = self.training, self.growth, draws.counts
        if growth.output_noise:
            training = training.with_noise(growth.output_noise, draws.seeds[0])
        exponents = None if draws.weights is None else _weight_exponents(counts)
        scaled = counts if exponents is None else np.ldexp(counts, -exponents[:, None])
        weights = np.ascontiguousarray(scaled, self._dtype)
        data = training.for_kernels(self._scales, stretched=growth.random_cuts)
        forest = self._grow(data, weights, draws.seeds, exponents)
        if growth.ccp_alpha:
            forest = prune(forest, growth.ccp_alpha)
        if growth.median_leaves and not self._absolute:
            forest = with_median_leaves(forest, training.X, training.y, scaled)
        if self._directions is not None:
            forest = with_monotone_leaves(forest, self._directions)
        return forest

    def grow(self, y: NDArray[Any], weights: NDArray[Any], seeds: NDArray[np.uint64]) -> Forest:
        """One tree for other targets of the same shape, with weights that float32 can hold."""
        data = self.training.with_targets(y).for_kernels(
            self._scales, stretched=self.growth.random_cuts
        )
        return self._grow(data, weights[None].astype(self._dtype), seeds, None)

    def join(self, parts: Iterator[Forest]) -> Forest:
        """Consecutive batches as one forest."""
        n_trees = parts.n_members if isinstance(parts, Batches) else 0
        forest = Forest.join(parts, self._n_threads, n_trees)
        self._idle.clear()
        return forest

    def predict_held_out(self, members: Forest, held_out: RowLists) -> Outputs:
        """Each tree's predictions for its own list of training rows."""
        return members.predict_lists(self.training.X, held_out)

    def arrange(self, members: Forest, rows: slice) -> NDArray[np.int64]:
        """These training rows' numbers, in an order in which they are soon predicted."""
        return members.arrange(self.training.X, rows)

    def predict_left_out(self, members: Forest, left_out: LeftOut) -> Outputs:
        """Some trees' predictions for those of some training rows that each left out."""
        return members.predict_left_out(self.training.X, left_out)

    def predict_training(self, members: Forest, rows: slice) -> NDArray[np.float64]:
        """All trees' predictions for a block of training rows."""
        return members.predict_members(take_rows(self.training.X, rows))

    def _grow(self, data: RankedData, weights: Any, seeds: Any, exponents: Any) -> Forest:
        params, stop = self._params(), stop_flag()
        try:
            work, out = self._idle.pop()
        except IndexError:
            out = self._output()
            n_noted = len(out.nodes) * self._absolute
            work = allocate_scratch(
                data,
                params,
                self._dtype,
                self._directions,
                n_noted,
                self._duplicates,
                self._bundled,
            )
            work = with_sparse_room(work, data) if self.training.is_sparse else work
        if work.medians is not None:
            ranks = work.medians.ranks.reshape(data.n_targets, -1)
            order = data.targets.reshape(ranks.shape).argsort(kind="stable")
            np.put_along_axis(ranks, order, np.arange(ranks.shape[1]), axis=1)
        if len(work.merging.totals):  # The grower writes the duplicates' means over the targets.
            work = work._replace(merging=work.merging._replace(y=data.targets))
            data = data._replace(targets=np.zeros(len(data.targets)))
        starts = np.zeros((len(seeds) + 1, 2), np.int64)
        while not grow_trees(data, params, work, weights, seeds, stop, out, starts):
            if stop[0]:
                raise KeyboardInterrupt
            out = out._replace(pool=np.empty(4 * len(out.pool) + params.pool_reserve))
        node_starts, pool_starts = starts.T.copy()
        n_leaves = (node_starts[-1] + len(seeds)) // 2
        nodes, leaf_weights = out.nodes[: node_starts[-1]], out.leaf_weights[:n_leaves]
        if exponents is not None:
            units = 2.0 ** exponents.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
            leaf_weights = leaf_weights * units.repeat((np.diff(node_starts) + 1) // 2)
        large = len(nodes) > _LARGE_TREE
        forest = Forest(
            nodes=nodes if large else nodes.view(np.uint8).copy().view(NODE),
            node_starts=node_starts,
            pool=out.pool[: pool_starts[-1]].copy(),
            pool_starts=pool_starts,
            notes=LeafNotes.compact(
                out.leaf_rows[:n_leaves],
                leaf_weights,
                None if self.training.n_classes else out.leaf_deviations[:n_leaves],
            ),
            n_features=data.n_features,
            n_classes=self.training.n_classes,
            n_outputs=self.training.n_classes or data.n_targets,
            n_orders=self._count_orders(),
            criterion=CRITERIA[self.growth.criterion].name,
            node_notes=work.medians and work.medians.notes[: len(nodes)].copy(),
        )
        self._idle.append((work, self._output()._replace(pool=out.pool) if large else out))
        return forest

    def _suits_bundles(self) -> bool:
        """Whether bundles can grow these trees' small nodes, and would be faster."""
        growth, training = self.growth, self.training
        if (
            training.is_sparse
            or training.n_targets > 1
            or self._absolute
            or self._count_orders() < 0
        ):
            return False
        by_gain = growth.max_leaf_nodes or growth.min_impurity_decrease
        table = training.ranks(stretched=growth.random_cuts)
        return not (by_gain or growth.min_weight_fraction_leaf) and fits_bundles(
            table, growth.max_features
        )

    def _may_merge(self) -> bool:
        """Whether the trees would be the same with each set of duplicates as one row."""
        growth, training = self.growth, self.training
        counts_rows = growth.min_samples_leaf > 1 or growth.min_samples_split > 2
        counts_rows |= self._directions is not None  # Large nodes try more features.
        # Sets with equal means are not told apart, though their medians may differ.
        unusual = growth.exact or growth.output_noise or growth.median_leaves
        by_sums = CRITERIA[growth.criterion].formula <= ENTROPY and training.n_targets <= 1
        return by_sums and not (counts_rows or unusual or training.is_sparse)

    def _output(self) -> Output:
        return allocate_output(self.batch_size * len(self.training.y), self._dtype)

    def _count_orders(self) -> int:
        """What ``layout`` calls ``n_orders``."""
        n_categories = int(np.count_nonzero(self.training.n_levels > 2))
        own_transforms = self.growth.n_combined > 1 or (self.growth.exact and n_categories)
        return -1 if own_transforms else n_categories

    def _params(self) -> Params:
        growth, training = self.growth, self.training
        n_rows, levels = len(training.y), training.n_levels
        limited = growth.max_leaf_nodes is not None and growth.max_leaf_nodes < n_rows
        transforms = TRANSFORM_SIZE * (np.count_nonzero(levels) + 2) + 2 * levels.sum()
        formula = CRITERIA[growth.criterion].formula
        off = None if self._bundled else 0  # One grower serves all trees that have no bundles.
        return Params(
            # Numba compiles for each type. A bool can only be SQUARES or ENTROPY, so their grower
            # is free of all other formulas' code.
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
            pool_reserve=int(
                transforms + TERM_SIZE * growth.n_combined + training.n_classes + training.n_targets
            ),
        )


def _check_counts(y: NDArray[Any], growth: Growth) -> None:
    needs = f"criterion={growth.criterion!r} is for counts and rates"
    if y.min() < 0:
        raise ValueError(f"{needs}, but y goes down to {y.min():g}. Use 'squared_error'.")
    if not y.any(axis=0).all():
        raise ValueError(f"{needs} with a positive sum, but a target is 0 in every row.")
    if growth.output_noise:
        raise ValueError(f"{needs}, which output_noise would make negative. Leave it at 0.")


def _weight_exponents(weights: NDArray[Any]) -> NDArray[np.int32] | None:
    """For each bag, the power of two that brings its weights into float32's range, if needed.

    Dividing by a power of two rounds nothing.
    """
    exponents = 64 * np.round(np.log2(weights.max(axis=1)) / 64).astype(np.int32)
    return exponents if exponents.any() else None
