"""Timing contenders side by side, and printing the outcome."""

import statistics
import time


def race(contenders, repeats=3, *, warm_up=True, clock=time.perf_counter):
    """Median seconds of each named callable. They take turns, so that noise hits all alike."""
    if warm_up:
        for run in contenders.values():
            run()
    seconds = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, run in contenders.items():
            start = clock()
            run()
            seconds[name].append(clock() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def print_table(header, rows):
    """Print a Markdown table, each row as soon as it is known; returns the rows."""

    def show(cells):
        text = (f"{float(f'{c:.3g}'):,g}" if isinstance(c, float) else str(c) for c in cells)
        print("| " + " | ".join(text) + " |", flush=True)
        return cells

    show(header)
    show(["---"] + ["--:"] * (len(header) - 1))
    shown = [show(row) for row in rows]
    print()
    return shown
