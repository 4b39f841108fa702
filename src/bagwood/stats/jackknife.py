"""BCa's acceleration, from the statistic with parts of the sample left out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..bagging import Draws, Resampling, RowLists, samplers
from .arguments import Floats

# More units than this are left out in random folds, which keeps the cost linear.
_MOST_FOLDS = 1000


class LeaveOut(Resampling):
    """Draw ``b`` is the sample without fold ``b`` of the units: rows, groups or blocks."""

    def __init__(self, original: Resampling) -> None:
        super().__init__(samplers.Everything(), original.n_rows, seed=original.seed)
        units = np.arange(self.n_rows) if original.group_of_row is None else original.group_of_row
        if isinstance(original.sampler, samplers.Block):
            units = units // original.sampler.length
        n_units = int(units.max()) + 1
        self.n_folds = min(n_units, _MOST_FOLDS)
        if n_units > _MOST_FOLDS:
            units = (np.random.default_rng(self.seed).permutation(n_units) % _MOST_FOLDS)[units]
        self._fold_of_row = units.astype(np.int16)

    def draws(self, members: range) -> Draws:
        """All rows, in order, but for one fold each."""
        in_fold = self._fold_of_row == np.array(members, np.int16)[:, None]
        nothing = RowLists.join(np.empty((len(members), 0)))
        folds = Draws(
            members, np.zeros(len(members), np.uint64), self.n_rows, nothing, barred=in_fold
        )
        return replace(folds, drawn=folds.held_out, barred=None)


def acceleration(replicate: Callable[[Resampling, int], Floats], original: Resampling) -> Floats:
    """A sixth of the skewness of the units' influence; 0 where it has none, as on ties."""
    folds = LeaveOut(original)
    values = replicate(folds, folds.n_folds)
    with np.errstate(all="ignore"):
        influence = (values - values[0]).mean(axis=0) - (values - values[0])
        influence /= np.abs(influence).max(axis=0)
        skewness = (influence**3).sum(axis=0) / (influence**2).sum(axis=0) ** 1.5
    return np.where(np.isfinite(skewness), skewness / 6, 0.0)
