import errno
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import bagwood as bw
from bagwood.io.models import container
from tests.io.models import fuzz


@pytest.fixture
def saved(models, path):
    bw.save(models["tree_classifier"], path)
    return path.read_bytes()


def assert_refused(path, data, words):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=f"{path.name}' .*{words}"):
        bw.load(path)


def test_every_cut_and_every_changed_byte_is_noticed(saved, path):
    for at in range(1, len(saved)):
        assert_refused(path, saved[:at], "cut short")
    for at in range(len(saved)):
        changed = saved[:at] + bytes([saved[at] ^ (1 << at % 8)]) + saved[at + 1 :]
        assert_refused(path, changed, "is damaged" if at >= 8 else "not a bagwood model")


def test_each_kind_of_bad_file_is_named(models, saved, path):
    assert_refused(path, b"", "is empty")
    assert_refused(path, b"a,b\n1,2\n", "not a bagwood model")
    assert_refused(path, pickle.dumps(models["tree_classifier"]), "looks like a pickle")
    assert_refused(path, saved + b"\n", "too long")
    assert_refused(path, saved.replace(b"\r\n", b"\n"), "copying it as text")
    assert_refused(path, saved[:-1] + bytes([saved[-1] ^ 1]), "checksum")
    assert_refused(path, fuzz.as_bytes("anything", version=99), "newer bagwood.*version 99.*Upgr")
    with pytest.raises(FileNotFoundError):
        bw.load(path.with_name("absent"))


def test_a_newer_pickle_is_refused(models):
    state = models["tree_classifier"].__getstate__()
    state["fitted_"]["version"] += 1
    with pytest.raises(ValueError, match="newer bagwood"):
        bw.DecisionTreeClassifier().__setstate__(state)


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("forest_classifier", "trees.sources", 9),  # Seven inputs and two orders.
        ("forest_classifier", "trees.leaf_classes", 4),
        ("forest_classifier", "trees.is_split", 0),
        ("forest_classifier", "trees.is_split", 255),
        ("forest_classifier", "trees.recipes.features", 7),
        ("forest_classifier", "trees.recipes.kinds", 4),
        ("forest_classifier", "trees.recipes.sizes", 4),
        ("forest_classifier", "trees.leaf_rows", 0),
        ("forest_regressor", "trees.leaf_outputs", np.nan),
        ("forest_regressor", "trees.thresholds", np.nan),
        ("tree_regressor", "trees.recipes.items", -1),
        ("combined", "trees.recipes.features", 7),
        ("best_first", "draws.weights", -1),
        ("quantiles", "leaf_targets.rows", 90),
        ("quantiles", "leaf_targets.leaf_sizes", 50),
        ("quantiles", "leaf_targets.weights", 0),
    ],
)
def test_an_index_out_of_range_is_refused(models, path, name, field, value):
    bw.save(models[name], path, per_row=True)
    document = fuzz.read_document(path.read_bytes())
    array = document["model"]["state"]
    for key in field.split("."):
        array = array[key]
    array.flat[: 4 if field.endswith("is_split") else 1] = value
    assert_refused(path, fuzz.as_bytes(document), field)


def put(place, value):
    def change(array):
        array.flat[place] = value
        return array

    return change


@pytest.mark.parametrize(
    ("field", "change", "words"),
    [
        ("additive.inputs", put(0, 7), "inputs is out of range"),
        ("additive.inputs", put(0, -1), "inputs is out of range"),
        ("additive.inputs", put(1, -2), "inputs is out of range"),
        ("additive.inputs", lambda old: old[1:], "starts has the wrong size"),
        ("additive.starts", put(1, 0), "starts does not match"),
        ("additive.starts", put(-1, 10**6), "starts is out of range"),
        ("additive.positions", put(-1, 1e300), "starts does not match"),
        ("additive.positions", put(-1, np.inf), "starts does not match"),
        ("additive.positions", put(1, np.nan), "starts does not match"),
        ("additive.positions", lambda old: np.append(old, 0), "starts does not match"),
        ("additive.positions", put(0, 1e300), "positions does not ascend"),
        ("additive.values", lambda old: old[1:], "values has the wrong size"),
        ("additive.values", lambda old: old.repeat(2, axis=1), "values has the wrong size"),
        ("additive.values", put(0, np.nan), "values is out of range"),
        ("additive.intercept", lambda old: old[1:], "intercept has the wrong size"),
        ("part.name", lambda old: "boosted trees", "n_leaves is missing"),
        ("part.weight", lambda old: -old, "weight is out of range"),
        ("part.stretch", lambda old: "nan", "stretch is out of range"),
        ("part.model", lambda old: None, "weight does not suit"),
        ("blend.offset", lambda old: old.repeat(2), "offset has the wrong size"),
        ("blend.parts", lambda old: [], "parts is empty"),
        ("blend.parts", lambda old: old * 2, "parts repeats"),
        ("scale.unit", lambda old: 0.0, "unit is out of range"),
        ("scale.low", put(0, 1e9), "low is above high"),
        ("model.kind", lambda old: "auto forest classifier", "is not that of"),
    ],
)
def test_a_damaged_blend_is_refused(models, path, field, change, words):
    bw.save(models["auto_regressor"], path)
    document = fuzz.read_document(path.read_bytes())
    model = document["model"]
    blend = model["state"]["blend"]
    part = next(each for each in blend["parts"] if each["name"] == "additive model")
    holders = {"model": model, "blend": blend, "scale": blend["scale"], "part": part}
    holder, key = field.split(".")
    fields = (holders | {"additive": part["model"]})[holder]
    fields[key] = change(fields[key])
    assert_refused(path, fuzz.as_bytes(document), words)


@pytest.mark.parametrize(
    "shifts", [[-1, 0, 0], [3, 0, 0], [0, 1, 0], [1, -1, 0]], ids=["back", "out", "twice", "cycle"]
)
def test_children_that_make_no_tree_are_refused(path, shifts):
    bw.save(bw.DecisionTreeRegressor().fit([[0], [1], [2], [3]], [0, 1, 10, 11]), path)
    document = fuzz.read_document(path.read_bytes())
    document["model"]["state"]["trees"]["shifts"] = np.array(shifts)
    assert_refused(path, fuzz.as_bytes(document), "does not make trees")


def test_a_bagged_learner_must_know_the_same_classes(models, path):
    bw.save(models["bagging_classifier"], path)
    document = fuzz.read_document(path.read_bytes())
    document["model"]["state"]["learners"][0]["model"]["state"]["classes"][0]["array"][2][0] = 3
    assert_refused(path, fuzz.as_bytes(document), "other classes")


@pytest.mark.parametrize("length", [2, 4, 10**15])
def test_an_array_must_have_its_stated_size(path, length):
    entry = {"type": "u1", "shape": [length], "start": 0, "end": len(container._compress(b"abc"))}
    data = fuzz.as_bytes([np.frombuffer(b"abc", np.uint8), {"$array": entry}])
    assert_refused(path, data, "an array")


def test_a_model_too_large_for_memory_is_refused_before_it_is_unpacked(path, monkeypatch):
    path.write_bytes(fuzz.as_bytes(np.zeros(2**25, np.uint8)))
    monkeypatch.setattr(container, "available_memory", lambda: 2**25)
    with pytest.raises(MemoryError, match="would take"):
        bw.load(path)


def test_a_full_disk_leaves_the_earlier_file(models, saved, path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=path.name):
        bw.save(models["quantiles"], path)
    assert path.read_bytes() == saved
    assert list(path.parent.iterdir()) == [path]


@given(arrays(st.sampled_from(container._TYPES), array_shapes(max_dims=2, min_side=0, max_side=40)))
def test_arrays_keep_every_bit(array):
    back = fuzz.read_document(fuzz.as_bytes({"array": array}))["array"]
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_fuzzed_files_are_refused_or_stay_within_bounds(models, tmp_path):
    for name, model in models.items():
        bw.save(model, tmp_path / name, per_row=True)
    result = subprocess.run(
        [sys.executable, "-m", fuzz.__name__, "800", *(tmp_path / name for name in models)],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    assert "refused" in result.stdout
    assert "used" in result.stdout
