"""A user's function as a statistic: handing it resamples, and checking what it returns."""

import functools
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from ..bagging import Draws
from .arguments import Floats, as_floats

_VALUES_PER_CALL = 2**16  # so that the function's temporary arrays stay in the cache


class CallableStatistic:
    """Maps draws to replicates. A resample has the type of the data: array, series or frame.

    Attributes
    ----------
    on_whole_sample : array
        The statistic of the data, which fixes the shape of all results.
    labels : pandas.Index or None
        Its index, if it is a pandas series.
    """

    def __init__(
        self, data: Any, function: Callable[..., Any], options: Mapping[str, Any], weighted: bool
    ) -> None:
        self._function = functools.partial(function, **options) if options else function
        parameters = _parameters(function)
        if weighted and "weights" not in parameters:
            raise TypeError(
                "This sampler weights the rows, so the statistic must take `weights`, as "
                "np.average does. Or pass a name such as 'median'."
            )
        everything = np.arange(len(data), dtype=np.int32)
        # A copy, since BCa reads the data again when the user may have changed it.
        self._data = data.copy() if isinstance(data, np.ndarray) else _take(data, everything)
        self._weighted = weighted
        try:
            result = self._call(everything, None, "the whole sample")
        except ValueError as error:
            if len(data.shape) > 1 or not isinstance(error.__cause__, TypeError):
                raise
            self._data = np.array(self._data, subok=True)  # np.mean refuses a Polars series.
            result = self._call(everything, None, "the whole sample")
        self.labels = result.index if hasattr(result, "iloc") and result.ndim == 1 else None
        self.on_whole_sample = as_floats(result, "The statistic of the whole sample")
        self._takes_batches = False
        if len(data.shape) == 1 and not weighted:
            self._find_shortcuts("axis" in parameters and "axis" not in options)

    def _find_shortcuts(self, has_axis: bool) -> None:
        """Use an array for a series, and one call for a batch, if the result stays the same."""

        def agrees(result: Any) -> bool:
            return bool(np.allclose(result, self.on_whole_sample, rtol=1e-12, atol=0))

        with suppress(Exception):  # Whatever fails here only rules a shortcut out.
            array = np.array(self._data, subok=True)
            if not isinstance(self._data, np.ndarray):
                if self.labels is not None or np.isnan(array).any():  # A series skips NaN.
                    return
                if not agrees(self._function(array.copy().view(_StandIn))):
                    return
                self._data = array
            if has_axis:
                shape = self.on_whole_sample.shape
                copies = min({2, 3, 4, 5} - set(shape))  # so that no two axes can be confused
                batch = np.asarray(self._function(np.tile(array, (copies, 1)), axis=-1))
                self._takes_batches = batch.shape == (*shape, copies) and agrees(
                    np.moveaxis(batch, -1, 0)
                )

    def __call__(self, draws: Draws, noun: str = "resample") -> Floats:
        """The statistic of each resample."""
        drawn, shape = draws.drawn, self.on_whole_sample.shape
        if self._takes_batches and np.ptp(np.diff(drawn.starts)) == 0:
            with suppress(Exception):  # The loop below finds the resample to blame.
                return self._of_batch(drawn.rows.reshape(len(draws), -1))
        results, starts = np.empty((len(draws), *shape)), drawn.starts.tolist()
        for i, member in enumerate(draws.members):
            span, where = slice(starts[i], starts[i + 1]), f"{noun} {member}"
            weights = None if draws.weights is None else draws.weights[span]
            result = self._call(drawn.rows[span], weights, where)
            is_plain = not shape and isinstance(result, float)
            results[i] = result if is_plain else self._checked(result, where)
        return results

    def _of_batch(self, rows: NDArray[np.int32]) -> Floats:
        results = np.empty((*self.on_whole_sample.shape, len(rows)))
        step = max(_VALUES_PER_CALL // rows.shape[1], 1)
        for start in range(0, len(rows), step):
            resamples = _take(self._data, rows[start : start + step].ravel())
            values = self._function(resamples.reshape(-1, rows.shape[1]), axis=-1)
            part = results[..., start : start + step]
            part[:] = as_floats(values, "The statistic").reshape(part.shape)
        return np.moveaxis(results, -1, 0)

    def _call(self, rows: NDArray[Any], weights: Floats | None, where: str) -> Any:
        resample = _take(self._data, rows)
        try:
            if not self._weighted:
                return self._function(resample)
            return self._function(
                resample, weights=np.ones(len(rows)) if weights is None else weights
            )
        except Exception as error:
            raise ValueError(
                f"The statistic raised {type(error).__name__} on {where}: {error}"
            ) from error

    def _checked(self, result: Any, where: str) -> Floats:
        values, shape = as_floats(result, f"The statistic of {where}"), self.on_whole_sample.shape
        if values.shape != shape:
            raise ValueError(
                f"The statistic has shape {values.shape} on {where}, but {shape} on the whole "
                "sample. It must always return the same shape."
            )
        if self.labels is None or self.labels.equals(result.index):
            return values
        if set(self.labels) != set(result.index):
            raise ValueError(
                f"The statistic has labels {list(result.index)} on {where}, but "
                f"{list(self.labels)} on the whole sample. Return the same labels, or an array."
            )
        return as_floats(result[self.labels], f"The statistic of {where}")


class _StandIn(np.ndarray[Any, Any]):
    """An array on trial in place of a series. It fails where their defaults for ddof differ."""

    def std(self, *args: Any, ddof: float, **options: Any) -> Any:  # type: ignore[override]
        return np.asarray(self).std(*args, ddof=ddof, **options)

    def var(self, *args: Any, ddof: float, **options: Any) -> Any:  # type: ignore[override]
        return np.asarray(self).var(*args, ddof=ddof, **options)


def _take(data: Any, rows: NDArray[Any]) -> Any:
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype == np.float64:
        resample = np.empty(len(rows))
        _gather(data, rows, resample)
        return resample
    if isinstance(data, np.ndarray):
        return data.take(rows, axis=0)
    return data.take(rows) if hasattr(data, "take") else data[rows]  # pandas and Arrow; Polars


@kernel
def _gather(values: Floats, rows: NDArray[np.int32], resample: Floats) -> None:
    """Quicker than ``take``, which first widens the row numbers and then checks each."""
    for i in range(len(rows)):
        resample[i] = values[np.uint32(rows[i])]


def _parameters(function: Callable[..., Any]) -> Mapping[str, Any]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # Some built-in functions have no signature.
        return {}
