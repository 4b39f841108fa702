"""Splitting a blend's predictions among the inputs.

Each part splits its own. Where a curve is then applied, to a forest's probabilities or to the sum
of the scores, contributions are multiplied by the slope of its chord from the base to the row. So
they still add up exactly, and an input that no part reads still has none.
"""

from __future__ import annotations

import numpy as np
from scipy.special import exprel, log_softmax

from ..bagging import Threads
from ..trees import Forest, Nodes, combines_inputs, features_split_on
from ..trees.explaining.path_credits import path_credits
from ..trees.explaining.shapley import shapley_values
from .additive import NUMERIC, Additive
from .blend import Blend
from .scales import FLOOR, Array, Scale, Standardised


def contributions(blend: Blend, X: Array, threads: Threads, features: Array) -> tuple[Array, Array]:
    """Contributions to the outputs (rows by features by outputs), and their base.

    ``features`` must include all of `features_read`.
    """
    total, base = np.zeros((X.shape[0], len(features), len(blend.offset))), blend.offset.copy()
    for part in blend.parts:
        if part.model is None:
            continue
        if isinstance(part.model, Additive):
            values, own_base = part.model.contributions(X)[:, features], part.model.intercept
        elif combines_inputs(part.model):
            values, own_base = path_credits(part.model, X, threads, features)
        else:
            values, own_base = shapley_values(part.model, X, False, threads, features)
        if part.is_bagged:
            values = _to_scores(blend.scale, values, own_base)
            own_base = blend.scale.scores(own_base[None])[0]
        values *= part.weight * part.stretch
        total += values
        base += part.weight * part.stretch * own_base
    return _to_outputs(blend.scale, total, base), blend.scale.outputs(base[None])[0]


def features_read(blend: Blend) -> Array:
    """The features that any part reads, in order."""
    read = [np.empty(0, np.int64)]
    for part in blend.parts:
        if isinstance(part.model, Forest):
            read += [features_split_on(part.model), Nodes(part.model).terms.features]
        elif part.model is not None:
            read.append(part.model.knots.inputs.ravel())
    return np.setdiff1d(np.concatenate(read), NUMERIC)


def _to_scores(scale: Scale, values: Array, base: Array) -> Array:
    """Contributions to a forest's scores, from those to its outputs, which are overwritten."""
    if isinstance(scale, Standardised):
        return np.divide(values, scale.unit, out=values)
    shares = base + values.sum(axis=1, keepdims=True)
    values /= _chord_of_exp(np.log(base + FLOOR), np.log(shares + FLOOR))
    if len(base) == 2:
        return values[..., 1:] - values[..., :1]
    values -= values.mean(axis=2, keepdims=True)
    return values


def _to_outputs(scale: Scale, values: Array, base: Array) -> Array:
    """Contributions to the outputs, from those to the scores, which are overwritten."""
    if isinstance(scale, Standardised):
        change = scale.unit * values.sum(axis=1, keepdims=True)
        start = scale.centre + scale.unit * base
        # The part of the way from the base to the row that lies within the range.
        within = change.clip(scale.low - start, scale.high - start)
        within -= np.clip(0, scale.low - start, scale.high - start)
        values *= scale.unit * np.divide(within, change, np.ones_like(change), where=change != 0)
        return values
    if len(base) == 1 < scale.outputs(base[None]).size:  # The first of two classes scores 0.
        values, base = np.concatenate([np.zeros_like(values), values], axis=2), np.append(0, base)
    scores = base + values.sum(axis=1, keepdims=True)
    slopes = _chord_of_exp(log_softmax(base), log_softmax(scores, axis=2))
    # A log-probability changes as its score does, less a change that all classes share. That one
    # follows from the probabilities' changes adding up to 0.
    values -= np.einsum("ijk,ilk->ij", values, slopes / slopes.sum(axis=2, keepdims=True))[
        ..., None
    ]
    values *= slopes
    return values


def _chord_of_exp(a: Array, b: Array) -> Array:
    """``(exp(b) - exp(a)) / (b - a)``, which stays exact as the two meet."""
    return np.asarray(np.exp(np.maximum(a, b)) * exprel(-abs(b - a)))
