"""Out-of-bag probabilities of very many classes, few of which get any vote in a row."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import coo_array, csr_array

from ..bagging import OutOfBag, Outputs, RowLists, Truth


def sparse_means(predicted: Iterable[tuple[RowLists, Outputs]], truth: Truth) -> OutOfBag:
    """The members' mean predictions as a CSR matrix, and their counts. There is no curve."""
    shape = len(truth.y), truth.n_classes
    counts, parts = np.zeros(shape[0], np.int32), list[csr_array]()
    for held_out, outputs in predicted:
        rows, certain, shares = held_out.rows, outputs.classes >= 0, coo_array(outputs.values)
        cells = (
            np.append(rows[certain], rows[~certain][shares.row]),
            np.append(outputs.classes[certain], shares.col),
        )
        parts.append(csr_array((np.append(np.ones(certain.sum()), shares.data), cells), shape))
        while len(parts) > 1 and 2 * parts[-1].nnz > parts[-2].nnz:  # A sum copies both parts.
            parts.append(parts.pop() + parts.pop())
        np.add.at(counts, rows, 1)
    sums = sum(parts[1:], parts[0])
    sums.sort_indices()
    sums.data /= counts.repeat(np.diff(sums.indptr))
    return OutOfBag(sums, counts, np.empty(0), None)
