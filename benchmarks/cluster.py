"""Dask: its cost over local threads, data larger than the workers, and sorted partitions.

Run ``python -m benchmarks.cluster [overhead] [larger] [sorted]``. "larger" writes 4.3 GB of
temporary files. The scheduler and two one-thread workers run on this machine. The figures for 100
workers are an estimate, which leaves out the copying of the table between workers.
"""

import resource
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from sklearn.base import clone

import bagwood as bw
from bagwood.cluster.workers import Cluster

from . import datasets
from .timing import print_table

FIT_SECONDS = 55
NETWORK_BYTES_PER_SECOND = 1.25e9  # 10 Gbit/s


@contextmanager
def two_workers(**options):
    here = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **here, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def timed(run):
    """Seconds on the clock, and of processor time in this process: client and scheduler."""
    clock, processor = time.perf_counter(), time.process_time()
    run()
    return time.perf_counter() - clock, time.process_time() - processor


@contextmanager
def batch_sizes():
    """The bytes of each batch that returns from a worker."""
    sizes, fetch = [], Cluster._result

    def counting(self, future):
        result = fetch(self, future)
        sizes.append(sys.getsizeof(result[0]))
        return result

    Cluster._result = counting
    try:
        yield sizes
    finally:
        Cluster._result = fetch


def overhead():
    X, y = datasets.load("make_classification")
    X, y = X.to_numpy(np.float32), y.to_numpy()
    local = bw.RandomForestClassifier(4, n_jobs=2, random_state=0).fit(X, y)
    trial = timed(lambda: local.set_params(n_estimators=100).fit(X, y))[0]
    n_trees = round(100 * FIT_SECONDS / trial)
    remote = clone(local)
    threads = timed(lambda: local.set_params(n_estimators=n_trees).fit(X, y))[0]
    with two_workers() as client, bw.distributed(client):
        remote.set_params(n_estimators=8).fit(X[:1000], y[:1000])  # The workers import bagwood.
        start = timed(lambda: remote.set_params(n_estimators=2).fit(X, y))[0]
        with batch_sizes() as sizes:
            workers, serial = timed(lambda: remote.set_params(n_estimators=n_trees).fit(X, y))
        empty = timed(lambda: [client.submit(int, i).result() for i in range(200)])[1] / 200
    same = np.array_equal(local.oob_decision_function_, remote.oob_decision_function_)
    limits = 2 * workers / 100, serial, sum(sizes) / NETWORK_BYTES_PER_SECOND
    print_table(
        [f"{n_trees:,} trees on 200,000 x 28", "measured"],
        [
            ("two local threads, s", threads),
            ("two one-thread workers, s", workers),
            ("ratio", workers / threads),
            ("same out-of-bag bits", same),
            ("ranking, sending the data and two trees, s", start),
            ("returned for each tree, kB", sum(sizes) / n_trees / 1e3),
            ("of which the tree's nodes, kB", remote.fitted_.forest.nodes.nbytes / n_trees / 1e3),
            ("batches", len(sizes)),
            ("scheduler and client, processor ms for an empty batch", 1e3 * empty),
            ("the same for a real batch, with its tally", 1e3 * serial / len(sizes)),
        ],
    )
    print_table(
        ["100 workers", "estimate"],
        [
            *zip(["workers, s", "scheduler and client, s", "network, s"], limits, strict=True),
            ("the start and the slowest of those, s", start + max(limits)),
        ],
    )


def write_parts(folder, n_parts=80, n_rows=330_000):
    """Friedman's first problem, cut at its middle into two classes, with 15 idle inputs."""
    for k in range(n_parts):
        rng = np.random.default_rng(k)
        x = rng.random((20, n_rows))
        signal = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
        label = signal + rng.normal(size=n_rows) > 14.4
        part = pd.DataFrame(x.T).add_prefix("x").assign(label=label)
        part.to_parquet(folder / f"part{k}.parquet", compression=None, use_dictionary=False)


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def larger():
    with tempfile.TemporaryDirectory() as name, two_workers(memory_limit="1GB") as client:
        write_parts(folder := Path(name))
        (folder / "part0.parquet").rename(folder / "test")
        files, before = sorted(folder.glob("*.parquet")), set(client.nthreads())
        frame, model = dd.read_parquet(files), bw.RandomForestClassifier(100, random_state=0)
        seconds = timed(lambda: model.fit(frame.drop(columns="label"), frame["label"]))[0]
        test = pd.read_parquet(folder / "test")
        facts = bw.summary(model, test, test["label"])
        print_table(
            ["100 trees, two workers of 1 GB", "measured"],
            [
                ("Parquet files, GB", sum(path.stat().st_size for path in files) / 1e9),
                ("rows", f"{facts.rows:,}"),
                ("m", f"{facts.settings['resample_size']:,}"),
                ("seconds", seconds),
                ("workers killed", len(before - set(client.nthreads()))),
                ("a worker's peak memory, GB", max(client.run(peak_memory).values()) / 1e9),
                ("out-of-bag error, %", 100 * facts.oob_error),
                ("test error, %", 100 * facts.test_error),
            ],
        )


def sorted_by_class():
    X, X_test, y, y_test = datasets.split("skin_segmentation")
    frame = dd.from_pandas(X.assign(label=y).sort_index(), npartitions=20)  # The file's order.

    def compare(m):
        model = bw.RandomForestClassifier(max_samples=m, random_state=0)
        local = clone(model).fit(X, y)
        with bw.distributed(client):
            model.fit(frame[list(X)], frame["label"])
        scores = local.score(X_test, y_test), model.score(X_test, y_test), model.oob_score_
        return f"{model.fitted_.training.m:,}", *(f"{100 * score:.3f}" for score in scores)

    with two_workers() as client:
        header = ["skin_segmentation, m", "local, % right", "20 partitions", "their out-of-bag"]
        print_table(header, map(compare, [2_000, 20_000, 60_000, None]))


if __name__ == "__main__":
    parts = {"overhead": overhead, "larger": larger, "sorted": sorted_by_class}
    for part in sys.argv[1:] or parts:
        parts[part]()
