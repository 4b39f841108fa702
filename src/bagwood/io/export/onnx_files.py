"""``to_onnx``."""

from __future__ import annotations

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..atomic import atomic_write


def to_onnx(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted forest, blend, tree or bag of trees as an ONNX model that takes raw columns.

    It computes in float64 and gives the model's own predictions. What it could not give exactly is
    refused, except that a blend's probabilities can differ in their last bits. An existing file is
    replaced only once the new one is whole. Needs the extra ``onnx``.

    A model that was fitted on a frame has an input of shape (rows, 1) for each column, under its
    name. Text is a string, and counts as missing if it is no known level. All else is a double,
    with NaN for a gap: booleans as 0 and 1, dates as seconds since 1970 in UTC, and durations as
    seconds. A model that was fitted on an array has one input, ``X``. The outputs are
    ``prediction`` and, for classes, ``probabilities`` in the order of ``classes_``.

    Parameters
    ----------
    model : estimator
    path : str or path

    Examples
    --------
    >>> import bagwood as bw, onnxruntime, pandas as pd
    >>> path = str(getfixture("tmp_path") / "model.onnx")
    >>> X = pd.DataFrame({"wood": ["ash", "oak"] * 10})
    >>> bw.to_onnx(bw.RandomForestRegressor(random_state=0).fit(X, [10, 20] * 10), path)
    >>> onnxruntime.InferenceSession(path).run(["prediction"], {"wood": [["oak"]]})
    [array([20.])]
    """
    if find_spec("onnx") is None:
        raise ImportError(
            "Writing ONNX needs an extra. In a clone of bagwood, run: pip install '.[onnx]'"
        )
    from .graphs.models import as_graph

    content = as_graph(model).serialise()
    with atomic_write(Path(path).expanduser()) as file:
        file.write(content)
