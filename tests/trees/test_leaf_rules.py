import numpy as np
import pytest

from bagwood.trees import (
    Forest,
    node_statistics,
)
from tests.trees.naive import messy


def test_median_leaves(grow):
    X, y = messy()
    y, weights = np.c_[y, y**3], np.arange(700) % 3 + 1.0
    for targets in y, y[:, :1]:
        forest = grow(X, targets, 2, weights=weights, min_samples_leaf=9, median_leaves=True)
        leaves, repeats = forest.apply(X)[1], weights.astype(int)
        expected = [np.median(targets.repeat(repeats * (leaves == at), 0), 0) for at in leaves]
        np.testing.assert_allclose(forest.predict_members(X)[1], expected)


@pytest.mark.parametrize("n_targets", [1, 2])
def test_median_leaves_leave_impurities_and_gains_as_they_are(grow, n_targets):
    X, y = messy()
    y, options = np.c_[y**3, y][:, :n_targets], {"bootstrap": True, "min_samples_leaf": 9}
    means, medians = (grow(X, y, 3, median_leaves=flag, **options) for flag in (False, True))
    expected, found = node_statistics(means[1:]), node_statistics(medians[1:])
    np.testing.assert_allclose(found.impurity, expected.impurity)
    np.testing.assert_allclose(found.gain, expected.gain)
    np.testing.assert_allclose(found.value[0], expected.value[0])
    assert np.array_equal(found.value[medians.apply(X)[1]], medians.predict_members(X)[1])
    mixed = node_statistics(Forest.join([means[1:], medians[1:]]))
    np.testing.assert_allclose(mixed.gain, np.tile(expected.gain, 2))
