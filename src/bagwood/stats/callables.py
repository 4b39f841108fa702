"""A user's function as a statistic: handing it resamples, and checking what it returns."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import kernel
from ..bagging import Draws
from .arguments import Floats, as_floats

_VALUES_PER_CALL = 2**16  # so that the function's temporary arrays stay in the cache
_INDEX_HINT = ". A resample is numbered afresh from 0: to use the index, pass data.reset_index()."


class CallableStatistic:
    """Maps draws to replicates. A resample has the type of the data: array, series or frame.

    Attributes
    ----------
    on_whole_sample : array
        The statistic of the data, which fixes the shape of all results.
    labels : pandas.Index or None
        Its index, if it is a pandas series.
    """

    # Nothing is known of what a function computes.
    lower_bound = -np.inf
    quantile_levels: tuple[float, ...] = ()

    def __init__(
        self,
        data: Any,
        function: Callable[..., Any],
        options: Mapping[str, Any],
        *,
        weighted: bool,
        vectorized: bool,
    ) -> None:
        parameters = _parameters(function)
        if weighted and "weights" not in parameters:
            raise TypeError(
                "This sampler weights the rows, so the statistic must take `weights`, as "
                "np.average does. Or pass a name such as 'median'."
            )
        can_batch = len(data.shape) == 1 and not weighted and "axis" not in options
        if vectorized:
            if not (can_batch and "axis" in parameters):
                raise ValueError(
                    "vectorized=True needs one column of data, a sampler that gives no weights, "
                    "and a statistic with a parameter `axis` that is left for bagwood to set."
                )
            data, options = np.asanyarray(data), {**options, "axis": -1}
        self._function = functools.partial(function, **options) if options else function
        self._weighted = weighted
        self._lost_index = hasattr(data, "iloc") and type(data.index).__name__ != "RangeIndex"
        everything = np.arange(len(data), dtype=np.int32)
        # A copy, since an interval reads the data again when the user may have changed it.
        self._data = data.copy() if isinstance(data, np.ndarray) else _take(data, everything)
        try:
            result = self._call(everything, None, "the whole sample")
        except ValueError as error:
            if len(data.shape) > 1 or not isinstance(error.__cause__, TypeError):
                raise
            self._data = np.array(self._data, subok=True)  # np.mean refuses a Polars series.
            result = self._call(everything, None, "the whole sample")
        self.labels = result.index if hasattr(result, "iloc") and result.ndim == 1 else None
        self.on_whole_sample = as_floats(result, "The statistic of the whole sample")
        self._takes_batches = vectorized
        if can_batch and not vectorized and "axis" in parameters and _is_from_library(function):
            self._try_batches()

    def _try_batches(self) -> None:
        """Batch a function of NumPy or SciPy, if it puts the resamples on its last axis."""
        with suppress(Exception):  # Whatever fails here only rules batches out.
            array, shape = np.array(self._data, subok=True), self.on_whole_sample.shape
            is_series = not isinstance(self._data, np.ndarray)
            if self.labels is not None or (is_series and np.isnan(array).any()):
                return  # A series skips NaN, and an array does not.
            copies = min({2, 3, 4, 5} - set(shape))  # so that no two axes can be confused
            batch = np.asarray(self._function(np.tile(array, (copies, 1)), axis=-1))
            expected = self.on_whole_sample[..., None]
            if batch.shape == (*shape, copies) and np.allclose(batch, expected, 1e-12, 0):
                self._data, self._takes_batches = array, True

    def __call__(self, draws: Draws) -> Floats:
        """The statistic of each resample."""
        drawn, shape = draws.drawn, self.on_whole_sample.shape
        if self._takes_batches and np.ptp(np.diff(drawn.starts)) == 0:
            with suppress(Exception):  # The loop below finds the resample to blame.
                return self._of_batch(drawn.rows.reshape(len(draws), -1))
        results, starts = np.empty((len(draws), *shape)), drawn.starts.tolist()
        for i, member in enumerate(draws.members):
            span, where = slice(starts[i], starts[i + 1]), f"resample {member}"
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
            hint = _INDEX_HINT if self._lost_index else ""
            raise ValueError(
                f"The statistic raised {type(error).__name__} on {where}: {error}{hint}"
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


def _is_from_library(function: Callable[..., Any]) -> bool:
    """Whether it is NumPy's or SciPy's own, and so known to keep the lines of a batch apart.

    No trial can show that of other functions: one that mixes the lines may pass on tied data.
    """
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__name__", "")
    libraries = map(sys.modules.get, ("numpy", "numpy.linalg", "numpy.ma", "scipy.stats"))
    return any(getattr(library, name, None) is function for library in libraries)


def _take(data: Any, rows: NDArray[Any]) -> Any:
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype == np.float64:
        resample = np.empty(len(rows))
        _gather(data, rows, resample)
        return resample
    if isinstance(data, np.ndarray):
        return data.take(rows, axis=0)
    if hasattr(data, "iloc"):
        # Drawn labels repeat, and in aligning two columns pandas would pair every copy of a row
        # with every other.
        if data.ndim == 1:  # Much quicker than taking the labels too.
            return type(data)(data.array.take(rows), dtype=data.dtype, name=data.name, copy=False)
        return data.take(rows).reset_index(drop=True)
    return data.take(rows) if hasattr(data, "take") else data[rows]  # Arrow; Polars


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
