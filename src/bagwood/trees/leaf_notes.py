"""What is known of leaves besides their predictions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class LeafNotes(NamedTuple):
    """For each leaf, tree by tree and from left to right, what only explanations need.

    With these and the leaves' values, every statistic of every node can be worked out. Each
    array has the narrowest type that loses nothing, so they add about a byte to a node.
    """

    rows: NDArray[Any]  # Distinct training rows.
    weights: NDArray[Any]
    deviations: NDArray[Any]  # Root impurity of the regression leaves that have several rows.
    offsets: NDArray[Any]  # For those, by outputs: the mean less the prediction. No columns if 0.

    @classmethod
    def compact(
        cls, rows: NDArray[Any], weights: NDArray[Any], deviations: NDArray[Any] | None
    ) -> "LeafNotes":
        """Narrow copies of arrays that have an item for every leaf."""
        whole = weights.clip(max=2**31).astype(np.min_scalar_type(int(min(weights.max(), 2**31))))
        deviations = (
            np.empty(0, np.float32) if deviations is None else deviations.compress(rows > 1)
        )
        return cls(
            rows.astype(np.min_scalar_type(rows.max())),
            whole if np.array_equal(whole, weights) else weights.copy(),
            deviations,
            np.empty((len(deviations), 0)),
        )

    @classmethod
    def join(cls, parts: Sequence["LeafNotes"]) -> "LeafNotes":
        """The notes of consecutive trees."""
        if width := max(part.offsets.shape[1] for part in parts):  # A warm start can mix rules.
            parts = [
                part
                if part.offsets.size
                else part._replace(offsets=np.zeros((len(part.offsets), width)))
                for part in parts
            ]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))
