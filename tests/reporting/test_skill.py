import numpy as np
import pytest
from scipy.signal import lfilter

import bagwood as bw
from bagwood.data import read_classes, read_numbers
from bagwood.reporting.skill import beats_luck, independent_units

N = 300


def verdict(kind, signal, seed):
    rng = np.random.default_rng(seed)
    X, noise = rng.normal(size=(N, 3)), rng.normal(size=N)
    weights = rng.exponential(size=N) if kind == "weights" else None
    groups = np.arange(N) // 6 if kind == "groups" else None
    if groups is not None:
        X, noise = X[groups], noise[groups]
    y = (signal * X[:, 0] + noise) / np.hypot(signal, 1)
    if kind in ("numbers", "skew"):
        y = np.exp(y / 2) if kind == "skew" else y
        model, target = bw.RandomForestRegressor(40), read_numbers(y).values
    else:
        y = np.digitize(y, {"rare": [1.5], "many": [-1, 0, 1]}.get(kind, [0]))
        y[0] = 9 if kind == "a lone class" else y[0]
        model, target = bw.RandomForestClassifier(40), read_classes(y).values
    model.set_params(random_state=seed, n_jobs=1).fit(X, y, weights, groups=groups)
    return beats_luck(bw.summary(model).oob, target, weights, groups, out_of_bag=True)


@pytest.mark.parametrize(
    "kind", ["numbers", "skew", "classes", "rare", "many", "a lone class", "weights", "groups"]
)
def test_noise_seldom_passes_and_a_signal_mostly_does(kind):
    assert sum(verdict(kind, 0, seed) for seed in range(30)) <= 3
    assert sum(verdict(kind, 2, seed) for seed in range(10)) >= 9


def test_unrelated_slow_series_seldom_pass_once_blocks_are_the_units():
    sampler, passed = bw.samplers.Block(30), []
    for seed in range(60):
        x, y = lfilter([1], [1, -0.98], np.random.default_rng(seed).normal(size=(2, 600)))
        codes = (y > np.median(y)).astype(int)
        model = bw.RandomForestClassifier(40, sampler=sampler, min_samples_leaf=20, n_jobs=1)
        scores = bw.summary(model.set_params(random_state=seed).fit(x[:, None], codes)).oob
        passed.append(
            [
                beats_luck(scores, codes[:, None], units=units, out_of_bag=True)
                for units in (None, independent_units(sampler, 600))
            ]
        )
    by_rows, by_blocks = np.sum(passed, axis=0)
    assert by_blocks <= 3 < by_rows
