"""What each parameter may be, checked before any work starts."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ..trees import criterion_names


class Allowed(NamedTuple):
    """A test for a value, and the same in words."""

    test: Callable[[Any], bool]
    words: str

    def __or__(self, other: Allowed) -> Allowed:
        return Allowed(lambda v: self.test(v) or other.test(v), f"{self.words}, or {other.words}")


def is_count(value: Any) -> bool:
    """Whether a value is an integer, and so a count and not a share."""
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def _count(least: int) -> Allowed:
    return Allowed(lambda v: is_count(v) and v >= least, f"a whole number from {least} up")


def _number(test: Callable[[Any], bool], words: str) -> Allowed:
    return Allowed(lambda v: isinstance(v, Real) and not isinstance(v, bool) and test(v), words)


def _one_of(*words: str) -> Allowed:
    return Allowed(lambda v: isinstance(v, str) and v in words, " or ".join(map(repr, words)))


def _instance(classes: Any, words: str) -> Allowed:
    return Allowed(lambda v: isinstance(v, classes), words)


_NONE = Allowed(lambda v: v is None, "None")
_FLAG = _instance(bool | np.bool_, "True or False")
_SHARE = _number(lambda v: not is_count(v) and 0 < v <= 1, "a float above 0 and up to 1.0")
_NON_NEGATIVE = _number(lambda v: 0 <= v < math.inf, "a number from 0 up")
_LEARNER = Allowed(
    lambda v: hasattr(v, "fit") and hasattr(v, "predict") and not isinstance(v, type),
    "an estimator object with fit and predict",
)

#: The engine checks sampler, aggregate, max_samples and n_jobs.
SHARED: Mapping[str, Allowed] = {
    "bootstrap": _FLAG,
    "bootstrap_features": _FLAG,
    "categorical_features": _one_of("auto", "from_dtype")
    | _NONE
    | Allowed(
        lambda v: isinstance(v, Collection) and not isinstance(v, str),
        "a list of column names or positions",
    ),
    "ccp_alpha": _NON_NEGATIVE,
    "class_weight": _NONE
    | _one_of("balanced", "balanced_subsample")
    | _instance(dict | list, "a dict from class to weight (a list of them for several outputs)"),
    "effort": _number(lambda v: 0 < v <= 100, "a number above 0 and up to 100"),
    "estimator": _NONE | _LEARNER,
    "leaf_value": _one_of("mean", "median"),
    "max_depth": _NONE | _count(1),
    "max_features": _NONE | _count(1) | _SHARE | _one_of("sqrt", "log2", "third"),
    "max_leaf_nodes": _NONE | _count(2),
    "min_impurity_decrease": _NON_NEGATIVE,
    "min_samples_leaf": _count(1) | _SHARE,
    "min_samples_split": _count(2) | _SHARE,
    "min_weight_fraction_leaf": _number(lambda v: 0 <= v <= 0.5, "a number from 0 to 0.5"),
    "monotonic_cst": _NONE
    | Allowed(
        lambda v: isinstance(v, Mapping) or np.ndim(v) == 1, "a list or a dict of -1, 0 and 1"
    ),
    "n_combined": _count(1),
    "n_estimators": _count(1) | _one_of("auto"),
    "oob_score": _one_of("auto") | _FLAG | Allowed(callable, "a function metric(y_true, y_pred)"),
    "output_noise": _NON_NEGATIVE,
    "prune": _NONE | _one_of("cv"),
    "quantiles": _FLAG,
    "random_state": _NONE
    | _count(0)
    | _instance(np.random.RandomState | np.random.Generator, "a NumPy generator"),
    "splitter": _one_of("best", "random"),
    "verbose": _FLAG | _count(0),
    "warm_start": _FLAG,
}
CLASSIFICATION: Mapping[str, Allowed] = {
    **SHARED,
    "criterion": _one_of(*criterion_names(for_classes=True)),
    "leaf_value": _one_of("mean")._replace(words="'mean', as classes have no median"),
    "output_noise": _number(lambda v: 0 <= v < 1, "a share of labels from 0 to under 1"),
    "prune_loss": _one_of("misclassification", "deviance"),
}
REGRESSION: Mapping[str, Allowed] = {
    **SHARED,
    "criterion": _one_of(*criterion_names(for_classes=False)),
}
EMBEDDING: Mapping[str, Allowed] = {**SHARED, "n_estimators": _count(1), "sparse_output": _FLAG}
ISOLATION: Mapping[str, Allowed] = {
    **SHARED,
    "contamination": _one_of("auto")
    | _number(lambda v: 0 < v <= 0.5, "a share of the rows above 0 and up to 0.5"),
    "max_features": _count(1) | _SHARE,
    "max_samples": _one_of("auto") | _count(1) | _SHARE,
    "n_estimators": _count(1),
}


def check_parameters(estimator: object, rules: Mapping[str, Allowed]) -> None:
    """Raise a ValueError for the first parameter that breaks its rule."""
    for name, value in vars(estimator).items():
        if name in rules and not rules[name].test(value):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{rules[name].words}. Got {value!r} instead."
            )
