"""Whole processes: ``python -m benchmarks.command_line [fit] [predict] [first] [long]``.

``fit`` and ``predict`` race the commands against scripts that do the same with 500 trees on all
cores, by the clock, after a run that fills the caches. ``first`` times compiling, and ``long``
predicts up to ten million rows.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import duckdb
import pandas as pd
import psutil
from sklearn.ensemble import RandomForestClassifier

from .datasets import FOLDER
from .timing import print_table, race

BAGWOOD, PYTHON = [sys.executable, "-m", "bagwood"], [sys.executable, "-c"]
TRAIN, TEST = FOLDER / "banana_train.csv", FOLDER / "banana_test.csv"
FIT_SCRIPT = """
import sys
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import confusion_matrix

X, X_test = map(pd.read_csv, sys.argv[1:])
y, y_test = X.pop("Quality"), X_test.pop("Quality")
forest = RandomForestClassifier(500, oob_score=True, n_jobs=-1, random_state=0).fit(X, y)
print(forest.oob_score_, confusion_matrix(y_test, forest.predict(X_test)))
"""
PREDICT_SCRIPT = """
import pickle, sys
import pandas as pd

with open(sys.argv[1], "rb") as file:
    forest = pickle.load(file)
X = pd.read_csv(sys.argv[2])[forest.feature_names_in_]
pd.DataFrame({"prediction": forest.predict(X)}).to_csv(sys.argv[3], index=False)
"""
OUR_SCRIPT = """
import sys
import bagwood as bw, pandas as pd

forest = bw.load(sys.argv[1])
X = pd.read_csv(sys.argv[2])[forest.feature_names_in_]
pd.DataFrame({"prediction": forest.predict(X)}).to_csv(sys.argv[3], index=False)
"""
FIRST_FIT = """
import time
import numpy as np
from bagwood import RandomForestClassifier

X = np.random.default_rng(0).normal(size=(200, 8))
clock, processor = time.perf_counter(), time.process_time()
RandomForestClassifier(random_state=0).fit(X, X[:, 0] + X[:, 1] > 0).oob_score_
print(time.perf_counter() - clock, time.process_time() - processor)
"""


def run(*command, env=None):
    return subprocess.run(command, check=True, capture_output=True, env=env).stdout


def compare(commands, repeats=7):
    """Each command's time, and its share of the first's."""
    seconds = race({name: partial(run, *words) for name, words in commands.items()}, repeats)
    script = next(iter(seconds.values()))
    print_table(
        ["process", "seconds", "share of the script's"],
        ([name, took, took / script] for name, took in seconds.items()),
    )


def fit():
    compare(
        {
            "pandas and scikit-learn script": [*PYTHON, FIT_SCRIPT, TRAIN, TEST],
            "bagwood fit": [*BAGWOOD, "fit", TRAIN, "-t", "Quality", "--test", TEST],
            "bagwood --help": [*BAGWOOD, "--help"],
        }
    )


def predict():
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs, output = (Path(folder, name) for name in ("m.bagwood", "m.pickle", "out.csv"))
        run(*BAGWOOD, "fit", TRAIN, "-t", "Quality", "-o", ours)
        X = pd.read_csv(TRAIN)
        y, forest = X.pop("Quality"), RandomForestClassifier(500, n_jobs=-1, random_state=0)
        theirs.write_bytes(pickle.dumps(forest.fit(X, y)))
        compare(
            {
                "pandas and scikit-learn script": [*PYTHON, PREDICT_SCRIPT, theirs, TEST, output],
                "bagwood predict": [*BAGWOOD, "predict", ours, TEST, "-o", output],
                "pandas and bagwood script": [*PYTHON, OUR_SCRIPT, ours, TEST, output],
            }
        )


def first():
    """The first fit and the first demo, each with an empty cache of kernels."""

    def cold(*command):
        with tempfile.TemporaryDirectory() as cache:
            return run(*command, env=os.environ | {"NUMBA_CACHE_DIR": cache})

    def demo():
        before = os.times()
        cold(*BAGWOOD, "demo")
        _, _, user, system, clock = (b - a for a, b in zip(before, os.times(), strict=True))
        return clock, user + system

    print_table(
        ["with an empty cache", "seconds", "processor seconds"],
        [["fit", *map(float, cold(*PYTHON, FIRST_FIT).split())], ["bagwood demo", *demo()]],
    )


def watch(*command):
    """Seconds and peak resident megabytes of a process, sampled every 10 ms."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise SystemExit(f"Failed: {command}")
    return time.perf_counter() - start, peak / 1e6


def long():
    with tempfile.TemporaryDirectory() as folder:
        model, table, output = (Path(folder, name) for name in ("m.bagwood", "in.csv", "out.csv"))
        run(*BAGWOOD, "fit", TRAIN, "-t", "Quality", "--trees", "100", "-o", model)
        run(*BAGWOOD, "predict", model, TEST)

        def measure(rows):
            copies = f"SELECT t.* FROM range({rows // 4000}), read_csv(?) t"
            duckdb.sql(copies, params=[str(TEST)]).write_csv(str(table))
            seconds, peak = watch(*BAGWOOD, "predict", model, table, "-o", output)
            with output.open() as lines:
                assert sum(1 for _ in lines) == rows + 1
            return [f"{rows:,}", table.stat().st_size / 1e6, seconds, peak]

        print_table(
            ["rows", "CSV, MB", "seconds", "peak memory of the process, MB"],
            map(measure, [4000, 1_000_000, 10_000_000]),
        )


if __name__ == "__main__":
    if not FOLDER.is_dir():
        raise SystemExit("Skipped: no public data sets. Set BAGWOOD_DATA to their folder.")
    parts = {part.__name__: part for part in (fit, predict, first, long)}
    for name in sys.argv[1:] or parts:
        parts[name]()
