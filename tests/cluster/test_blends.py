import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import get_task_stream

import bagwood as bw

SLIGHT = {"effort": 0.1, "random_state": 0, "n_jobs": 1}


@pytest.fixture(scope="module")
def small(table):
    return [each[:300] for each in table]


@pytest.mark.parametrize("kind", [bw.AutoForestClassifier, bw.AutoForestRegressor])
def test_a_blend_has_the_bits_of_a_local_fit(client, small, kind, tmp_path):
    X, grade, amount = small
    y, groups = amount if kind is bw.AutoForestRegressor else grade, np.arange(len(X)) // 3
    bw.save(kind(**SLIGHT).fit(X, y, groups=groups), tmp_path / "local", per_row=True)
    with get_task_stream(client) as stream, bw.distributed(client):
        remote = kind(**SLIGHT).fit(X, y, groups=groups)
    bw.save(remote, tmp_path / "remote", per_row=True)
    assert stream.data
    assert (tmp_path / "remote").read_bytes() == (tmp_path / "local").read_bytes()


def test_a_blend_predicts_lazily(client, small):
    X, grade, amount = small
    frame, rows = dd.from_pandas(X, npartitions=3), X[100:]
    frame = frame.map_partitions(lambda part: part.loc[100:])  # The first partition is empty.
    classifier = bw.AutoForestClassifier(**SLIGHT).fit(X, grade)
    regressor = bw.AutoForestRegressor(**SLIGHT).fit(X, amount)
    for predict in classifier.predict, classifier.predict_proba, regressor.predict_interval:
        found = predict(frame).compute(scheduler=client)
        assert found.index.equals(rows.index)
        np.testing.assert_array_equal(found, predict(rows))
    numbers = X[["size", "count"]].to_numpy()
    lazy = regressor.fit(numbers, amount).predict(da.from_array(numbers, (70, 1)))
    np.testing.assert_array_equal(lazy.compute(scheduler=client), regressor.predict(numbers))


def test_a_collection_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match=r"in memory.*X\.compute\(\).*random forest"):
        bw.AutoForestRegressor().fit(da.ones((9, 2)), da.ones(9))
