"""Measuring memory."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

MB = 1e6


def in_fresh_process(function, *args):
    """The function's result from a new process, whose allocator has no freed memory to reuse."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def peak_growth(run):
    """The most that resident memory grows while ``run`` runs, in bytes. Linux only."""

    def high_water_mark():
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    Path("/proc/self/clear_refs").write_text("5")  # Resets the mark to what is resident now.
    before = high_water_mark()
    run()
    return high_water_mark() - before


def size_of_trees(model):
    """The bytes in a bagwood forest's arrays."""
    forest = model.fitted_.forest
    arrays = forest.nodes, forest.node_starts, forest.pool, forest.pool_starts, *forest.notes
    return sum(array.nbytes for array in arrays)
