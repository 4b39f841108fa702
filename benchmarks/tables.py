"""Reading tables: ``python -m benchmarks.tables [csv] [growth] [refusals]``.

Times are processor seconds, as medians of contenders that take turns.
"""

import csv
import gzip
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

import bagwood as bw

from .timing import print_table


def processor_seconds(*contenders, repeats=5):
    seconds = np.empty((repeats, len(contenders)))
    for turn, index in np.ndindex(seconds.shape):
        start = time.process_time()
        contenders[index]()
        seconds[turn, index] = time.process_time() - start
    return [statistics.median(times.tolist()) for times in seconds.T]


def tables(rows):
    """Name, frame and options of ``to_csv``, for clean tables of several kinds."""
    rng = np.random.default_rng(0)
    labels = ["married", "single", "divorced", "not known"]
    numbers = pd.DataFrame(rng.normal(size=(rows, 8)).round(6)).add_prefix("x")
    yield "8 fractions", numbers, {}
    yield "8 fractions, 5% NA", numbers.mask(rng.random(numbers.shape) < 0.05), {"na_rep": "NA"}
    yield "8 whole numbers", (numbers * 1000).astype(int), {}
    mixed = numbers.iloc[:, :3].assign(
        count=rng.poisson(30, rows), **{name: rng.choice(labels, rows) for name in "abcd"}
    )
    yield "4 numbers, 4 labels", mixed, {}
    yield "the same, labels in quotes", mixed, {"quoting": csv.QUOTE_NONNUMERIC}
    moments = pd.to_datetime(rng.integers(10**9, 2 * 10**9, rows), unit="s")
    yield (
        "the same, an identifier and a time",
        mixed.assign(id=[f"C{i}" for i in range(rows)], at=moments),
        {},
    )


def clean_csv(folder):
    def measure(name, frame, options):
        frame.to_csv(path := folder / "t.csv", index=False, **options)
        ours, theirs = processor_seconds(partial(bw.read_table, path), partial(pd.read_csv, path))
        return [name, path.stat().st_size / 1e6, ours, theirs, ours / theirs]

    header = ["a million rows of", "MB", "read_table", "pandas.read_csv", "ratio"]
    print_table(header, (measure(*table) for table in tables(1_000_000)))


def growth(folder):
    def measure(columns):
        (path := folder / "t.csv").write_text(
            "\n".join(",".join([cell] * columns) for cell in ["a", *map(str, range(20))])
        )
        return [f"{columns:,}", *processor_seconds(partial(bw.read_table, path))]

    print_table(["columns of one name", "seconds"], map(measure, [800, 8000]))


def refusals(folder):
    (folder / "10 GB of one row, gzipped").write_bytes(gzip.compress(b"1,2\n" * 2_500_000) * 1000)
    book = openpyxl.Workbook()
    book.active["A1"], book.active["Z1048576"] = "a", " "
    book.save(folder / "a workbook with a space in Z1048576")

    def refuse(path):
        with suppress(ValueError):
            bw.read_table(path)
            raise SystemExit(f"Not refused: {path.name}")

    rows = ([p.name, *processor_seconds(partial(refuse, p))] for p in sorted(folder.iterdir()))
    print_table(["refused", "seconds"], rows)


if __name__ == "__main__":
    parts = {"csv": clean_csv, "growth": growth, "refusals": refusals}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name))
