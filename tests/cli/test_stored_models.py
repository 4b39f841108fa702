from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bagwood as bw

STORED = Path(__file__).parents[1] / "io" / "models" / "stored" / "version_1"


@pytest.fixture
def rows(run):
    frame = pd.read_parquet(STORED / "training.parquet").assign(price=1.0)
    frame.to_parquet("rows.parquet")
    return frame


@pytest.mark.parametrize("name", ["forest_classifier", "forest_regressor", "tree_classifier"])
def test_a_version_1_file_is_evaluated_as_in_python(run, rows, name):
    model = bw.load(path := STORED / f"{name}.bagwood")
    told = run("evaluate --json", path, "rows.parquet").json()
    predicted, y = model.predict(rows[list(model.feature_names_in_)]), rows[told["target"]]
    losses = predicted != y if "classifier" in name else (predicted - y) ** 2
    assert told["test_error"] == pytest.approx(np.mean(losses))


@pytest.mark.parametrize("name", ["several_labels", "several_targets"])
@pytest.mark.parametrize("command", ["predict", "evaluate -t grade"])
def test_a_model_of_several_columns_is_refused(run, rows, name, command):
    told = run(command, STORED / f"{name}.bagwood", "rows.parquet", status=1).err
    assert "several columns at once" in told
