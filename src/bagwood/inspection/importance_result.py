"""What shuffling a model's inputs showed, and how that prints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._results import Result, Table
from ..tasks.task import Floats
from .significance import passes_holm

if TYPE_CHECKING:
    import pandas as pd


_ROWS_SHOWN = 30
_CLASSES_SHOWN = 6


@dataclass(frozen=True, repr=False, eq=False)
class Importance(Result):
    """What `oob_importance` found. Arrays follow ``features``; tables put the largest first.

    Attributes
    ----------
    features : tuple of str
        The inputs in their order. A named group stands where its first column stood.
    forest_mean : array
        The rise in the whole forest's out-of-bag loss when the input is shuffled.
    forest_std_error : array
        Its standard error over the rows, or over groups or blocks of them.
    p_value : array
        The chance of so large a rise, were the input noise. See also `significant`.
    forest_loss : str
        The name of that loss, such as "Brier score" or "mean squared error".
    loss : str
        A single member's loss: "error rate", "mean squared error" or, for several outputs of
        classes, "Brier score".
    mean : array
        Breiman's measure: the mean rise in a member's out-of-bag loss.
    std_error : array
        Its standard error over the members; NaN if only one had out-of-bag rows.
    classes : array or None
    class_mean, class_std_error : array or None
        Features by classes: the same, among the rows of each class.
    impurity : array or None
        For bagwood's trees, the mean over trees of the total fall in ``criterion`` times the
        nodes' rows: R's MeanDecreaseGini or IncNodePurity.
    criterion : str or None
    n_members : int
        How many members had out-of-bag rows.
    blended : bool
        Whether the model is a blend. It then counts as its own only member, so ``loss``, ``mean``
        and ``std_error`` repeat the forest's figures.
    """

    features: tuple[str, ...]
    forest_mean: Floats
    forest_std_error: Floats
    p_value: Floats
    forest_loss: str
    loss: str
    mean: Floats
    std_error: Floats
    classes: NDArray[Any] | None = None
    class_mean: Floats | None = None
    class_std_error: Floats | None = None
    impurity: Floats | None = None
    criterion: str | None = None
    n_members: int = 1
    blended: bool = False

    @property
    def significant(self) -> NDArray[np.bool_]:
        """The inputs that stand out from noise, allowing for how many were tried.

        By Holm's test, the chance that any noise input is among them is at most 5%.
        """
        return passes_holm(self.p_value)

    @property
    def scaled(self) -> Floats:
        """``mean / std_error``: what R's ``importance`` prints by default."""
        return _scale(self.mean, self.std_error)

    @property
    def class_scaled(self) -> Floats | None:
        """``class_mean / class_std_error``."""
        if self.class_mean is None or self.class_std_error is None:
            return None
        return _scale(self.class_mean, self.class_std_error)

    def to_frame(self) -> pd.DataFrame:
        """One row for each input: the significant ones first, and then by ``forest_mean``."""
        import pandas as pd

        columns: dict[str, NDArray[Any]] = {
            "forest_mean": self.forest_mean,
            "forest_std_error": self.forest_std_error,
            "p_value": self.p_value,
            "significant": self.significant,
        }
        if not self.blended:
            columns["permutation_mean"] = self.mean
            columns["permutation_std_error"] = self.std_error
            columns["permutation_scaled"] = self.scaled
        columns |= {f"permutation_class_{name}": line for name, line in self._by_class().items()}
        if self.impurity is not None:
            columns["impurity_decrease"] = self.impurity
        return pd.DataFrame(columns, pd.Index(self.features, name="feature")).iloc[self._order()]

    def blocks(self) -> Sequence[str | Table]:  # noqa: D102
        n_inputs, n_passed = len(self.features), int(self.significant.sum())
        measure = f"the forest's out-of-bag {self.forest_loss}"
        if not n_passed:
            return [
                f"No input stands out from noise: shuffling none raises {measure} by more than "
                "chance would.\nAll figures are in to_frame()."
            ]
        shown = self._order()[: min(n_passed, _ROWS_SHOWN)]
        legend = f"Importance: the rise in {measure} when the input is shuffled."
        columns = {
            "importance": _formatted(self.forest_mean[shown]),
            "std error": _formatted(self.forest_std_error[shown]),
            "p-value": ["<0.0001" if p < 1e-4 else f"{p:.4f}" for p in self.p_value[shown]],
        }
        if not self.blended:
            columns["per member"] = _formatted(self.mean[shown])
            legend += (
                f"\nPer member: the mean rise in one member's {self.loss} (Breiman's measure)."
            )
        if self.impurity is not None:
            columns["impurity"] = _formatted(self.impurity[shown])
            legend += f"\nImpurity: a tree's mean decrease in {self.criterion}, on its own rows."
        blocks: list[str | Table] = [legend, self._table(shown, columns)]
        if 0 < len(by_class := self._by_class()) <= _CLASSES_SHOWN:
            columns = {name: _formatted(values[shown]) for name, values in by_class.items()}
            blocks += ["Per member, among the rows of each class:", self._table(shown, columns)]
        if len(shown) < n_inputs:
            blocks.append(
                f"Inputs that stand out from noise: {n_passed:,} of {n_inputs:,}. "
                "All figures are in to_frame()."
            )
        return blocks

    def _by_class(self) -> dict[str, Floats]:
        if self.classes is None or self.class_mean is None:
            return {}
        return dict(zip(map(str, self.classes), self.class_mean.T, strict=True))

    def _order(self) -> NDArray[np.intp]:
        return np.lexsort((-self.forest_mean, ~self.significant))

    def _table(self, shown: NDArray[np.intp], columns: Mapping[str, Sequence[str]]) -> Table:
        names = [self.features[i] for i in shown]
        return Table(["", *columns], [*zip(names, *columns.values(), strict=True)])


def _scale(mean: Floats, std_error: Floats) -> Floats:
    """As in R, an importance on which all members agree is left as it is."""
    return mean / np.where(std_error == 0, 1, std_error)


def _formatted(values: Floats) -> list[str]:
    """With the decimals that give the largest four digits."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0) or 1
    if not 1e-6 < largest < 1e12:
        return [f"{value:.3e}" for value in values]
    decimals = max(0, 3 - int(np.floor(np.log10(largest))))
    return [f"{value:,.{decimals}f}" for value in values]
