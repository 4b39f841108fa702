from datetime import date, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import bagwood as bw
from bagwood.cli import partitions


def test_a_cluster_reads_the_types_that_a_local_fit_reads(run, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(partitions, "_PARTITION_BYTES", 1)
    rng = np.random.default_rng(0)
    cents, depth = rng.integers(0, 1000, 240).tolist(), rng.normal(size=240)
    frame = pd.DataFrame(
        {
            "price": [Decimal(n).scaleb(-2) for n in cents],
            "day": [date(2024, 1, 1 + n % 28) for n in cents],
            "hour": [time(n % 24) for n in cents],
            "paid": [None if i > 200 else n % 2 == 0 for i, n in enumerate(cents)],
            "farm": pd.Categorical(rng.choice(["a", "b"], 240)),
            "y": [
                None,
                *(
                    Decimal(f"{n / 100 + 3 * d:.2f}")
                    for n, d in zip(cents[1:], depth[1:], strict=True)
                ),
            ],
        },
        index=pd.Index(depth, name="depth"),
    )
    frame[:120].to_parquet("a.parquet", row_group_size=60)
    frame[120:].to_parquet("b.parquet")
    command = "fit *.parquet -t y --trees 30 --max-features 4 --json -o"
    local = run(command, "local")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        remote = run(command, "remote", "--scheduler", cluster.scheduler_address)
    assert "Dropped 1 row" in remote.err
    schemas = [bw.load(name).schema_ for name in ("local", "remote")]
    assert (schemas[0].names, schemas[0].kinds) == (schemas[1].names, schemas[1].kinds)
    assert "depth" in schemas[1].names
    assert remote.json()["oob_error"] == pytest.approx(local.json()["oob_error"], rel=0.5)
