"""The Poisson criterion's time over squared error's, on the same counts. Half a minute.

python -m benchmarks.criteria

For a processor without AVX-512, put NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES= in front.
"""

from functools import partial

import numpy as np

import bagwood as bw

from .timing import print_table, race

MODELS = {
    "forest": partial(bw.RandomForestRegressor, 10, n_jobs=1),
    "forest, min_samples_leaf=5": partial(
        bw.RandomForestRegressor, 10, min_samples_leaf=5, n_jobs=1
    ),
    "extra trees": partial(bw.ExtraTreesRegressor, 10, n_jobs=1),
    "single tree": bw.DecisionTreeRegressor,
}


def compare(n_rows=20_000):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 12))
    rates = np.exp(0.5 * (np.sin(X[:, 0]) + X[:, 1] * X[:, 2].clip(-1, 1) + X[:, 3]))
    for mean in 0.2, 2, 50:
        y = rng.poisson(mean * rates / rates.mean())
        for name, model in MODELS.items():
            fits = {
                criterion: partial(model(criterion=criterion, random_state=0).fit, X, y)
                for criterion in ("squared_error", "poisson")
            }
            squares, poisson = race(fits, 9).values()
            yield name, f"{np.mean(y == 0):.0%}", squares, poisson, poisson / squares


if __name__ == "__main__":
    print_table(["Model", "Zeros", "Squared error, s", "Poisson, s", "Ratio"], compare())
