"""Every public function and method, to find those that are slow or grow faster than their job.

python -m benchmarks.everything [--along AXIS] [--peers] [pattern ...]

Each job in ``jobs`` whose name matches a pattern runs on a small table, a usual one, and one that
is ten times as large along an axis: rows, unless another is named. Times are processor times on one
thread, after a first run unless that takes a second, and as medians of five under 20 ms. The models
that a job asks are fitted beforehand. Memory is the growth of the process's peak in the largest
run, result included.
"""

import argparse
import re
import time
import warnings
from dataclasses import replace

import joblib

import bagwood as bw

from ..memory import MB, peak_growth
from ..timing import print_table, race
from .cases import Case
from .jobs import JOBS, PEERS

USUAL = Case()
SMALL = replace(USUAL, rows=200)
AXES = {  # A usual case, and its field that grows.
    "rows": (USUAL, "rows"),
    "columns": (replace(USUAL, rows=1000, columns=50), "columns"),
    "trees": (replace(USUAL, rows=50, trees=1000), "trees"),
    "classes": (replace(USUAL, classes=50, trees=5), "classes"),
    "levels": (replace(USUAL, levels=200, trees=5), "levels"),
}


def measure(job, case):
    """Milliseconds, and the first run's memory in MB."""
    run = job(case)
    start = time.process_time()
    memory = peak_growth(run)
    seconds = time.process_time() - start
    if seconds < 1:
        repeats = 5 if seconds < 0.02 else 1
        seconds = race({job: run}, repeats, warm_up=False, clock=time.process_time)[job]
    return 1e3 * seconds, memory / MB


def rows(names, usual, axis, with_peers):
    cases = [SMALL, usual, replace(usual, **{axis: 10 * getattr(usual, axis)})]
    frames = [replace(case, as_frame=True) for case in cases[:2]]
    for name in names:
        job = JOBS[name]
        for case in SMALL, frames[0]:  # Compiles and imports.
            job(case)()
        (small, _), (normal, _), (large, memory) = (measure(job, case) for case in cases)
        through_frame = (
            measure(job, case)[0] / ms for case, ms in zip(frames, (small, normal), strict=True)
        )
        lead = ""
        if with_peers and name in PEERS:
            PEERS[name](SMALL)()
            lead = measure(PEERS[name], usual)[0] / normal
        yield name, small, normal, large, large / normal, memory, *through_frame, lead


def untimed():
    """The public names that no job's name holds."""
    named = set(re.findall(r"\w+", " ".join(JOBS)))
    public = {*bw.__all__, *bw.plot.__all__, *bw.robustness.__all__}
    return sorted(public - named)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="regular expressions")
    parser.add_argument("--along", choices=AXES, default="rows")
    parser.add_argument("--peers", action="store_true", help="also time scikit-learn and SciPy")
    given = parser.parse_args()
    chosen = [name for name in JOBS if any(re.search(each, name) for each in given.patterns)]
    header = ["job", "small, ms", "usual, ms", "ten times, ms", "growth", "MB"]
    header += ["frame / array: small", "usual", "lead over the peer"]
    warnings.simplefilter("ignore")
    with joblib.parallel_config(n_jobs=1):
        print_table(header, rows(chosen, *AXES[given.along], given.peers))
    print("Not timed:", ", ".join(untimed()))
