"""Survival's estimates as their definitions state them, and rows to try them on."""

import numpy as np

import bagwood as bw


def make_lives(n_rows=200, seed=0, effect=1.0, decimals=None):
    """Four inputs, of which the first sets the hazard; rounding makes ties."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    lives, ends = rng.exponential(np.exp(-effect * X[:, 0])), rng.exponential(2, n_rows)
    time = np.minimum(lives, ends)
    return X, bw.survival(time if decimals is None else time.round(decimals), lives <= ends)


def curves(y, weights, times):
    """Kaplan-Meier's survival and Nelson-Aalen's cumulative hazard."""
    steps = np.unique(y["time"][y["event"] & (weights > 0)])
    events = weights * y["event"]
    hazard = np.array([events[y["time"] == t].sum() / weights[y["time"] >= t].sum() for t in steps])
    taken = steps <= np.asarray(times)[:, None]
    return (1 - taken * hazard).prod(axis=1), (taken * hazard).sum(axis=1)


def concordance(y, risk, weights):
    time, event = y["time"][:, None], y["event"][:, None]
    pairs = np.outer(weights, weights) * (event & ((time < time.T) | (time == time.T) & ~event.T))
    agreement = (np.sign(risk[:, None] - risk) + 1) / 2
    return (pairs * agreement).sum() / pairs.sum() if pairs.any() else np.nan
