"""Every statistical promise, checked by seeded simulation at default settings. 15 minutes.

It prints a line for each promise, and then each case that fell outside its range. Name some of
the modules of ``benchmarks/promises`` as arguments to run only those.
"""

import importlib
import statistics
import sys
from collections import defaultdict

from .timing import print_table

MODULES = ["out_of_bag", "intervals", "standard_errors", "importance", "blends", "statistics"]


def main():
    cases = defaultdict(list)
    for name in sys.argv[1:] or MODULES:
        for row in importlib.import_module(f"benchmarks.promises.{name}").rows():
            cases[row.promise].append(row)
    header = ["Promise", "Cases", "Held", "Lowest", "Median", "Highest"]
    print_table(header, (summarise(promise, rows) for promise, rows in cases.items()))
    if missed := [row for rows in cases.values() for row in rows if not row.held]:
        lines = ([row.promise, row.case, str(row.target), row.measured] for row in missed)
        print_table(["Missed", "Case", "Range", "Measured"], lines)


def summarise(promise, rows):
    measured = sorted(float(row.measured) for row in rows)
    n_held = sum(row.held for row in rows)
    return [promise, len(rows), n_held, measured[0], statistics.median(measured), measured[-1]]


if __name__ == "__main__":
    main()
