"""The statistics that run compiled, on a whole batch of resamples at a time."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._compiled.jit import inline, kernel
from ..bagging import Draws, Resampling, RowLists, samplers
from .arguments import Floats, as_floats, as_proportions, check_choice

# Each name's one option, if it has any, and the default.
OPTIONS: dict[str, dict[str, float | None]] = {
    "mean": {},
    "median": {},
    "quantile": {"q": None},
    "var": {"ddof": 0},
    "std": {"ddof": 0},
    "mad": {},
    "trimmed_mean": {"share": 0.2},
}
_QUANTILE, _TRIMMED_MEAN, _MAD = range(3)
_KINDS = {
    "median": _QUANTILE,
    "quantile": _QUANTILE,
    "trimmed_mean": _TRIMMED_MEAN,
    "mad": _MAD,
}
_NO_WEIGHTS = np.empty(0)


class NamedStatistic:
    """Maps draws to replicates: resamples, by levels if ``q`` has several, by columns if any.

    Attributes
    ----------
    on_whole_sample : array
        The statistic of the data.
    labels : array-like or None
        The names of the columns, or else the levels.
    lower_bound : float
        0 for a measure of spread, which no interval may go below.
    quantile_levels : tuple of float
        The levels, if it is a quantile.
    """

    def __init__(self, data: Any, name: str, options: Mapping[str, Any]) -> None:
        check_choice(name, "statistic, unless it is a function,", OPTIONS)
        values = as_floats(data, "data")
        if values.ndim not in (1, 2):
            raise ValueError(f"data must be one column or a table, but has shape {values.shape}")
        if not np.isfinite(values).all():
            row = np.argwhere(~np.isfinite(values))[0, 0]
            raise ValueError(
                f"data is missing or infinite in row {row} (counting from 0): drop such rows first"
            )
        option = _read_option(name, options)
        self.shape = option.shape + values.shape[1:]
        summary = _OrderStatistics if name in _KINDS else _Moments
        self._columns = [summary(x, name, option.flatten()) for x in np.atleast_2d(values.T)]
        everything = Resampling(samplers.Everything(), len(values), seed=0).draws(range(1))
        self.on_whole_sample = self(everything)[0]
        self.labels = getattr(data, "columns", options.get("q"))
        self.lower_bound = 0.0 if name in ("var", "std", "mad") else -np.inf
        self.quantile_levels = tuple(option.ravel().tolist()) if name == "quantile" else ()

    def __call__(self, draws: Draws) -> Floats:
        """The statistic of each resample."""
        weights = _NO_WEIGHTS if draws.weights is None else draws.weights
        columns = [column(draws.drawn, weights) for column in self._columns]
        return np.stack(columns, axis=-1).reshape(len(draws), *self.shape)


def _read_option(name: str, given: Mapping[str, Any]) -> Floats:
    options = OPTIONS[name] | dict(given)
    if len(options) > len(OPTIONS[name]):
        takes = next(map(repr, OPTIONS[name]), "nothing")
        raise ValueError(f"{name!r} takes {takes} in statistic_kwargs: got {dict(given)}")
    if name == "quantile":
        if options["q"] is None:
            raise ValueError("'quantile' needs its level, as in statistic_kwargs={'q': 0.9}")
        return as_proportions(options["q"], "q")
    for key, value in options.items():
        limit = 0.5 if key == "share" else np.inf
        if not (isinstance(value, Real) and 0 <= float(value) < limit):
            raise ValueError(f"{key} must be a number from 0 to under {limit}: got {value!r}")
    return np.array(next(iter(options.values()), 0.5), np.float64)  # 0.5 is the median's level


class _Moments:
    """The mean, variance or standard deviation of one column."""

    def __init__(self, x: Floats, name: str, ddof: Floats) -> None:
        # Sums around a typical value lose no digits to an offset, and none at all on a constant.
        some = np.sort(x[:: len(x) // 100 + 1])
        self.centre = some[len(some) // 2]
        self.deviations, self.name, self.ddof = x - self.centre, name, float(ddof[0])

    def __call__(self, drawn: RowLists, weights: Floats) -> Floats:
        results = np.empty(len(drawn.starts) - 1)
        _moments(self.deviations, drawn, weights, self.name != "mean", self.ddof, results)
        if self.name == "mean":
            results += self.centre
        return np.sqrt(results) if self.name == "std" else results


class _OrderStatistics:
    """A statistic of one column's sorted values. They are sorted once, and resamples counted."""

    def __init__(self, x: Floats, name: str, levels: Floats) -> None:
        order = x.argsort()
        self.values, self.kind, self.levels = x[order], _KINDS[name], levels
        self.ranks = np.empty(len(x), np.uint32)
        self.ranks[order] = np.arange(len(x), dtype=np.uint32)

    def __call__(self, drawn: RowLists, weights: Floats) -> Floats:
        n, sizes = len(self.values), np.diff(drawn.starts)
        results = np.empty((len(sizes), len(self.levels)))
        if len(weights) or 32 * sizes.max() > n:
            column, scratch = (self.values, self.ranks), np.empty((3, n))
            _over_all_ranks(column, drawn, weights, self.kind, self.levels, scratch, results)
        else:  # Sorting small resamples is quicker than passing over all ranks.
            offsets = np.arange(len(sizes) + 1) << 32
            keys = offsets[:-1].repeat(sizes) | self.ranks[drawn.rows]
            keys, counts = np.unique(keys, return_counts=True)
            values = self.values[keys.astype(np.uint32)]
            runs = values, counts.astype(np.float64), keys.searchsorted(offsets)
            _over_drawn_ranks(runs, self.kind, self.levels, np.empty((2, sizes.max())), results)
        return results


@kernel
def _moments(
    x: Floats, drawn: RowLists, weights: Floats, variance: bool, ddof: float, results: Floats
) -> None:
    for resample in range(len(results)):
        start, stop = drawn.starts[resample], drawn.starts[resample + 1]
        rows, row_weights = drawn.rows[start:stop], weights[start:stop]
        total = row_weights.sum() if len(row_weights) else float(len(rows))
        results[resample] = mean = _power_sum(x, rows, row_weights, 0.0, False) / total
        if variance:
            squares = _power_sum(x, rows, row_weights, mean, True)
            results[resample] = squares / (total - ddof) if total > ddof else np.nan


@inline
def _power_sum(x: Floats, rows: Any, weights: Floats, centre: float, square: bool) -> float:
    """The weighted sum of the rows' deviations from a centre, or of their squares."""
    a = b = c = d = 0.0  # Four sums, so that no addition waits for the one before.
    unrolled = 0 if len(weights) else len(rows) // 4
    for i in range(unrolled):
        a += _power(x[np.uint32(rows[4 * i])] - centre, square)
        b += _power(x[np.uint32(rows[4 * i + 1])] - centre, square)
        c += _power(x[np.uint32(rows[4 * i + 2])] - centre, square)
        d += _power(x[np.uint32(rows[4 * i + 3])] - centre, square)
    for i in range(4 * unrolled, len(rows)):
        a += _power(x[rows[i]] - centre, square) * (weights[i] if len(weights) else 1.0)
    return (a + b) + (c + d)


@inline
def _power(value: float, square: bool) -> float:
    return value * value if square else value


@kernel
def _over_all_ranks(
    column: tuple[Floats, NDArray[np.uint32]],
    drawn: RowLists,
    weights: Floats,
    kind: int,
    levels: Floats,
    scratch: Floats,
    results: Floats,
) -> None:
    values, ranks = column
    counts = scratch[2]
    for resample in range(len(results)):
        start, stop = drawn.starts[resample], drawn.starts[resample + 1]
        rows, row_weights = drawn.rows[start:stop], weights[start:stop]
        counts[:] = 0
        for i in range(len(rows)):
            counts[ranks[np.uint32(rows[i])]] += row_weights[i] if len(row_weights) else 1.0
        total = row_weights.sum() if len(row_weights) else float(len(rows))
        for i, level in enumerate(levels):
            results[resample, i] = _of_sorted(values, counts, total, kind, level, scratch)


@kernel
def _over_drawn_ranks(
    runs: tuple[Floats, Floats, NDArray[np.intp]],
    kind: int,
    levels: Floats,
    scratch: Floats,
    results: Floats,
) -> None:
    all_values, all_counts, starts = runs
    for resample in range(len(results)):
        start, stop = starts[resample], starts[resample + 1]
        values, counts = all_values[start:stop], all_counts[start:stop]
        total = counts.sum()
        for i, level in enumerate(levels):
            results[resample, i] = _of_sorted(values, counts, total, kind, level, scratch)


@inline
def _of_sorted(
    values: Floats, counts: Floats, total: float, kind: int, level: float, scratch: Floats
) -> float:
    """Each is a mean over a window of the sorted resample. A window of 1 interpolates."""
    if kind == _TRIMMED_MEAN:
        cut = np.floor(level * total)
        return _window_mean(values, counts, cut, total - 2 * cut)
    start = level * (total - 1)
    quantile = _window_mean(values, counts, start, 1.0)
    if kind == _QUANTILE:
        return quantile
    distances, their_counts = scratch[0], scratch[1]
    right = np.searchsorted(values, quantile)
    left, n, passed = right - 1, 0, 0.0
    while passed < start + 1 and n < len(values):  # Merge outwards from the median.
        below = quantile - values[left] if left >= 0 else np.inf
        above = values[right] - quantile if right < len(values) else np.inf
        go_left = int(right == len(values) or below < above)
        distances[n], their_counts[n] = min(below, above), counts[left if go_left else right]
        passed += their_counts[n]
        left, right, n = left - go_left, right + 1 - go_left, n + 1
    return _window_mean(distances[:n], their_counts, start, 1.0)


@inline
def _window_mean(values: Floats, counts: Floats, start: float, width: float) -> float:
    """The mean of a stretch of the sorted values, each as wide as its count."""
    first, passed = 0, counts[0]
    while passed <= start and first + 1 < len(values):
        first += 1
        passed += counts[np.uint64(first)]
    rise, room = 0.0, width - (passed - start)
    for i in range(first + 1, len(values)):
        if room <= 0:
            break
        rise += min(counts[np.uint64(i)], room) * (values[np.uint64(i)] - values[first])
        room -= counts[np.uint64(i)]
    return float(values[first] + rise / width)
