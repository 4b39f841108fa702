import os
import socket
import subprocess
import sys
import threading

import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client
from sklearn.linear_model import Ridge

import bagwood as bw
from bagwood.bagging.executors import plugged_in


def assert_same_bits(one, other, X):
    np.testing.assert_array_equal(one.predict_members(X), other.predict_members(X))
    for name, value in vars(one.fitted_.oob_rows).items():
        np.testing.assert_array_equal(value, getattr(other.fitted_.oob_rows, name))


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (bw.RandomForestClassifier, {"class_weight": "balanced_subsample"}),
        (bw.RandomForestRegressor, {}),
        (bw.RandomForestRegressor, {"aggregate": "median"}),
        (bw.BaggingClassifier, {"sampler": lambda n, m, rng: rng.integers(n, size=m)}),
    ],
)
def test_forests_have_the_bits_of_a_local_fit(client, table, kind, options):
    X, grade, amount = table
    y, groups = amount if "Regressor" in kind.__name__ else grade, np.arange(len(X)) // 3
    local = kind(n_estimators=40, random_state=1, **options).fit(X, y, groups=groups)
    with bw.distributed(client):
        remote = kind(n_estimators=25, random_state=1, warm_start=True, **options)
        remote.fit(X, y, groups=groups).set_params(n_estimators=40).fit(X, y, groups=groups)
    assert_same_bits(local, remote, X)


def test_bagged_learners_and_statistics_have_the_same_bits(client, table):
    X, y = table[0][["count"]], table[2]

    def run():
        model = bw.BaggingRegressor(Ridge(), 12, random_state=0).fit(X, y)
        named = bw.bag(y, "median", n_resamples=300, random_state=0)
        own = bw.brag(y, lambda x: x.max() - x.min(), m=20, n_resamples=300, random_state=0)
        return model, named.replicates, own.replicates

    local = run()
    with bw.distributed(client):
        remote = run()
    assert_same_bits(local[0], remote[0], X)
    np.testing.assert_array_equal(local[1:], remote[1:])


def test_importance_is_the_same_on_a_cluster(client, table):
    X, y, _ = table
    model = bw.RandomForestClassifier(10, random_state=0).fit(X, y)
    with bw.distributed(client):
        remote = bw.oob_importance(model, X, y)
    np.testing.assert_array_equal(remote.mean, bw.oob_importance(model, X, y).mean)


def test_the_task_leaves_the_client_once_and_all_workers_share_the_work(client):
    class Counted:
        sent = 0

        def __reduce__(self):
            Counted.sent += 1
            return int, ()

    carried = Counted()
    with bw.distributed(client):
        found = list(plugged_in.get().map(lambda i: (i + carried, os.getpid()), range(200)))
    items, processes = zip(*found, strict=True)
    assert items == tuple(range(200))
    assert set(processes) == set(client.run(os.getpid).values())
    assert Counted.sent == 1


@pytest.mark.parametrize("partitioned", [False, True])
def test_progress_shows_on_a_terminal(client, table, partitioned, capsys, monkeypatch):
    X, y, _ = table
    monkeypatch.setattr("bagwood.bagging.ensemble._PROGRESS_DELAY", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with bw.distributed(client):
        bw.RandomForestClassifier(12).fit(dd.from_pandas(X, 2) if partitioned else X, y)
    assert "/12 [" in capsys.readouterr().err


def test_an_error_on_a_worker_reaches_the_caller(client, table):
    X, _, y = table
    with (
        bw.distributed(client),
        pytest.raises((ValueError, TypeError), match="Ridge failed on bag 0"),
    ):
        bw.BaggingRegressor(Ridge(), 4).fit(X, y)


@pytest.mark.parametrize("partitioned", [False, True])
def test_a_worker_killed_mid_fit_changes_nothing(client, table, tmp_path, partitioned):
    X, y, _ = table
    given = dd.from_pandas(X, 5) if partitioned else X
    here, flag = os.getpid(), tmp_path / "killed"

    def fatal_once(n, m, rng):
        rows = rng.integers(n, size=m)
        if os.getpid() != here and rows[0] % 8 == 0 and not flag.exists():
            flag.touch()
            os._exit(1)
        return rows

    def fit():
        return bw.RandomForestClassifier(60, sampler=fatal_once, random_state=0).fit(given, y)

    with bw.distributed(client, timeout=120):
        remote = fit()
    assert flag.exists()
    local = fit()
    np.testing.assert_array_equal(remote.predict_members(X), local.predict_members(X))
    np.testing.assert_array_equal(remote.oob_curve_, local.oob_curve_)
    client.wait_for_workers(2, timeout=120)


def test_workers_start_together_on_a_cold_compile_cache(start_cluster, tmp_path):
    x = np.arange(500.0)
    with start_cluster(2, {"NUMBA_CACHE_DIR": str(tmp_path)}) as cluster, bw.distributed(cluster):
        remote = bw.bag(x, "mean", random_state=0)
    assert list(tmp_path.rglob("*.nbc"))
    np.testing.assert_array_equal(remote.replicates, bw.bag(x, "mean", random_state=0).replicates)


def test_a_worker_with_another_version_is_refused(client):
    def set_version(version):
        import bagwood

        bagwood.__version__ = version

    try:
        with bw.distributed(client):  # As when such a worker joins later.
            client.run(set_version, "0.0.1")
            with pytest.raises(ImportError, match=r"different versions of bagwood.*0\.0\.1"):
                bw.bag([1, 2, 3], "mean")
        with pytest.raises(ImportError, match="different versions"), bw.distributed(client):
            pass
    finally:
        client.run(set_version, bw.__version__)


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as closed:  # Bound, so that nothing else takes the port; not listening.
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        refusal = pytest.raises(ConnectionError, match=f"No Dask scheduler answers at {address}")
        with refusal, bw.distributed(address, timeout=1):
            pass


def test_a_cluster_without_workers_or_that_closes_is_an_error(start_cluster):
    with start_cluster(0) as cluster, Client(cluster, set_as_default=False) as client:
        refusal = pytest.raises(TimeoutError, match="no running worker")
        with refusal, bw.distributed(client, timeout=0.5):
            pass
        threading.Timer(1, cluster.close).start()
        with pytest.raises(ConnectionError, match="Dask"), bw.distributed(client, timeout=60):
            pass


def test_without_a_client_or_without_dask_the_remedy_is_named():
    with pytest.raises(ValueError, match="no Dask client"), bw.distributed():
        pass
    code = (
        "import sys; sys.modules.update(dask=None, distributed=None)\n"
        "import bagwood as bw\n"
        "with bw.distributed('tcp://127.0.0.1:1'): pass"
    )
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=env)
    assert 'pip install ".[dask]"' in run.stderr.splitlines()[-1]
