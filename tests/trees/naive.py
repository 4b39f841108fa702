"""Hard data, and slow but plain versions of what the kernels do."""

import numpy as np
from scipy.special import entr, kl_div

from bagwood.trees import condition

KINDS = [
    {},
    {"exact": True},
    {"random_cuts": True},
    {"n_combined": 2},
    {"n_combined": 3, "random_cuts": True},
    {"max_leaf_nodes": 30},
    {"max_depth": 4, "min_samples_leaf": 3},
    {"ccp_alpha": 0.002},
]


LEVELS = [0, 0, 0, 5, 300]


def messy(n=700, seed=0):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(n, 2)), rng.integers([3, 5, 300], size=(n, 3))]
    y = X[:, 0] * X[:, 2] + X[:, 3] % 2 + rng.normal(size=n)
    X[:, 1:][rng.random((n, 4)) < 0.1] = np.nan
    return X, y


def naive_path(nodes, row):
    """The nodes of a single tree that a row passes."""
    path = [0]
    while not nodes.is_leaf[at := path[-1]]:
        asked = condition(nodes.forest, at)
        value = row[asked.features[0]]
        if asked.coefficients is not None:
            value = np.nansum((row[asked.features] - asked.centres) * asked.coefficients)
        if asked.left_levels is not None:
            known = value in asked.left_levels or value in asked.right_levels
            left = value in asked.left_levels if known else asked.missing_left
        else:
            left = asked.missing_left if np.isnan(value) else value <= asked.threshold
        path.append(nodes.left[at] if left else nodes.right[at])
    return path


def median(y, weights):
    """Midway between the lowest and the highest value that has the least absolute error."""
    order = np.argsort(y)
    excess = (weights[order].cumsum() / weights.sum() - 0.5).round(12)
    return (y[order][excess >= 0][0] + y[order][excess > 0][0]) / 2


def risk(y, weights, criterion):
    if y.dtype.kind == "i":
        shares = np.bincount(y, weights) / weights.sum()
        impurity = entr(shares).sum() / np.log(2) if criterion == "entropy" else 1 - shares @ shares
        return weights.sum() * impurity
    if criterion == "absolute_error":
        columns = y.reshape(len(y), -1).T
        return np.mean([weights @ abs(each - median(each, weights)) for each in columns])
    mean = np.average(y, axis=0, weights=weights)
    if criterion == "indicator_entropy":
        return weights.sum() * entr(mean).mean() / np.log(2)
    return np.mean(weights @ (kl_div(y, mean) if criterion == "poisson" else (y - mean) ** 2))


def best_gain(sides, y, weights, criterion, min_rows=1):
    risks = [
        risk(y[left], weights[left], criterion) + risk(y[~left], weights[~left], criterion)
        for left in sides
        if min_rows <= left.sum() <= len(y) - min_rows
        and (criterion != "poisson" or (y[left].any(axis=0) & y[~left].any(axis=0)).all())
    ]
    return risk(y, weights, criterion) - min(risks) if risks else 0.0


def all_cuts(X):
    for column in X.T:
        for value in np.unique(column[~np.isnan(column)]):
            yield column <= value
            yield ~(column > value)


def binned_cuts(ranks):
    """The cuts that a forest tries in a node whose rows have these ranks, with NaN for a gap."""
    for column in ranks.T:
        if np.isnan(column).all():
            continue
        low, high = np.nanmin(column), np.nanmax(column)
        for gaps_at in {low, high + 1 + (high - low) // 8 if np.isnan(column).any() else low}:
            keys = np.nan_to_num(column, nan=gaps_at) - low
            n_bins = 32 if len(keys) < 128 else 64 if len(keys) < 1000 else 256
            width = 1
            while len(keys) > 64 and keys.max() >= n_bins * width:
                width *= 2
            yield from (keys // width <= top for top in np.unique(keys // width))
