"""The command line as whole processes: ``python -m benchmarks.command_line [fit] [predict]``."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import psutil

from .datasets import FOLDER
from .timing import print_table, race

BAGWOOD = [sys.executable, "-m", "bagwood"]
TRAIN, TEST = FOLDER / "banana_train.csv", FOLDER / "banana_test.csv"
SCRIPT = """
import sys
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import confusion_matrix

X, X_test = map(pd.read_csv, sys.argv[1:])
y, y_test = X.pop("Quality"), X_test.pop("Quality")
forest = RandomForestClassifier(500, oob_score=True, n_jobs=-1, random_state=0).fit(X, y)
print(forest.oob_score_, confusion_matrix(y_test, forest.predict(X_test)))
"""


def run(*command):
    subprocess.run(command, check=True, capture_output=True)


def fit():
    seconds = race(
        {
            "pandas and scikit-learn script": lambda: run(
                sys.executable, "-c", SCRIPT, TRAIN, TEST
            ),
            "bagwood fit": lambda: run(*BAGWOOD, "fit", TRAIN, "-t", "Quality", "--test", TEST),
            "bagwood --help": lambda: run(*BAGWOOD, "--help"),
        },
        repeats=5,
    )
    script = next(iter(seconds.values()))
    print_table(
        ["process", "seconds", "share of the script's"],
        ([name, took, took / script] for name, took in seconds.items()),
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


def predict():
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
    for part in sys.argv[1:] or ["fit", "predict"]:
        {"fit": fit, "predict": predict}[part]()
