"""Predictions for a Dask collection, as another that is worked out partition by partition."""

from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
from dask import delayed
from numpy.typing import NDArray

from ..fitting import fitted_state
from .original_types import with_original_types
from .parcels import Parcel
from .partitions import by_rows, check_table


def predict_lazily(
    model: Any, method: str, X: Any, args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """A Dask Array for an Array; for a DataFrame, a Series or DataFrame with the same index."""
    state = fitted_state(model)
    check_table(X)
    if len(state.task.classes) > 1 and method != "predict":
        raise ValueError(
            f"With several outputs, {method} gives a list, which a Dask collection cannot hold. "
            "Use predict, or pass data in memory."
        )
    # A copy, so that a later fit does not change what is yet to be computed.
    frozen = object.__new__(type(model))
    draws = state.resampling if method == "predict_std" else None
    vars(frozen).update(vars(model), fitted_=replace(state, oob_rows=None, resampling=draws))
    if hasattr(frozen, "n_jobs"):
        frozen.n_jobs = 1  # Dask already keeps all cores busy.
    is_array = isinstance(X, da.Array)
    if not _reads_text(state):  # Otherwise X stays, so that Dask sees that the result lines up.
        X = with_original_types(X)
    no_rows = np.empty((0, X.shape[1]), X.dtype) if is_array else X._meta
    nothing = _for_no_rows(frozen, method, no_rows, args, options)
    predictor = _Predictor(frozen, method, args, options, nothing)
    sent = delayed(Parcel(predictor), traverse=False)
    if not is_array:
        return X.map_partitions(_label, sent, meta=predictor.label(no_rows), enforce_metadata=False)
    axes = dict(zip("kl", nothing.shape[1:], strict=False))
    return da.blockwise(
        _predict,
        "i" + "".join(axes),
        *(by_rows(X), "ij", sent, None),
        new_axes=axes,
        concatenate=True,
        meta=nothing,
    )


def _reads_text(state: Any) -> bool:
    """Whether the model knows what the text that Dask makes of objects stands for."""
    levels = state.schema.levels.values()
    return state.members.encodes and all(
        isinstance(level, str) for each in levels for level in each[:1]
    )


def _for_no_rows(
    model: Any, method: str, no_rows: Any, args: tuple[Any, ...], options: dict[str, Any]
) -> NDArray[Any]:
    """An empty result, which shows the type and the shape. Trees also check the columns now."""
    state = model.fitted_
    if state.members.encodes:
        return np.asarray(getattr(model, method)(no_rows, *args, **options))
    outputs = np.empty((0, state.task.n_outputs))
    if method == "predict_interval":
        return np.empty((*state.task.decode(outputs).shape, 2))
    shaped = state.task.decode if method == "predict" else state.task.by_column
    return np.asarray(shaped(outputs))


@dataclass(frozen=True, eq=False)
class _Predictor:
    model: Any
    method: str
    args: tuple[Any, ...]
    options: dict[str, Any]
    nothing: NDArray[Any]

    def predict(self, X: Any) -> NDArray[Any]:
        if not X.shape[0]:  # Outside learners refuse an empty table.
            return self.nothing
        return np.asarray(getattr(self.model, self.method)(X, *self.args, **self.options))

    def label(self, X: Any) -> Any:
        values = self.predict(X)
        dtype = "str" if self.method == "predict" and self._has_text_labels() else None
        if values.ndim == 1:
            return pd.Series(values, X.index, dtype, "prediction")
        columns = getattr(self.model, "classes_", None) if self.method != "predict" else None
        if values.shape[1:] == (2,) and self.method == "predict_interval":
            columns = ["lower", "upper"]
        flat = values.reshape(len(values), np.prod(values.shape[1:]))
        return pd.DataFrame(flat, X.index, columns, dtype)

    def _has_text_labels(self) -> bool:
        """Pandas cannot tell that from an empty partition."""
        classes = self.model.fitted_.task.classes
        return bool(classes) and all(isinstance(labels[0], str) for labels in classes)


def _predict(X: Any, predictor: Parcel[_Predictor]) -> NDArray[Any]:
    return predictor.open().predict(X)


def _label(X: Any, predictor: Parcel[_Predictor]) -> Any:
    return predictor.open().label(X)
