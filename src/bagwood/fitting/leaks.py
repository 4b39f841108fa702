"""Inputs that give the answer away: copies of the target, however recoded, rescaled or cut.

Every fit asks, so a glance at a few rows clears most columns at once, and only the rest are read.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.sparse import as_dense, filled_columns
from ..tasks import Classification, TrainingData

Sides = tuple[NDArray[np.intp], NDArray[np.intp]]

_GLANCED_ROWS = 64  # A count of them fits in a byte.
_READ_ROWS = 2_000
_MOST_READ_COLUMNS = 20
_LEAST_EVIDENCE = 10  # Rows that a guess would get wrong, or steps that could go either way.
_FEW_VALUES = 10  # A numeric target with no more is checked as classes are.
_SLIPS = 0.02  # The share of that evidence which a copy may contradict.


def find_leaks(data: TrainingData) -> tuple[int, ...]:
    """The inputs that alone fix a column of the target.

    Examples
    --------
    >>> import bagwood as bw
    >>> y = np.arange(50.0)
    >>> find_leaks(bw.DecisionTreeRegressor().prepare(np.c_[y % 7, np.exp(-y)], y))
    (1,)
    """
    if (X := data.matrix) is None:
        return ()
    is_category = np.zeros(X.shape[1], np.bool_)
    if data.schema.levels or not data.encoded:  # Else there is none, and wide tables are spared.
        is_category[:] = [kind == "category" for kind in data.schema.kinds]
    find = _class_leaks if isinstance(data.task, Classification) else _number_leaks
    return tuple(sorted({j for y in data.target.T for j in find(X, y, is_category)}))


def _number_leaks(X: NDArray[Any], y: NDArray[Any], is_category: NDArray[np.bool_]) -> list[int]:
    rows = _spread(len(y), _READ_ROWS)
    rows = rows[np.argsort(y[rows])]
    changes = y[rows[1:]] != y[rows[:-1]]
    if np.count_nonzero(changes) < _FEW_VALUES:
        return _class_leaks(X, np.unique(y, return_inverse=True)[1], is_category)
    distinct = rows[np.append(True, changes)]
    columns, glanced = filled_columns(X[distinct[_spread(len(distinct), _GLANCED_ROWS)]])
    rises, falls = _steps(glanced)
    suspects = columns[np.minimum(rises, falls) < 0.15 * np.maximum(rises, falls) - 0.5]
    copies = [
        j for j in suspects[:_MOST_READ_COLUMNS].tolist() if _same_order(_read(X, distinct, j))
    ]
    categories = np.flatnonzero(is_category).tolist()
    return copies + [j for j in categories if _are_bands(_read(X, rows, j))]


def _read(X: Any, rows: NDArray[np.intp], j: int) -> NDArray[Any]:
    return as_dense(X[rows, np.full(len(rows), j)])


def _spread(n: int, most: int) -> NDArray[np.intp]:
    """Up to `most` positions, evenly spread among n."""
    return np.arange(min(n, most)) * n // min(n, most)


def _steps(values: NDArray[Any]) -> tuple[Any, Any]:
    """How often each column rises from one row to the next, and how often it falls."""
    return (values[1:] > values[:-1]).sum(axis=0), (values[1:] < values[:-1]).sum(axis=0)


def _same_order(x: NDArray[Any]) -> bool:
    """Whether values, listed by rising target, run one way but for slips or a trace of noise."""
    x = x[~np.isnan(x)]
    against, along = sorted(_steps(x))
    if along < _LEAST_EVIDENCE - 1:
        return False
    if against <= _SLIPS * along:
        return True
    return bool(abs(np.corrcoef(np.argsort(x), np.arange(len(x)))[0, 1]) > 0.9999)


def _are_bands(levels: NDArray[Any]) -> bool:
    """Whether many levels, listed by rising target, each come in one run, as price bands do."""
    levels = levels[~np.isnan(levels)]
    n_runs = 1 + np.count_nonzero(np.diff(levels))
    return bool(_FEW_VALUES <= n_runs <= len(levels) / 10 and n_runs == len(np.unique(levels)))


def _class_leaks(X: NDArray[Any], y: NDArray[Any], is_category: NDArray[np.bool_]) -> list[int]:
    first, *others = np.argsort(-np.bincount(y), kind="stable").tolist()
    sides = _one_against_rest(y, first)
    if len(sides[1]) < _LEAST_EVIDENCE:
        return []
    suspect = _sets_apart(X, sides, is_category)
    if suspect.any() and len(others) > 1:  # One class may merely be easy.
        suspect &= _sets_apart(X, _one_against_rest(y, others[0]), is_category)
    rows = np.concatenate([side[_spread(len(side), _READ_ROWS // 2)] for side in sides])
    return [
        j
        for j in np.flatnonzero(suspect)[:_MOST_READ_COLUMNS].tolist()
        if _fixes_class(_read(X, rows, j), y[rows], is_category[j])
    ]


def _one_against_rest(y: NDArray[Any], k: int) -> Sides:
    """The rows of a class, and the others. Sampling each apart keeps rare classes in view."""
    return np.flatnonzero(y == k), np.flatnonzero(y != k)


def _sets_apart(X: NDArray[Any], sides: Sides, is_category: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each column, whether at a glance the two sides share no values."""
    rows = [side[_spread(len(side), _GLANCED_ROWS)] for side in sides]
    columns, glanced = filled_columns(X[np.concatenate(rows)])
    ours, others = np.split(glanced, [len(rows[0])])
    # A cut input has a range to itself in each class. A copy has one value there, slips aside.
    apart = ~((others >= np.fmin.reduce(ours)) & (others <= np.fmax.reduce(ours))).any(axis=0)
    usual = np.where(ours[0] == ours[-1], ours[0], ours[len(ours) // 2])
    constant = (ours == usual).sum(axis=0, dtype=np.uint8) > len(ours) // 2
    constant &= (others == usual).sum(axis=0, dtype=np.uint8) <= 2
    for j in np.flatnonzero(is_category[columns]).tolist():
        apart[j] = set(ours[:, j].tolist()).isdisjoint(others[:, j].tolist())
    suspect = np.zeros(X.shape[1], np.bool_)
    suspect[columns] = constant | apart
    return suspect


def _fixes_class(x: NDArray[Any], y: NDArray[Any], is_category: bool) -> bool:
    filled = ~np.isnan(x)
    if len(np.unique(y)) == 2 and len(np.unique(2 * y + filled)) == 2 and 0 < filled.mean() < 1:
        return True  # It is filled in for one class only, like the date of leaving.
    x, y = x[filled], y[filled]
    evidence = len(y) - np.bincount(y).max(initial=0)
    if evidence < _LEAST_EVIDENCE:
        return False
    values, codes = np.unique(x, return_inverse=True)
    cells, sizes = np.unique(y * len(values) + codes, return_counts=True)
    right = np.zeros(len(values), np.intp)
    np.maximum.at(right, cells % len(values), sizes)
    slips, n_classes = len(y) - right.sum(), len(np.unique(y))
    if len(values) <= n_classes and 2 * n_classes <= len(y):
        return bool(slips <= _SLIPS * evidence)
    if slips:
        return False
    if is_category:
        return 20 * len(values) <= len(y)  # Rare levels would each have one class by chance.
    return _is_cut(values, (cells // len(values))[np.argsort(cells % len(values))], n_classes)


def _is_cut(values: NDArray[Any], classes: NDArray[Any], n_classes: int) -> bool:
    """Whether classes are ranges of sorted values that touch, unlike well-separated clusters."""
    cuts, gaps = np.flatnonzero(np.diff(classes)), np.diff(values)
    if len(cuts) >= n_classes or len(values) < 4 * n_classes:
        return False
    widths, gaps[cuts] = gaps[cuts], 0
    nearby = [gaps[max(cut - 10, 0) : cut + 11].max() for cut in cuts.tolist()]
    return bool((widths <= 2 * np.array(nearby)).all())
