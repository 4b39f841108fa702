"""Models that earlier releases stored. Never make these files again to get a test to pass."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bagwood as bw
from bagwood.fitting import reread_training
from bagwood.persistence.migrations import VERSION
from tests.io.models.make_stored import FOLDER, record

FOLDERS = [FOLDER / f"version_{version}" for version in range(1, VERSION + 1)]


def assert_answers_as_before(model, folder, name):
    exact, close = record(model, pd.read_parquet(folder / "rows.parquet"))
    with np.load(folder / "expected.npz") as stored:
        keys = [key.split(".")[1] for key in stored if key.startswith(f"{name}.")]
        assert "predict" in keys or "transform" in keys
        for key in keys:
            if key in close:
                assert_allclose(close[key], stored[f"{name}.{key}"], rtol=1e-9, atol=1e-12)
            else:
                assert_array_equal(exact[key], stored[f"{name}.{key}"])


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*/*.bagwood")), ids=lambda file: file.stem)
def test_a_stored_file_answers_as_it_did(file):
    assert_answers_as_before(bw.load(file), file.parent, file.stem)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_stored_pickles_answer_as_they_did(folder):
    models = pickle.loads((folder / "estimators.pickle").read_bytes())
    assert len({type(model) for model in models.values()}) >= 8
    for name, model in models.items():
        assert_answers_as_before(model, folder, name)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_forest_recognises_its_training_table(folder):
    table = pd.read_parquet(folder / "training.parquet")
    data, _ = reread_training(bw.load(folder / "forest_classifier.bagwood"), table, table["grade"])
    assert data.n_rows == len(table)
