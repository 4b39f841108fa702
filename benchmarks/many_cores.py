"""What limits a fit on many cores, measured on as few as two. Not for Windows.

python -m benchmarks.many_cores [--trees 20] [--rows 1000000] [--only shares|threads]

The first table has the share of a default fit's processor time that cannot overlap. A timer of
processor time interrupts whichever thread is running, and a compiled handler notes whether that
thread holds the GIL, and whether it is the caller's. So other programs' load does not count. A
sample is serial if it holds the GIL, or is the caller's and not one of the blocks that all threads
share. Samples while trees grow are scaled from ``--trees`` to the default number. With 2,000
samples, a share of 2% has a standard error of 0.3.

This takes work on other threads without the GIL to be parallel. It does not see waits for memory
or for the last tree, nor the time to wake a thread for the GIL.

The second table has the time of small fits and predictions by the clock, as ``n_jobs`` rises.
"""

import argparse
import ctypes
import signal
import threading
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import numba
import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1

import bagwood as bw
from bagwood.bagging import executors
from bagwood.members import trees

from .timing import print_table, race

SECONDS_PER_SAMPLE = 0.001  # The system may give fewer: at most one for each of its ticks.
DEFAULT_TREES = bw.RandomForestClassifier().n_estimators
TEXT_COLUMNS = 5
SMALL = (150, 4), (1_000, 10), (4_000, 7), (15_000, 16)
N_JOBS = 1, 2, 8, 16, 64

LIBC = ctypes.CDLL(None)
GROWING, SHARING = range(2)
phase = np.zeros(2, np.int64)
samples = np.zeros((2, 3), np.int64)  # By GROWING: parallel, holding the GIL, otherwise serial.


@numba.extending.intrinsic
def pointer(_, address):
    kind = numba.types.CPointer(numba.int64)
    return kind(address), lambda c, builder, s, args: builder.inttoptr(
        *args, c.get_value_type(kind)
    )


def make_handler():
    """A signal handler that needs no GIL, and so runs at once in the interrupted thread."""
    holds_gil = ctypes.CFUNCTYPE(ctypes.c_int)(("PyGILState_Check", ctypes.pythonapi))
    this_thread = ctypes.CFUNCTYPE(ctypes.c_ulong)(("PyThread_get_thread_ident", ctypes.pythonapi))
    caller, phase_at, samples_at = threading.get_ident(), phase.ctypes.data, samples.ctypes.data

    @numba.cfunc("void(int32)")
    def handler(_):
        now = numba.carray(pointer(phase_at), 2)
        alone = this_thread() == caller and not now[SHARING]
        kind = 1 if holds_gil() else 2 if alone else 0
        numba.carray(pointer(samples_at), (2, 3))[now[GROWING], kind] += 1

    return handler


def marked(module, name, flag):
    """Patch a function, so that a flag is up while the caller's thread runs it."""
    function = getattr(module, name)

    def run(*args, **options):
        is_caller = threading.current_thread() is threading.main_thread()
        phase[flag] += is_caller
        try:
            return function(*args, **options)
        finally:
            phase[flag] -= is_caller

    return patch.object(module, name, run)


@contextmanager
def sampling(handler):
    samples[:] = 0
    LIBC.signal(signal.SIGPROF, ctypes.c_void_p(handler.address))
    with marked(trees, "fit_ensemble", GROWING), marked(executors, "_share", SHARING):
        signal.setitimer(signal.ITIMER_PROF, SECONDS_PER_SAMPLE, SECONDS_PER_SAMPLE)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)


def cases(n_rows):
    """Each task from a float32 array, and from a frame of float64 and text."""
    made = {
        "Classes": make_classification(n_rows, 20, n_informative=10, random_state=0),
        "Regression": make_friedman1(n_rows, 20, noise=1.0, random_state=0),
    }
    for task, (X, y) in made.items():
        forest = bw.RandomForestClassifier if task == "Classes" else bw.RandomForestRegressor
        yield f"{task}, array", forest, X.astype(np.float32), y
        frame = pd.DataFrame(X).add_prefix("x")
        for name in frame.columns[-TEXT_COLUMNS:]:
            frame[name] = pd.qcut(frame[name], 10, labels=list("abcdefghij")).astype(str)
        labels = pd.Series(y).map({0: "no", 1: "yes"}) if task == "Classes" else pd.Series(y)
        yield f"{task}, frame", forest, frame, labels


def shares(n_rows, n_trees):
    handler = make_handler()
    for name, forest, X, y in cases(n_rows):
        forest(4, n_jobs=2).fit(X[:2_000], y[:2_000])
        with sampling(handler):
            forest(n_trees, n_jobs=2, random_state=0).fit(X, y)
        scaled = samples * [[1], [DEFAULT_TREES / n_trees]]
        (_, *once), (_, with_gil, otherwise) = 100 * scaled / scaled.sum()
        yield name, samples.sum(), sum(once), with_gil, otherwise, sum(once) + with_gil + otherwise


def small_jobs():
    for n_rows, n_columns in SMALL:
        X, y = make_classification(n_rows, n_columns, random_state=0)
        models = {n: bw.RandomForestClassifier(n_jobs=n, random_state=0) for n in N_JOBS}
        for step, args in ("fit", (X, y)), ("predict", (X,)):
            calls = {n: partial(getattr(model, step), *args) for n, model in models.items()}
            seconds = race(calls, repeats=max(3, 6_000 // n_rows))
            yield f"{n_rows:,} x {n_columns}, {step}", *(1e3 * each for each in seconds.values())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--trees", type=int, default=20)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["shares", "threads"])
    options = parser.parse_args()
    if options.only != "threads":
        parts = "Before and after the trees, %", "Trees: GIL, %", "Trees: caller, %", "Serial, %"
        print_table(["Fit", "Samples", *parts], shares(options.rows, options.trees))
    if options.only != "shares":
        print_table(["Milliseconds", *(f"n_jobs={n}" for n in N_JOBS)], small_jobs())


if __name__ == "__main__":
    main()
