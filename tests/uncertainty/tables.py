import numpy as np


def fan(n, seed=0):
    """Noise that grows with the first input."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    return X, 5 * X[:, 1] + (0.1 + X[:, 0]) * rng.normal(size=n)
