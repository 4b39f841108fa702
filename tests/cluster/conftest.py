import os
import sys

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def start_cluster():
    """Starts worker processes of one thread each, which only this machine can reach."""
    from distributed import LocalCluster

    def start(n_workers, env=None, **options):
        env = {"PYTHONPATH": os.pathsep.join(sys.path), **(env or {})}
        here = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
        here["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # For its health checks.
        return LocalCluster(n_workers=n_workers, threads_per_worker=1, env=env, **here, **options)

    return start


@pytest.fixture(scope="session")
def client(start_cluster):
    """Not Dask's default client, so that other tests do not run on it."""
    from distributed import Client

    with start_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="session")
def table():
    """Inputs of several kinds with gaps, a class and an amount."""
    rng = np.random.default_rng(0)
    n = 3000
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n),
            "count": rng.integers(0, 50, n),
            "wood": rng.choice(["ash", "elm", "oak", "teak"], n),
            "cut": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    amount = X["size"] + (X["wood"] == "oak") + rng.normal(0, 0.5, n)
    X.loc[::17, "size"] = np.nan
    grade = pd.cut(amount, [-9, -0.3, 0.8, 9], labels=["low", "mid", "top"]).astype("str")
    return X, grade.rename("grade"), amount.rename("amount")
