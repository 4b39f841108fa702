"""Where ``fit`` and ``predict`` hand a Dask DataFrame or Array to the package that plugs in.

It builds on the estimators and needs Dask, so it is known here by name only.
"""

import functools
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, TypeVar, cast

from ..data import is_dask

Method = TypeVar("Method", bound=Callable[..., Any])


def fit_partitions(model: Any, *data: Any, **fit_params: Any) -> Any:
    """Fit a model to Dask collections."""
    return resolve_name("bagwood.cluster.fitting:fit_partitions")(model, *data, **fit_params)


def lazy_on_dask(method: Method) -> Method:
    """Let a method with a result for each row answer a Dask collection with another."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *args, **options)
        predict = resolve_name("bagwood.cluster.predicting:predict_lazily")
        return predict(self, method.__name__, X, args, options)

    return cast(Method, dispatch)
