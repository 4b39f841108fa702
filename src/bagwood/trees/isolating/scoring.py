"""A shortcut for ``Forest.predict``, when many rows meet trees of a known, small depth.

Nearly all rows go the whole depth, so none is dropped on arrival, and walks stay in registers.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._compiled.jit import inline, kernel
from ..._compiled.matrix import Matrix, as_matrix
from ..._compiled.spans import Span, spans
from ...bagging import Threads, count_threads
from ..forest import Forest
from ..layout import RawTrees
from ..predicting.staging import Stage, stage_orders, stage_room, stage_rows, staged_step

_TOGETHER = 8  # Walks whose loads overlap.
_STRIP = 128  # Rows that stay in the cache while all trees pass.
_ROWS_PER_BLOCK = 2**13


def mean_path_lengths(forest: Forest, X: Any, depth: int, n_jobs: int | None) -> NDArray[Any]:
    """The same bits as ``forest.predict(X)[:, 0]``. Trees that are deeper only take longer."""
    room, n_rows = stage_room(forest.trees, len(forest)), X.shape[0]
    if not room or n_rows < _STRIP or not isinstance(X, np.ndarray):
        return forest.predict(X, n_jobs)[:, 0]
    trees, matrix = forest.trees, as_matrix(X)

    def run(block: slice) -> NDArray[np.float64]:
        size = block.stop - block.start
        rows = np.arange(block.start, block.stop + -size % _STRIP).clip(max=n_rows - 1)
        sums = np.zeros(len(rows))
        _add_paths(trees, matrix, rows, depth, room, np.empty(_STRIP * room), sums)
        return sums[:size] / len(forest)

    return np.concatenate(Threads(count_threads(n_jobs)).map_blocks(run, n_rows, _ROWS_PER_BLOCK))


@kernel
def _add_paths(
    forest: RawTrees, matrix: Matrix, rows: Span, depth: int, room: int, cells: Span, sums: Span
) -> None:
    trees = spans(forest)
    for first in range(0, len(rows), _STRIP):
        stage = stage_rows(trees, spans(matrix), spans(rows)[first:], _STRIP, spans(cells), room)
        for tree in range(len(trees.node_starts) - 1):
            stage_orders(trees, tree, stage, 0, _STRIP)
            for row in range(0, _STRIP, _TOGETHER):
                _walk(trees, trees.node_starts[tree], stage, row, depth, spans(sums)[first + row :])


@inline
def _walk(trees: RawTrees, root: int, stage: Stage, row: int, depth: int, sums: Span) -> None:
    """Take eight staged rows to their leaves, and add those to their sums."""
    nodes, step, place = trees.nodes, stage.width, row * stage.width
    a = b = c = d = e = f = g = h = root
    while depth:
        for _ in range(depth):
            a = staged_step(trees, a, stage, place)
            b = staged_step(trees, b, stage, place + step)
            c = staged_step(trees, c, stage, place + 2 * step)
            d = staged_step(trees, d, stage, place + 3 * step)
            e = staged_step(trees, e, stage, place + 4 * step)
            f = staged_step(trees, f, stage, place + 5 * step)
            g = staged_step(trees, g, stage, place + 6 * step)
            h = staged_step(trees, h, stage, place + 7 * step)
        depth = 0
        for at in (a, b, c, d, e, f, g, h):
            depth |= nodes[at].skip != 0
    for i, at in enumerate((a, b, c, d, e, f, g, h)):
        sums[i] += nodes[at].value
