"""Planning how the rows of a dense table go down the trees.

Of a large block, only the distinct rows walk. They are sorted by their leaves in the first tree,
so that neighbours are alike: they stay in parties longer, and share the nodes that they load.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import compiled_for
from ..._compiled.matrix import Matrix, as_matrix
from ..._compiled.words import WORD
from ..layout import NODE, RawTrees, some_trees
from .repeats import distinct_rows
from .traversal import CHOSEN, FEWEST_FOR_PARTIES, LEAVES, traverse
from .walks import N_WORDS, SLOTS

FEW_ROWS = 16
_FIRST_ROWS = [np.arange(n_rows) for n_rows in range(FEW_ROWS + 1)]
_EVERY_ROW = np.empty(0, np.int64)

_ROWS_PER_TILE, _CELLS_PER_TILE = 2**10, 2**16  # They stay in the cache while all trees pass.
_SAVED_BY_A_STEP = 2  # If rows are copied; roughly, in units of the time to copy one value.
_ROWS_WORTH_SORTING, _TREES_WORTH_SORTING = 4 * WORD, 8
_OUTPUTS_WORTH_A_WALK = 4  # Putting so many back in order takes what sorting saves on a walk.


@cache
def _compiled_traverse() -> Callable[..., None]:
    """``traverse`` without Numba's look at the types, which takes as long as one row does.

    All forests have the same types, and finding the code takes longer than growing a small tree.
    """
    nodes, starts, pool = (np.frombuffer(b"", kind) for kind in (NODE, np.int64, np.float64))
    trees = RawTrees(nodes, starts, pool, starts, 0, 0, 0, 0)  # Read-only, as a forest's are.
    matrix, rows, output = as_matrix(np.empty((0, 0))), _FIRST_ROWS[0], np.empty((0, 0, 0))
    return compiled_for(traverse, trees, matrix, rows, _EVERY_ROW, 0, 0, 0, rows, output)


class DenseWalker:
    """Calls ``traverse`` for one forest."""

    def __init__(self, trees: RawTrees) -> None:
        self.trees, self.n_trees = trees, len(trees.node_starts) - 1
        self.n_columns = 1 + trees.n_features + max(trees.n_orders, 0)
        # Unless rows are copied, a walk mispredicts at categories, so there copying saves more.
        depth = (len(trees.nodes) // max(self.n_trees, 1)).bit_length()
        self.saved_by_a_walk = _SAVED_BY_A_STEP * depth * (1 + 2 * (trees.n_orders != 0))
        # Orders mean one tree at a time, and other transforms gain only in parties.
        self.copies_few = trees.n_orders == 0 and self._copying_pays(self.n_trees)
        self.kernel = _compiled_traverse()

    def send_few(self, matrix: Matrix, n_rows: int, mode: int, output: NDArray[Any]) -> None:
        """Fill the output for a table of up to ``FEW_ROWS`` rows."""
        rows, height = _FIRST_ROWS[n_rows], n_rows * self.copies_few
        scratch = np.empty(N_WORDS + 2 * height * self.n_columns, np.int64)
        self.kernel(self.trees, matrix, rows, _EVERY_ROW, mode, FEW_ROWS, height, scratch, output)

    def send_block(self, matrix: Matrix, block: slice, mode: int, output: NDArray[Any]) -> None:
        """Fill a block of the output's rows."""
        rows, own = np.arange(block.start, block.stop), output[:, block]
        few_outputs = own.size < _OUTPUTS_WORTH_A_WALK * self.n_trees * len(rows)
        if not (few_outputs and self._sorting_pays(len(rows))):
            results = own if own.flags.c_contiguous else np.zeros(own.shape)
            self._send(self.trees, matrix, rows, _EVERY_ROW, mode, results)
            if results is not own:
                own[:] = results
            return
        places = np.arange(len(rows))
        if self.trees.n_features < self.n_trees:  # Then looking takes little of the time.
            rows, places = distinct_rows(matrix, self.trees.n_features, block)
        order, ranks = self.order(matrix, rows), np.empty_like(rows)
        ranks[order] = np.arange(len(rows))
        results = np.zeros((len(own), len(rows), own.shape[2]))
        self._send(self.trees, matrix, rows[order], _EVERY_ROW, mode, results)
        results.take(ranks[places], axis=1, out=own, mode="clip")  # That mode needs no buffer.

    def order(self, matrix: Matrix, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Places among these rows, in an order in which neighbours are alike."""
        keys, n_bits = np.arange(len(rows)), len(rows).bit_length()
        if self._sorting_pays(len(rows)):
            keys |= self.leaves(0, matrix, rows) << n_bits
            keys.sort()  # Several times as fast as argsort.
        return keys & ((1 << n_bits) - 1)

    def leaves(self, tree: int, matrix: Matrix, rows: NDArray[Any]) -> NDArray[np.int64]:
        """The leaves that these rows reach in one tree, numbered within it."""
        leaves, trees = np.empty((1, len(rows), 1)), some_trees(self.trees, range(tree, tree + 1))
        self._send(trees, matrix, rows.astype(np.int64), _EVERY_ROW, LEAVES, leaves)
        return leaves.ravel().astype(np.int64)

    def chosen(
        self,
        trees: RawTrees,
        matrix: Matrix,
        rows: NDArray[np.int64],
        words: NDArray[np.int64],
        starts: NDArray[np.int64],
    ) -> NDArray[np.float64]:
        """The ``value`` fields that each of these trees gives the rows that its bits mark."""
        fields = np.empty((1, starts[-1], 1))
        self._send(trees, matrix, rows, np.append(starts[:-1], words), CHOSEN, fields)
        return fields.ravel()

    def _send(
        self, trees: RawTrees, matrix: Matrix, rows: Any, choice: Any, mode: int, output: Any
    ) -> None:
        share = output.size / max(len(rows), 1) if mode == CHOSEN else len(trees.node_starts) - 1
        copies = self._copying_pays(share)
        copies &= trees.n_orders >= 0 or len(rows) >= FEWEST_FOR_PARTIES
        size = SLOTS if trees.n_orders > 0 else _ROWS_PER_TILE  # With orders, one tree walks.
        while copies and size > WORD and size * self.n_columns > _CELLS_PER_TILE:
            size //= 2
        # Whole words and a cache line, so that the columns do not compete for the same lines.
        height = (min(size, WORD * -(-len(rows) // WORD)) + 8) * copies
        scratch = np.empty(N_WORDS + 2 * height * self.n_columns, np.int64)
        self.kernel(trees, matrix, rows, choice, mode, size, height, scratch, output)

    def _copying_pays(self, walks_per_row: float) -> bool:
        saved = self.saved_by_a_walk - 2 * max(self.trees.n_orders, 0)
        return self.trees.n_features < walks_per_row * saved

    def _sorting_pays(self, n_rows: int) -> bool:
        enough = n_rows >= _ROWS_WORTH_SORTING and self.n_trees >= _TREES_WORTH_SORTING
        return enough and self._copying_pays(self.n_trees)
