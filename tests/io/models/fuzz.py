"""Damage model files in ways that the checksum does not catch, and use whatever still loads.

For a long run: ``NUMBA_BOUNDSCHECK=1 python -m tests.io.models.fuzz ROUNDS FILE ...``.
"""

import collections
import copy
import io
import struct
import sys
import tempfile
import warnings
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np

import bagwood as bw
from bagwood.blending import Additive
from bagwood.io.models import container
from bagwood.persistence.migrations import VERSION
from bagwood.trees import Forest
from tests.trees.statistics import statistics_of

ODD_VALUES = [None, True, -1, 0, 1, 2, 7, 2**31, 2**70, 0.5, "", "nan", "category", [], [0], {}]


def read_document(data):
    return container.read(container.verify(data).body)


def as_bytes(document, version=VERSION):
    file = io.BytesIO()
    container.write(file, version, document)
    return file.getvalue()


def with_checksum(data):
    """The bytes, with the length and the checksum that their header should have."""
    checked = data[16:20] + struct.pack("<Q", len(data)) + data[28:]
    return bytes(data[:12] + struct.pack("<I", zlib.crc32(checked)) + checked)


def change_bytes(data, rng):
    data = bytearray(data)
    at = rng.integers(28, len(data))
    data[at : at + rng.choice([1, 1, 1, 0, 9])] = rng.bytes(1)
    return with_checksum(data)


def change_json(data, rng):
    """Change a digit of the JSON, which reaches the arrays' shapes and places too."""
    end = 44 + struct.unpack_from("<Q", data, 28)[0]
    size = struct.unpack_from("<Q", data, 36)[0]
    text = bytearray(container.pa.decompress(data[44:end], size, "zstd"))
    at = rng.choice([i for i, byte in enumerate(text) if chr(byte).isdigit()])
    text[at : at + 1] = rng.choice([b"0", b"1", b"8", b"-1", b"9" * 12])
    packed = container.pa.compress(text, "zstd", asbytes=True)
    return with_checksum(
        data[:28] + struct.pack("<QQ", len(packed), len(text)) + packed + data[end:]
    )


def slots(holder):
    """Every place in a document, as its holder and its key. Long lists count by their start."""
    for key in holder if isinstance(holder, dict) else range(min(len(holder), 5)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from slots(holder[key])


def change_field(data, rng):
    document = read_document(data)
    places = list(slots(document))
    holder, key = places[rng.integers(len(places))]
    if rng.random() < 0.1:
        del holder[key]
    elif rng.random() < 0.2:
        other, other_key = places[rng.integers(len(places))]
        holder[key] = copy.deepcopy(other[other_key])
    else:
        holder[key] = ODD_VALUES[rng.integers(len(ODD_VALUES))]
    return as_bytes(document)


def change_array(data, rng):
    document = read_document(data)
    places = [(h, k) for h, k in slots(document) if isinstance(h[k], np.ndarray) and h[k].size]
    holder, key = places[rng.integers(len(places))]
    array = holder[key].astype(np.float64 if holder[key].dtype.kind == "f" else np.int64)
    items, (i, j) = array.reshape(-1), rng.integers(array.size, size=2)
    odd = [-1, 0, items[i] + 1, items[i] - 1, items.max() + 1, 255, 2**31 - 1, 2**32 + 1, 2**63 - 1]
    odd += [np.nan, np.inf, -np.inf, 0.5] * (array.dtype.kind == "f")
    match rng.integers(8):
        case 0:
            array = array[1:] if rng.random() < 0.5 else np.concatenate([array, array[:1]])
        case 1:
            array = array.astype(rng.choice(["u1", "i1", "u8", "f4"]))
        case 2 | 3:
            items[[i, j]] = items[[j, i]]
        case 4:  # Sums stay as they were.
            items[i], items[j] = items[i] + 1, items[j] - 1
        case _:
            items[i] = odd[rng.integers(len(odd))]
    holder[key] = array
    return as_bytes(document)


def exercise(model, X):
    """Run every kernel that reads a fitted model. Only a plain refusal may go wrong."""
    state = model.fitted_
    cells = np.random.default_rng(0).choice(
        [np.nan, -np.inf, -1, 0, 0.3, 1, 2, 17, 29, 1e12], (64, model.n_features_in_)
    )
    parts = [part.model for part in getattr(state.members, "parts", ())]
    for each in state.members.forest, *parts:
        if isinstance(each, Forest):
            for rows in cells, cells[:3], np.nan_to_num(cells):  # Staged, not, and without gaps.
                each.predict(rows)
            statistics_of(each)
        elif isinstance(each, Additive):
            each.contributions(cells)
    answer = getattr(model, "transform", None) or model.predict
    calls = [lambda: answer(X), lambda: bw.shap_values(model, X[:2])]
    if hasattr(model, "trees_to_frame"):
        calls += [lambda: model.feature_importances_, model.trees_to_frame]
    if state.calibration:
        calls.append(lambda: model.predict_interval(X, 0.5))
    if state.leaf_targets:
        calls.append(lambda: model.predict_quantiles(X, [0, 0.5, 1]))
    if state.resampling and state.resampling.m < 10**6 and state.resampling.n_rows < 10**6:
        calls.append(lambda: state.resampling.draws(range(2)).held_out)
    for call in calls:
        with suppress(ValueError, TypeError):
            call()


def fuzz(files, n_rounds, X, seed=0):
    """How many damaged files were refused, and how many were still usable."""
    changes = [change_bytes, change_json, change_field, change_array, change_array, change_array]
    outcomes = collections.Counter()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder) / "damaged.bagwood"
        for i in range(seed, seed + n_rounds):
            rng, file = np.random.default_rng(i), Path(files[i % len(files)])
            change = changes[rng.integers(len(changes))]
            path.write_bytes(change(file.read_bytes(), rng))
            try:
                try:
                    model = bw.load(path)
                except (ValueError, MemoryError) as error:
                    if not any(words in str(error) for words in ("is damaged", "would take")):
                        raise
                    outcomes["refused"] += 1
                else:
                    exercise(model, X)
                    outcomes["used"] += 1
            except Exception as error:
                error.add_note(f"Round {i}: {change.__name__} on {file.name}")
                raise
    return outcomes


if __name__ == "__main__":
    from tests.io.models.zoo import make_table

    print(dict(fuzz(sys.argv[2:], int(sys.argv[1]), make_table(40, seed=1)[0])))
