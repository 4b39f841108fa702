"""Measuring memory."""

import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor

import psutil

MB = 1e6


def in_fresh_process(function, *args):
    """The function's result from a new process, whose allocator has no freed memory to reuse."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def peak_growth(run):
    """The most that resident memory grows while ``run`` runs, in bytes."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        run()
    finally:
        done.set()
        watcher.join()
    return max(*samples, process.memory_info().rss) - samples[0]


def size_of_trees(model):
    """The bytes in a bagwood forest's arrays."""
    forest = model.fitted_.members
    arrays = forest.nodes, forest.node_starts, forest.pool, forest.pool_starts, *forest.notes
    return sum(array.nbytes for array in arrays)
