"""Will bagging help this learner? Split its error into what averaging removes and what stays."""

from __future__ import annotations

import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.validation import has_fit_parameter

from .._results import Result, Table
from ..data import encode_groups, no_input_warnings
from ..estimators import BaggingClassifier, BaggingRegressor
from ..fitting import as_seed
from ..members.tables import as_indexable, take
from ..tasks import MultiClassification

if TYPE_CHECKING:
    import pandas as pd

_CELLS_PER_BLOCK = 2**22  # Members by rows by outputs held at once.
_MEASURES = {"classification": "misclassified share", "regression": "mean squared error"}
_FIGURES = {
    "member_error": "Error of one member",
    "variance": "  variance: averaging removes it",
    "bagged_error": "  bias and noise: the error after bagging",
    "single_error": "Error without bagging",
    "gain": "Gain from bagging",
    "gain_std_error": "  its standard error",
}


@dataclass(frozen=True, repr=False, eq=False)
class BiasVariance(Result):
    """Held-out errors of a learner: mean squared errors, or misclassified shares.

    Attributes
    ----------
    learner, measure : str
        What was judged, and by what.
    member_error : float
        The mean error of the learner fitted to one resample: ``variance + bagged_error``.
    bagged_error : float
        The error of the members' mean or vote. It is bias and noise, which one data set cannot
        tell apart.
    single_error : float
        The error of the learner fitted once, without resampling.
    gain_std_error : float
        The standard error of ``gain`` over rows, or over groups.
    gain_interval : tuple of float
        An approximate 95% confidence interval of ``gain``.
    """

    learner: str
    measure: str
    member_error: float
    bagged_error: float
    single_error: float
    gain_std_error: float
    gain_interval: tuple[float, float]

    @property
    def variance(self) -> float:
        """The part of a member's error that aggregating removes.

        In regression it is the variance of the members' predictions. For classes it can be
        negative: where most members are wrong, the vote always is.
        """
        return self.member_error - self.bagged_error

    @property
    def gain(self) -> float:
        """The error that bagging saves. Resampling adds variance, so it is mostly below that."""
        return self.single_error - self.bagged_error

    @property
    def helps(self) -> bool:
        """Whether bagging lowers the error by over 1%, and by more than chance explains."""
        return self._matters and self.gain_interval[0] > 0

    @property
    def _matters(self) -> bool:
        # The interval knows nothing of luck in the resamples, which can fake a small change.
        return abs(self.gain) > 0.01 * self.single_error

    def to_frame(self) -> pd.DataFrame:
        """One row of figures, labelled by the learner; stack several to compare them."""
        import pandas as pd

        return pd.DataFrame({name: getattr(self, name) for name in _FIGURES}, [self.learner])

    def blocks(self) -> list[str | Table]:
        """The figures, and the answer in words."""
        rows = [(caption, f"{getattr(self, name):.4g}") for name, caption in _FIGURES.items()]
        verdict = "Bagging makes little or no difference to this learner on these data."
        if self.helps:
            verdict = f"Bagging helps: it cuts the error by {self.gain / self.single_error:.1%}."
        elif self._matters and self.gain_interval[1] < 0:
            verdict = "Bagging makes this learner worse on these data."
        return [f"{self.learner}: {self.measure} on held-out rows", Table([], rows), verdict]


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    n_resamples: int = 50,
    n_folds: int = 5,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> BiasVariance:
    """Measure how much of a learner's error bagging can remove.

    Each fold is predicted by the learner fitted once to the other folds, and by the learner
    fitted to resamples of them. Out-of-bag rows would not do: they cannot judge the first.

    Parameters
    ----------
    estimator : object
        Any scikit-learn classifier, regressor or Pipeline. It is copied, not changed.
    X, y : array-like or data frame
    groups : array-like, optional
        Rows that belong together. Folds and resamples keep each group whole.
    n_resamples, n_folds : int
        The learner is fitted ``n_folds * (n_resamples + 1)`` times.
    random_state, n_jobs
        As for `BaggingClassifier`.

    Returns
    -------
    BiasVariance

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> bw.bias_variance(bw.DecisionTreeRegressor(), X, y, random_state=0).helps
    True
    """
    bagging = _bagging_for(estimator)
    for name, count in (("n_resamples", n_resamples), ("n_folds", n_folds)):
        if not isinstance(count, numbers.Integral) or count < 2:
            raise ValueError(f"{name} must be a whole number of at least 2, not {count!r}.")
    X = as_indexable(X)
    n_rows = X.shape[0]
    task, target = bagging.task.read(y, n_rows)
    if isinstance(task, MultiClassification):
        raise ValueError("y has several columns of classes. Pass one at a time.")
    y = task.as_given(target)
    groups = encode_groups(groups, n_rows)
    units = np.arange(n_rows) if groups is None else groups
    n_units = int(units.max(initial=-1)) + 1
    if n_units < max(n_folds, 4):
        raise ValueError(
            f"{n_folds} folds need at least {max(n_folds, 4)} "
            f"{'rows' if groups is None else 'groups'}, but there are {n_units}. Lower n_folds, "
            "or bring more data."
        )

    rng = np.random.default_rng(as_seed(random_state))
    folds = (rng.permutation(n_units) % n_folds)[units]
    size = max(1, _CELLS_PER_BLOCK // (n_resamples * task.n_outputs))
    losses = np.empty((3, n_rows))
    for fold in range(n_folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        seed = int(rng.integers(2**31))
        bag = bagging(estimator, n_resamples, oob_score=False, n_jobs=n_jobs, random_state=seed)
        fold_data = take(X, train), y[train]
        grouping = {} if groups is None else {"groups": groups[train]}
        bag.fit(*fold_data, **grouping)
        single = _seeded(estimator, seed)
        single.fit(*fold_data, **(grouping if has_fit_parameter(single, "groups") else {}))
        for rows in np.split(test, range(size, len(test), size)):
            losses[:, rows] = _losses(bag, single, take(X, rows), y[rows])

    member_error, bagged_error, single_error = losses.mean(axis=1).tolist()
    gain = single_error - bagged_error
    deviations = np.bincount(units, losses[2] - losses[1] - gain)
    std_error = float(deviations.std(ddof=1) * np.sqrt(n_units) / n_rows)
    # The floor keeps rounding from passing for a gain where the learner is exact either way.
    floor = 1e-12 * float(target.var(axis=0).mean())
    margin = max(float(special.stdtrit(n_units - 1, 0.975)) * std_error, floor)
    return BiasVariance(
        type(estimator).__name__,
        _MEASURES[task.name],
        member_error,
        bagged_error,
        single_error,
        std_error,
        (gain - margin, gain + margin),
    )


def _bagging_for(estimator: Any) -> type[BaggingClassifier | BaggingRegressor]:
    is_instance = hasattr(type(estimator), "__sklearn_tags__")
    if not (is_instance and (is_classifier(estimator) or is_regressor(estimator))):
        raise TypeError(
            "bias_variance needs a classifier or a regressor, such as DecisionTreeRegressor(), "
            f"but got {estimator!r:.60}."
        )
    return BaggingClassifier if is_classifier(estimator) else BaggingRegressor


def _seeded(estimator: Any, seed: int) -> Any:
    """A copy in which every source of randomness has this seed."""
    names = [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]
    return clone(estimator).set_params(**dict.fromkeys(names, seed))


@no_input_warnings()
def _losses(bag: Any, single: Any, X: Any, truth: NDArray[Any]) -> list[NDArray[Any]]:
    """For each row: the members' mean loss, that of their mean or vote, and the single fit's."""
    members, alone = bag.predict_members(X), np.reshape(single.predict(X), truth.shape)
    if is_classifier(bag):
        votes = (members.argmax(axis=2)[..., None] == np.arange(members.shape[2])).mean(axis=0)
        wrong = bag.classes_ != truth[:, None]
        winners = bag.classes_[votes.argmax(axis=1)]
        return [(votes * wrong).sum(axis=1), winners != truth, alone != truth]
    misses = members - truth
    squares = (misses**2).mean(axis=0), misses.mean(axis=0) ** 2, (alone - truth) ** 2
    return [each.reshape(len(truth), -1).mean(axis=1) for each in squares]
