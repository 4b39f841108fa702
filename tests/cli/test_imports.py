"""A short run is nearly all imports, so each command keeps clear of those that it does not need."""

import os
import subprocess
import sys

import pytest

LIST_MODULES = """
import atexit, pathlib, sys
from bagwood.cli import main

atexit.register(lambda: pathlib.Path("modules.txt").write_text(" ".join(sys.modules)))
main()
"""
NEVER = "matplotlib duckdb dask jinja2 clevercsv numba.np.linalg "
NOT_TO_PREDICT = NEVER + "sklearn scipy.sparse scipy.special scipy.linalg scipy.optimize rich"


@pytest.mark.parametrize(
    ("command", "needless"),
    [
        ("--help", NEVER + "numpy pandas pyarrow numba"),
        ("predict grade.bagwood fruit.csv --probabilities", NOT_TO_PREDICT),
        ("predict price.bagwood fruit.csv", NOT_TO_PREDICT),
        (
            "fit fruit.csv -t grade --ignore price --trees 30 --test fruit.csv -o new.bagwood",
            NEVER + "sklearn.tree sklearn.metrics sklearn.pipeline sklearn.preprocessing",
        ),
    ],
)
def test_a_command_imports_only_what_it_needs(run, models, tmp_path, command, needless):
    run(command)  # Its kernels are then in the cache.
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", LIST_MODULES, *command.split()], env=env, check=True)
    imported = set((tmp_path / "modules.txt").read_text().split())
    assert "typer" in imported
    assert not imported & set(needless.split())
