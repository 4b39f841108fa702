import os

import pytest
from hypothesis import HealthCheck, settings

from bagwood.members import trees
from benchmarks import datasets

os.environ["MPLBACKEND"] = "agg"  # No test opens a window.

# Seeded, and without deadlines: a first call may compile.
settings.register_profile(
    "bagwood",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("bagwood")


@pytest.fixture(autouse=True)
def threads_for_small_fits(monkeypatch):
    """Tests' fits are too small to repay threads, but must show that those change nothing."""
    monkeypatch.setattr(trees, "_SECONDS_PER_THREAD", 1e-9)


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public data sets; tests that need it are skipped without it."""
    if not datasets.FOLDER.is_dir():
        pytest.skip("no public data sets: set BAGWOOD_DATA to their folder")
    return datasets.FOLDER


@pytest.fixture(scope="session")
def banana(data_folder):
    """X_train, X_test, y_train, y_test of the banana quality data."""
    return datasets.split("banana")
