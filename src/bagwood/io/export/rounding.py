"""What scikit-learn's rounding to float32 does to a model, and what its user is told of that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from ...data import Schema
from ...data.doubts import warn
from ...data.matrices import as_floats
from ...trees import Nodes
from .parts import Part, single_trees
from .single_precision import (
    Floats,
    KnownValues,
    at_cell_edges,
    cell_of,
    crowded,
    likely_witnesses,
    on_a_grid,
    shares_astray,
)

_NODES_JUDGED = 2**17  # Enough to tell what rounding does to a forest.
# Of the rows, those that reach another leaf of a tree. A share that was measured is always told.
_ESTIMATE_WARNED_OF, _SHARE_REFUSED = 1e-4, 0.01


class Rounding:
    """Moves a model's thresholds, and judges the result: by the rows of X, if there are any."""

    def __init__(self, schema: Schema, parts: Sequence[Part], X: Any, random_cuts: bool) -> None:
        self._labels, self._parts, self._random_cuts = schema.labels, parts, random_cuts
        self._matrix = None if X is None else schema.encode(X)
        self._sample = _first_trees(parts)
        features, thresholds = np.hstack(
            [(read[n.feature[~n.is_leaf]], n.threshold[~n.is_leaf]) for n, read in self._sample]
        )
        gridded = on_a_grid(features := features.astype(np.int64), thresholds)
        self._gridded = features[gridded]
        # Random cuts crowd between any values, however few.
        self._crowded = [] if random_cuts else crowded(features, thresholds).tolist()
        # On a grid, the midpoints in a cell scatter around the value that lies there.
        self._known = [KnownValues(features[gridded], thresholds[gridded])]
        if self._matrix is not None:
            self._known.append(_values_of(self._matrix))

    def move(self, features: NDArray[Any], thresholds: Floats) -> Floats:
        """The thresholds that scikit-learn should have."""
        witnesses = likely_witnesses(thresholds, self._random_cuts)
        for known in self._known:
            witnesses = known.witnesses(features, thresholds, witnesses)
        return at_cell_edges(thresholds, witnesses)

    def check(self, trees: Sequence[Any]) -> None:
        """Warn or refuse if rows would reach other leaves in these ``tree_``s than in the model."""
        measured = self._matrix is not None
        shares = self._estimate() if self._matrix is None else self._measure(trees, self._matrix)
        share, other_way = shares.sum(), "call to_sklearn(model, X), which checks every row of X"
        if share > (0 if measured else _ESTIMATE_WARNED_OF):
            text = (
                f"scikit-learn rounds inputs to float32, which {'is' if measured else 'seems'} too "
                f"coarse for column {self._labels[shares.argmax()]!r}: in each tree, about 1 row "
                f"in {max(1, 1 / share):,.0f} reaches another leaf. Fit again on "
                "X.astype('float32'), after subtracting any large offset, or "
                f"{'use bw.to_onnx' if measured else other_way}."
            )
            if share > _SHARE_REFUSED:
                raise ValueError(text)
            warn(text)
        elif self._crowded and not measured:
            warn(
                f"Values of column {self._labels[self._crowded[0]]!r} lie too close together for "
                "float32, to which scikit-learn rounds them, so some rows are likely to reach "
                f"other leaves. Fit again on X.astype('float32'), or {other_way}."
            )
        elif len(self._gridded) and not measured:
            warn(
                f"Values of column {self._labels[self._gridded.min()]!r} seem to lie on "
                "thresholds, as scaled whole numbers do, and scikit-learn's rounding to float32 "
                f"may take some across. To keep them on their sides, {other_way}."
            )

    def _estimate(self) -> Floats:
        """By column, the share of rows that go astray there in a tree."""
        shares = np.zeros(len(self._labels))
        for nodes, features in self._sample:
            np.add.at(shares, features, shares_astray(nodes))
        return shares / len(self._sample)

    def _measure(self, trees: Sequence[Any], matrix: Any) -> Floats:
        counts, rounded = np.zeros(len(self._labels)), matrix.astype(np.float32)
        for tree, (state, features, _) in zip(trees, single_trees(self._parts), strict=True):
            whole = np.array_equal(features, np.arange(len(counts)))
            leaves = state.forest.apply(matrix if whole else as_floats(matrix[:, features]))[0]
            if len(astray := np.flatnonzero(leaves != tree.apply(rounded))):
                ours = Nodes(state.forest).paths_to(leaves[astray, None])
                shared = ours.multiply(tree.decision_path(rounded[astray])).tocsr()
                forks = np.maximum.reduceat(shared.indices, shared.indptr[:-1])
                np.add.at(counts, tree.feature[forks], 1)
        return counts / (len(trees) * int(matrix.shape[0]))


def _first_trees(parts: Sequence[Part]) -> list[tuple[Nodes, NDArray[np.intp]]]:
    """A sample of the trees, with the inputs that they read."""
    sample, n_nodes = [], 0
    for state, features, _ in parts:
        nodes = Nodes(state.forest[: 1 + _NODES_JUDGED * len(state.forest) // state.forest.n_nodes])
        sample.append((nodes, features))
        if (n_nodes := n_nodes + len(nodes)) > _NODES_JUDGED:
            break
    return sample


def _values_of(matrix: Any) -> KnownValues:
    """The values of a dense or sparse table. Zeros are left out, as rounding keeps them."""
    if not matrix.shape[0]:
        raise ValueError("X has no rows. Check the filter or selection that made it.")
    entries = coo_array(matrix)
    if np.isinf(cell_of(entries.data)).any():
        raise ValueError("scikit-learn takes no value beyond 3.4e38, and X holds one. Clip them.")
    return KnownValues(entries.col, entries.data)
