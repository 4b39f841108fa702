import numpy as np
import pytest

from bagwood._records import Record
from bagwood.trees import impurity_decrease
from bagwood.trees.storing.packing import pack, unpack
from tests.trees.naive import KINDS, LEVELS, messy
from tests.trees.statistics import statistics_of


@pytest.mark.parametrize(
    "options",
    [*KINDS, {"median_leaves": True, "min_samples_leaf": 5}, {"criterion": "poisson"}],
    ids=str,
)
@pytest.mark.parametrize("n_targets", [1, 2])
def test_unpacked_trees_predict_and_explain_as_before(grow, options, n_targets):
    X, y = messy(200)
    y = np.c_[y**2, abs(y)][:, :n_targets]
    forest = grow(X, y, 3, n_levels=LEVELS, bootstrap=True, **options)
    again = unpack(Record(pack(forest), "trees"), np.array(LEVELS), 0, n_targets)
    assert np.array_equal(again.predict_members(X), forest.predict_members(X))
    np.testing.assert_equal(statistics_of(again), statistics_of(forest))
    assert np.array_equal(impurity_decrease(again), impurity_decrease(forest))
