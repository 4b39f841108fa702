"""Breiman's out-of-bag permutation importance, and the mean decrease in impurity."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._results import Result, Table
from ..bagging import Threads, Truth, count_threads, run_members
from ..estimators.class_weights import weigh_classes
from ..estimators.fitted import fitted_state
from ..estimators.parameters import as_seed
from ..estimators.recall import recall_training
from ..estimators.settings import Configured
from .permuting import Tally, Trial

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]

_ROWS_SHOWN = 30
_CLASSES_SHOWN = 6


@dataclass(frozen=True, repr=False, eq=False)
class Importance(Result):
    """What `oob_importance` found. Arrays follow ``features``; tables put the largest first.

    Attributes
    ----------
    features : tuple of str
        The inputs in their order. A named group stands where its first column stood.
    loss : str
        What rises: "error rate", "mean squared error" or, for several outputs of classes,
        "Brier score".
    mean : array
        The mean rise in a member's out-of-bag loss when the input is permuted.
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
    """

    features: tuple[str, ...]
    loss: str
    mean: Floats
    std_error: Floats
    classes: NDArray[Any] | None
    class_mean: Floats | None
    class_std_error: Floats | None
    impurity: Floats | None
    criterion: str | None
    n_members: int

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
        """One row for each input, largest first; each column is named for its measure."""
        import pandas as pd

        columns = {
            "permutation_mean": self.mean,
            "permutation_std_error": self.std_error,
            "permutation_scaled": self.scaled,
        }
        columns |= {f"permutation_class_{name}": line for name, line in self._by_class().items()}
        if self.impurity is not None:
            columns["impurity_decrease"] = self.impurity
        return pd.DataFrame(columns, pd.Index(self.features, name="feature")).iloc[self._order()]

    def blocks(self) -> Sequence[str | Table]:  # noqa: D102
        columns = {"permutation": self.mean, "std error": self.std_error, "scaled": self.scaled}
        legend = (
            f"Permutation importance: the mean rise in a member's out-of-bag {self.loss} when the "
            f"input is shuffled, over {self.n_members:,} members.\nScaled: divided by its "
            "standard error."
        )
        if self.impurity is not None:
            columns["impurity"] = self.impurity
            legend += f"\nImpurity: a tree's mean decrease in {self.criterion}, on its own rows."
        blocks: list[str | Table] = [legend, self._table(columns)]
        if 0 < len(by_class := self._by_class()) <= _CLASSES_SHOWN:
            blocks += [
                "Permutation importance among the rows of each class:",
                self._table(by_class),
            ]
        if len(self.features) > _ROWS_SHOWN:
            blocks.append(f"{len(self.features) - _ROWS_SHOWN:,} more inputs are in to_frame().")
        return blocks

    def _by_class(self) -> dict[str, Floats]:
        if self.classes is None or self.class_mean is None:
            return {}
        return dict(zip(map(str, self.classes), self.class_mean.T, strict=True))

    def _order(self) -> NDArray[np.intp]:
        return np.argsort(-self.mean, kind="stable")

    def _table(self, columns: Mapping[str, Floats]) -> Table:
        shown = self._order()[:_ROWS_SHOWN]
        cells = [_formatted(values[shown]) for values in columns.values()]
        return Table(["", *columns], [*zip((self.features[i] for i in shown), *cells, strict=True)])


def oob_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    feature_groups: Mapping[str, Sequence[str | int]] | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Importance:
    """How much worse each member predicts its out-of-bag rows when an input is shuffled.

    Parameters
    ----------
    model : fitted forest or bagged learner
    X, y
        The rows that it was fitted on, in the same order. That is checked.
    feature_groups : dict, optional
        Names for lists of columns (names or positions) that are shuffled together, such as
        ``{"place": ["latitude", "longitude"]}``. Other columns stand alone.
    sample_weight, groups : array-like, optional
        As given to ``fit``. A model that was loaded from a file needs them again.
    random_state : int, RandomState or Generator, optional
        By default the shuffles follow from the model's own seed.
    n_jobs : int, optional
        The number of threads; by default the model's. It never changes a result.

    Returns
    -------
    Importance

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> forest = bw.RandomForestRegressor(random_state=0).fit(X, y)
    >>> sorted(bw.oob_importance(forest, X, y).to_frame().index[:2])
    ['bmi', 's5']
    """
    state = fitted_state(model)
    if not hasattr(model, "n_estimators"):
        raise ValueError(
            "A single tree has no out-of-bag rows. Read its feature_importances_, or use a forest."
        )
    names, group_of_feature = _group_features(state.schema.labels, feature_groups or {})
    data, resampling = recall_training(model, X, y, sample_weight, groups)
    weights = data.weights
    if weights is None and resampling.weights is not None:
        by_class = weigh_classes(model._class_weight(), data.target, None)
        if by_class is None:
            weights = resampling.weights
        elif not np.array_equal(by_class, resampling.weights):  # They never enter a score.
            raise ValueError(
                "The model keeps its sample_weight only mixed with its class weights. Pass the "
                "same sample_weight that it was fitted with."
            )
    seed = 0 if random_state is None else as_seed(random_state)
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)
    trial = Trial(
        state.members, data.X, Truth(data.y, data.n_classes, weights), group_of_feature, salt
    )
    threads = Threads(count_threads(model.n_jobs if n_jobs is None else n_jobs))

    tally = Tally(len(group_of_feature), len(names), data.n_classes)
    members = range(len(state.members) if resampling.leaves_rows_out else 0)
    for findings in run_members(
        Configured(trial), resampling, members, batch_size=trial.batch_size, executor=threads
    ):
        tally.add(findings)
    if not tally.n_members[0]:
        raise ValueError(
            "No member left any row out, so there are no out-of-bag rows to permute. Fit with "
            "bootstrap=True, or use scikit-learn's permutation_importance on held-out rows."
        )
    mean, std_error = tally.mean_and_error()
    criterion = getattr(state.members, "criterion", None)
    squared = "Brier score" if state.classes else "mean squared error"
    return Importance(
        features=names,
        loss="error rate" if data.n_classes else squared,
        mean=mean[:, 0],
        std_error=std_error[:, 0],
        classes=state.classes[0] if data.n_classes else None,
        class_mean=mean[:, 1:] if data.n_classes else None,
        class_std_error=std_error[:, 1:] if data.n_classes else None,
        impurity=criterion and np.bincount(group_of_feature, tally.gains) / len(members),
        criterion=criterion and criterion.replace("_", " ").replace("gini", "the Gini index"),
        n_members=int(tally.n_members[0]),
    )


def _group_features(
    labels: Sequence[str], groups: Mapping[str, Sequence[str | int]]
) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """The names of the groups and of the columns left alone, and each column's place in them."""
    if not isinstance(groups, Mapping):
        raise TypeError("feature_groups must be a dict from each group's name to its columns.")
    position: dict[Any, int] = {j: j for j in range(len(labels))}
    position |= {label: j for j, label in enumerate(labels)}
    named: dict[int, str] = {}
    for name, columns in groups.items():
        if not (listed := [columns] if isinstance(columns, str | int) else list(columns)):
            raise ValueError(f"The feature group {name!r} is empty. Give it columns, or drop it.")
        for column in listed:
            if column not in position or isinstance(column, bool):
                raise ValueError(
                    f"The feature group {name!r} holds {column!r}, which is neither the name nor "
                    f"the position of one of the model's {len(labels):,} inputs."
                )
            if (other := named.setdefault(position[column], str(name))) != str(name):
                raise ValueError(
                    f"Column {column!r} is in the feature groups {other!r} and {name!r}. Call "
                    "oob_importance once for each way of grouping."
                )
    if taken := {label for j, label in enumerate(labels) if j not in named} & {*named.values()}:
        raise ValueError(f"{taken.pop()!r} names both a feature group and a column outside it.")
    place: dict[str, int] = {}
    places = [place.setdefault(named.get(j, label), len(place)) for j, label in enumerate(labels)]
    return tuple(place), np.array(places, np.intp)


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
