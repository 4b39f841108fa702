"""Choosing a model's settings by their out-of-bag loss."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone
from tqdm import tqdm

from .._results import Result, Table
from ..bagging import OutOfBag
from ..data.doubts import warn
from ..estimators.auto_forests import AutoForestModel
from ..estimators.bagging import Bagging
from ..estimators.ensemble import Ensemble
from ..estimators.parameters import is_count
from ..fitting import as_seed, fitted_state
from .pipelines import doubt_about, fit_steps, steps_of, with_last_step
from .scoring import choose_loss

if TYPE_CHECKING:
    import pandas as pd

_LEAF_SIZES = (1, 3, 10)
_MOST_PRINTED = 8


@dataclass(frozen=True, repr=False, eq=False)
class Tuning(Result):
    """The settings that `tune` tried, best first.

    Attributes
    ----------
    best_estimator : estimator
        The model with the best settings, fitted with other resamples than the search used.
    candidates : list of dict
        The settings.
    search_errors : list of float
        Their out-of-bag losses. The first was picked for being low, so it flatters the model.
    loss : str
        What those are, such as "Brier score". A score is negated: "minus roc_auc".
    """

    best_estimator: Any
    candidates: list[dict[str, Any]]
    search_errors: list[float]
    loss: str

    @property
    def best_params(self) -> dict[str, Any]:
        """The settings with the lowest out-of-bag loss."""
        return dict(self.candidates[0])

    def to_frame(self) -> pd.DataFrame:
        """One row for each setting, best first."""
        import pandas as pd

        return pd.DataFrame(self.candidates).assign(search_error=self.search_errors)

    def blocks(self) -> list[str | Table]:
        """The best settings, and a warning against quoting their score."""
        rows = [
            [*map(str, settings.values()), f"{error:.4g}"]
            for settings, error in zip(self.candidates, self.search_errors, strict=True)
        ][:_MOST_PRINTED]
        return [
            f"The best {len(rows)} of {len(self.candidates)} settings. Search error: {self.loss}, "
            "out of bag.",
            Table([*self.best_params, "search error"], rows),
            "The winner was picked for its low error on these rows, so that figure is optimistic, "
            "and so is the out-of-bag error of best_estimator. Judge it on rows that the search "
            "never saw.",
        ]


def tune(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    max_features: Any = None,
    min_samples_leaf: Any = None,
    max_samples: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    random_state: Any = None,
    **parameters: Any,
) -> Tuning:
    """Try every combination of a few settings, and keep the one with the least out-of-bag loss.

    Each costs one fit. A forest's data are read and ranked once for all of them.

    Parameters
    ----------
    estimator : forest or bagged learner
        It is copied, not changed. Its sampler must leave rows out. Of a Pipeline that ends in one,
        the other steps are fitted once, and ``best_estimator`` is a Pipeline too.
    X, y : array-like or data frame
    scoring : str or callable, optional
        One of scikit-learn's scorers or its name, or a function ``metric(y_true, y_pred)``. By
        default the estimator's ``oob_score``, if that is a function; otherwise the Brier score
        under the class weights, or the mean squared error (absolute, for a robust model).
    max_features : list, optional
        The values to try. By default a half, one, two and four times the estimator's.
    min_samples_leaf : list, optional
        By default 1, 3, 10 and the estimator's. Only forests have it.
    max_samples : list, optional
        Resample sizes m. By default the estimator's, a half and a quarter of it; but a
        robust regressor that chooses its own m goes on doing so.
    sample_weight, groups : array-like, optional
        As for ``fit``. With `groups`, the errors are those on whole held-out groups.
    random_state : int, optional
        The seed of the search and of the final fit; by default the estimator's.
    **parameters : lists
        Values to try for any other parameter, such as ``max_depth=[8, None]``.

    Returns
    -------
    Tuning

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> tuned = bw.tune(bw.RandomForestRegressor(50, random_state=0), X, y)
    >>> list(tuned.best_params)
    ['max_features', 'min_samples_leaf', 'max_samples']
    >>> tuned.best_estimator.predict(X).shape
    (442,)
    """
    whole = clone(estimator, safe=False)
    *steps, estimator = steps_of(whole)
    if isinstance(estimator, AutoForestModel):
        raise TypeError(
            "A blended forest has nothing to tune. Fit it as it is, or with a higher effort."
        )
    if not isinstance(estimator, Ensemble):
        raise TypeError(
            "tune needs one of bagwood's forests or bagged learners, such as "
            f"RandomForestClassifier(), but got {estimator!r:.60}."
        )
    parameters = {_own_name(key, whole, estimator): values for key, values in parameters.items()}
    if doubt := doubt_about(steps):
        warn(doubt)
    X = fit_steps(steps, X, y) if steps else X
    final = clone(estimator)
    if random_state is not None:
        final.set_params(random_state=random_state)
    # All candidates share one seed, so that luck in the draws hits them alike.
    seed = int(np.random.default_rng(as_seed(final.random_state)).integers(2**31))
    searcher = clone(estimator).set_params(oob_score="auto", random_state=seed)
    data = searcher.prepare(X, y, sample_weight, groups)
    # How a bagged learner reads the table depends on its max_features.
    shared = not isinstance(estimator, Bagging) and "categorical_features" not in parameters

    def fit(template: Any, settings: dict[str, Any]) -> Any:
        model = _with_settings(template, settings)
        return model.fit_prepared(data if shared else model.prepare(X, y, sample_weight, groups))

    # The loss follows the estimator as given, so that it is the same for every candidate.
    pilot = fit(searcher, {"n_estimators": 1, "oob_score": False})
    if scoring is None and callable(estimator.oob_score):
        scoring = estimator.oob_score
    name, loss = choose_loss(scoring, pilot, data)
    usual = {
        "max_features": max_features,
        "min_samples_leaf": min_samples_leaf,
        "max_samples": max_samples,
    }
    given = {key: values for key, values in usual.items() if values is not None} | parameters
    grid = _default_grid(pilot) | {key: _listed(key, values) for key, values in given.items()}
    candidates = [dict(zip(grid, each, strict=True)) for each in itertools.product(*grid.values())]
    for settings in candidates:  # A bad value should not surface after minutes of fitting.
        _with_settings(searcher, settings).recipe()
    progress = tqdm(candidates, unit=" settings", delay=2, leave=False, disable=None)
    errors = [loss(_out_of_bag(fit(searcher, settings))) for settings in progress]
    if np.isnan(errors).all():
        raise ValueError("No row was ever out of bag. Raise n_estimators, or lower max_samples.")
    order = np.argsort(errors, kind="stable").tolist()
    ranked = [candidates[i] for i in order]
    best = with_last_step(whole, fit(final, ranked[0]))
    return Tuning(best, ranked, [errors[i] for i in order], name)


def _own_name(key: str, whole: Any, model: Any) -> str:
    """The model's name for a parameter, which may be spelt as its pipeline would."""
    for path, part in whole.get_params().items():
        if part is model and key.startswith(f"{path}__"):
            return key.removeprefix(f"{path}__")
    if whole is not model and "__" in key and key in whole.get_params():
        raise ValueError(
            f"tune varies only a pipeline's last step, and {key} is not of that. To vary the "
            "others, use scikit-learn's GridSearchCV."
        )
    return key


def _with_settings(template: Any, settings: dict[str, Any]) -> Any:
    return clone(template).set_params(**clone(settings, safe=False))


def _out_of_bag(model: Any) -> OutOfBag:
    if (oob := fitted_state(model).oob_rows) is None:
        raise ValueError(
            "tune compares out-of-bag errors, but here every member sees every row. Give the "
            "estimator bootstrap=True, or a sampler that leaves rows out."
        )
    return oob


def _default_grid(model: Any) -> dict[str, list[Any]]:
    """Values around a fitted model's own, which come first and so win ties."""
    usual, most, facts = model.max_features_, model.n_features_in_, fitted_state(model).training
    grid = {"max_features": [usual, max(usual // 2, 1), min(2 * usual, most), min(4 * usual, most)]}
    if hasattr(model, "min_samples_leaf"):
        grid["min_samples_leaf"] = [model.min_samples_leaf, *_LEAF_SIZES]
    # Shares, unlike counts, still mean the same when the winner is refitted on more rows.
    share = facts.m / (facts.n_groups or facts.fingerprint.n_rows)
    smaller = [
        facts.m // k if is_count(model.max_samples) else float(f"{share / k:.3g}")
        for k in (2, 4)
        if facts.m >= 10 * k
    ]
    # Any max_samples would switch off a robust model's guard against wild targets.
    grid["max_samples"] = [None] if model.recipe().robust else [model.max_samples, *smaller]
    return {name: list(dict.fromkeys(values)) for name, values in grid.items()}


def _listed(name: str, values: Any) -> list[Any]:
    several = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    listed = list(values) if several else [values]
    if not listed:
        raise ValueError(f"{name} is empty. List the values to try, or leave it out.")
    return listed
