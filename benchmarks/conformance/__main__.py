"""Run the installed scikit-learn's tests on bagwood's classes, and account for every failure.

    python -m benchmarks.conformance [pytest's options]

The tests are copied to a temporary folder and run unchanged. With options, such as ``-k sparse``,
only the failures are accounted for, and the share that passes is not judged.
"""

import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest
import sklearn
import sklearn.ensemble
import sklearn.tree

import bagwood as bw
from bagwood.estimators.base import Model

from .reasons import PRIVATE, reason_for

FILES = [
    "ensemble/tests/test_forest.py",
    "ensemble/tests/test_bagging.py",
    "tree/tests/test_tree.py",
    "tree/tests/test_monotonic_tree.py",
]
LEAST_SHARE = 0.85


class Trial:
    """A pytest plugin: it puts bagwood's classes in place, and keeps each case's outcome."""

    def __init__(self):
        self.cases = []  # All that were collected, whether or not they ran.
        self.passed = set()
        self.errors = {}
        self.used_bagwood = set()

    def pytest_configure(self):
        for module in sklearn.ensemble, sklearn.tree:
            for name in set(module.__all__) & set(dir(bw)):
                setattr(module, name, getattr(bw, name))

    @pytest.fixture(params=[42])  # scikit-learn's conftest.py has this default.
    def global_random_seed(self, request):
        return request.param

    @pytest.fixture(autouse=True)
    def watch_for_fits(self, request, monkeypatch):
        """Some cases test only scikit-learn's own helpers, and their passing says nothing."""
        fit = Model._fit

        def watched(*args, **options):
            self.used_bagwood.add(request.node.nodeid)
            return fit(*args, **options)

        monkeypatch.setattr(Model, "_fit", watched)

    def pytest_itemcollected(self, item):
        self.cases.append(item.nodeid)

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.errors[report.nodeid] = report.longreprtext
        elif report.passed and report.when == "call":
            self.passed.add(report.nodeid)


def run(options):
    trial = Trial()
    with tempfile.TemporaryDirectory() as folder:
        for name in FILES:
            shutil.copy(Path(sklearn.__file__).parent / name, folder)
        Path(folder, "pytest.ini").touch()  # Else the project's settings would apply.
        quiet = ["-qq", "--tb=short", "--no-summary", "--disable-warnings"]
        status = pytest.main([folder, *quiet, *options], plugins=[trial])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        sys.exit(f"The tests did not run to their end ({status!r}).")
    return trial


def print_counts(trial):
    print(f"\n| scikit-learn {sklearn.__version__} | Cases | Pass | Fail | Not run | Share |")
    print("|---|--:|--:|--:|--:|--:|")
    parts = {Path(name).stem: [c for c in trial.cases if Path(name).name in c] for name in FILES}
    idle = trial.passed - trial.used_bagwood
    parts["All"] = trial.cases
    parts["Without passes that fit no model"] = [c for c in trial.cases if c not in idle]
    for name, cases in parts.items():
        passed, failed = len(trial.passed & set(cases)), len(trial.errors.keys() & set(cases))
        counts = len(cases), passed, failed, len(cases) - passed - failed
        print(f"| {name} | {' | '.join(map(str, counts))} | {passed / len(cases):.1%} |")


def main(options):
    trial = run(options)
    print_counts(trial)
    reasons = {case: reason_for(case, error) for case, error in trial.errors.items()}
    print("\n| Why cases fail | Cases |\n|---|--:|")
    for reason, count in Counter(reasons.values()).most_common():
        print(f"| {reason or '**No listed reason**'} | {count} |")
    faults = [
        f"{case}\n{trial.errors[case]}"
        for case, reason in reasons.items()
        if reason is None or ("monotonic" in case and reason != PRIVATE)
    ]
    if not options and len(trial.passed) < LEAST_SHARE * len(trial.cases):
        faults.append(f"Less than {LEAST_SHARE:.0%} of the cases pass.")
    if faults:
        sys.exit("\n\n".join(["", *faults]))


if __name__ == "__main__":
    main(sys.argv[1:])
