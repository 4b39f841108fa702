"""Trees as a learner for the bagging engine."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bagging import Batches, Draws, LeftOut, Outputs, RowLists, stop_flag
from ..data.sparse import take_rows
from .criteria import ABSOLUTE, CRITERIA
from .forest import Forest
from .growing.allocating import allocate_output, allocate_scratch
from .growing.grower import grow_trees
from .growing.sparse_keys import with_sparse_room
from .growing.workspace import Output, Scratch
from .growth import Growth, count_orders, kernel_params, may_merge
from .layout import NODE
from .leaf_notes import LeafNotes
from .leaf_rules import with_median_leaves
from .monotony import with_monotone_leaves
from .preparing.duplicates import NO_DUPLICATES
from .preparing.training_set import RankedData, TrainingSet
from .pruning import prune

_ROWS_PER_BATCH = 2**17  # Enough work that Python's share of a call is small.
_MOST_SCALING = 8  # Of that with the threads. Larger batches would take much memory.
_LARGE_TREE = 2**21  # Nodes that are handed over as they lie, because a copy would show.
_LARGEST_SINGLE = 1e37
_LARGEST_EXPONENT = 512  # Leaves' weights keep their unit up to 2**512, so that sums stay finite.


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
        self._params, self._duplicates = kernel_params(growth, training), NO_DUPLICATES
        if may_merge(growth, training):
            self._duplicates = training.duplicates(stretched=growth.random_cuts)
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
        params, stop = self._params, stop_flag()
        try:
            work, out = self._idle.pop()
        except IndexError:
            out = self._output()
            n_noted = len(out.nodes) * self._absolute
            work = allocate_scratch(
                data, params, self._dtype, self._directions, n_noted, self._duplicates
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
            n_orders=count_orders(self.growth, self.training),
            criterion=CRITERIA[self.growth.criterion].name,
            node_notes=work.medians and work.medians.notes[: len(nodes)].copy(),
        )
        self._idle.append((work, self._output()._replace(pool=out.pool) if large else out))
        return forest

    def _output(self) -> Output:
        return allocate_output(self.batch_size * len(self.training.y), self._dtype)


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
