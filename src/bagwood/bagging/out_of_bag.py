"""Out-of-bag results: each row predicted only by the members that never saw it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .aggregators import Aggregator, Floats, Mean, Vote
from .draws import RowLists
from .executors import Executor
from .running_sums import Sums, add_members, error_bounds, start_sums
from .truth import Numbers, Truth

_CELLS_PER_BLOCK = 2**21  # Members by rows by outputs that a thread holds at once.
_CURVE_POINTS = 12


class Outputs(NamedTuple):
    """Members' predictions for lists of rows, end to end.

    Attributes
    ----------
    values : array
        One line of outputs for each row whose class is not certain.
    classes : array of int32
        For each row the class that is certain, or -1 for "see the next line of values". It may
        be empty if none is. This spares a tree's pure leaves a line of hundreds of classes.
    """

    values: Floats
    classes: NDArray[np.int32] = np.empty(0, np.int32)


@dataclass(frozen=True)
class OutOfBag:
    """Out-of-bag results.

    Attributes
    ----------
    predictions : array
        Rows by outputs; NaN for a row that no member left out.
    counts : array of int
        How many members left each row out.
    curve : array
        The error (misclassified share, or mean squared error) of the first 1, 2, ... members.
    spread : array or None
        For regression on one target, the standard deviation of each row's predictions.
    """

    predictions: Floats
    counts: NDArray[np.int32]
    curve: Floats
    spread: Floats | None


def start_tally(truth: Truth, aggregator: Aggregator) -> "RunningTally | MaskedPass":
    """What collects out-of-bag results under this aggregator."""
    if type(aggregator) in {Mean, Vote}:
        return RunningTally(truth, type(aggregator) is Vote)
    return MaskedPass(truth, aggregator)


class MaskedPass:
    """For any aggregator: keep a bit for each member and row, then aggregate under that mask.

    The curve is exact at a dozen sizes, the last among them, and interpolated in between.
    """

    def __init__(self, truth: Truth, aggregator: Aggregator) -> None:
        self.truth, self.aggregator, self.n_members = truth, aggregator, 0
        self.masks: list[NDArray[np.uint8]] = []

    def add(self, packed_mask: NDArray[np.uint8]) -> None:
        """Take in the next members."""
        self.masks.append(packed_mask)
        self.n_members += len(packed_mask)

    def so_far(self, rows: slice, values: Floats) -> tuple[Floats, NDArray[Any]]:
        """Some rows' predictions and counts until now, given all members' predictions for them."""
        byte, bit = np.divmod(np.arange(len(self.truth.y))[rows], 8)
        mask = np.concatenate([packed[:, byte] & (128 >> bit) > 0 for packed in self.masks])
        return self.aggregator(values, mask), mask.sum(axis=0)

    def finish(self, predict: Callable[[slice], Floats], executor: Executor) -> OutOfBag:
        """The results, given all members' predictions for any block of rows."""
        truth, n_rows = self.truth, len(self.truth.y)
        sizes = np.unique(np.geomspace(1, self.n_members, _CURVE_POINTS).round()).astype(int)
        predictions, counts = np.empty((n_rows, truth.n_outputs)), np.empty(n_rows, np.int32)
        spread, terms = np.empty(n_rows), []
        height = 8 * max(1, _CELLS_PER_BLOCK // (8 * self.n_members * truth.n_outputs))
        blocks = [slice(i, min(i + height, n_rows)) for i in range(0, n_rows, height)]
        judged = executor.map(partial(self._judge, predict, sizes), blocks)
        for rows, found in zip(blocks, judged, strict=True):
            predictions[rows], counts[rows], spread[rows], block_terms = found
            terms.append(block_terms)
        loss, weight = np.sum(terms, axis=0).T
        with np.errstate(invalid="ignore"):
            curve = np.interp(np.arange(1, self.n_members + 1), sizes, loss / weight)
        spread[counts == 0] = np.nan
        return OutOfBag(predictions, counts, curve, spread if _has_spread(truth) else None)

    def _judge(
        self, predict: Callable[[slice], Floats], sizes: NDArray[Any], rows: slice
    ) -> tuple[Any, ...]:
        """One block's predictions, counts and spread, and its error terms at each size."""
        bits = np.concatenate([m[:, rows.start // 8 : -(-rows.stop // 8)] for m in self.masks])
        mask = np.unpackbits(bits, axis=1, count=rows.stop - rows.start).view(np.bool_)
        values, counts, terms, spread = predict(rows), mask.sum(axis=0), [], np.nan
        for predictions in self.aggregator.stages(values, mask, sizes):
            terms.append(self.truth.error_terms(predictions, rows))
        if _has_spread(self.truth):
            spread = values[..., 0].std(axis=0, where=mask | (counts == 0))
        return predictions, counts, spread, terms


class RunningTally:
    """The shortcut for the mean and the vote: sums that take in one member after another."""

    def __init__(self, truth: Truth, votes: bool) -> None:
        self.truth, self.votes = truth, votes
        self.sums = start_sums(truth, slice(None), error_bounds(truth))
        self.changes: list[Floats] = []

    def add(self, held_out: RowLists, outputs: Outputs) -> None:
        """Take in the next members."""
        self.changes.append(self.add_to(self.sums, held_out, outputs))

    def so_far(self, rows: slice) -> tuple[Floats, NDArray[Any]]:
        """Some rows' predictions and counts until now."""
        counts = self.sums.counts[rows].copy()
        with np.errstate(invalid="ignore"):
            return self.sums.outputs[rows] / counts[:, None], counts

    def finish(self) -> OutOfBag:
        """The results."""
        sums = self.sums
        with np.errstate(invalid="ignore", over="ignore"):
            loss, weight = np.concatenate(self.changes).cumsum(axis=0).sum(axis=2).T
            curve = loss.clip(0) / weight
            predictions = np.divide(sums.outputs, sums.counts[:, None], out=sums.outputs)
            spread = np.sqrt(sums.squares / sums.counts) if _has_spread(self.truth) else None
            # Afresh, so that the headline figure is free of the running total's rounding.
            curve[-1] = np.divide(*self.truth.error_terms(predictions, slice(None)))
        return OutOfBag(predictions, sums.counts, curve, spread)

    def add_to(self, sums: Sums, held_out: RowLists, outputs: Outputs) -> Floats:
        """Add members to any rows' sums; what each changes in the error."""
        values = np.require(outputs.values, np.float64, ["C", "W"])
        classes = np.require(outputs.classes, np.int32, ["C", "W"])
        if self.votes:
            classes = classes.copy() if len(classes) else np.full(len(values), -1, np.int32)
            classes[classes < 0] = values.argmax(axis=1)
        held_out = RowLists._make(np.require(array, None, ["C", "W"]) for array in held_out)
        changes = np.empty((len(held_out.starts) - 1, 2, 2))
        add_members(sums, held_out, classes, values, changes)
        return changes


def _has_spread(truth: Truth) -> bool:
    return isinstance(truth, Numbers) and truth.n_outputs == 1
