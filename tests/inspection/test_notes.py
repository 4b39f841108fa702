import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.linear_model import Ridge

import bagwood as bw

rng = np.random.default_rng(0)
N = 3000
NOISE = pd.DataFrame(rng.normal(size=(N, 3)), columns=["a", "b", "c"])
PRICE, GRADE, LUCK = rng.lognormal(size=N), rng.integers(4, size=N), rng.random(N)
RARE = LUCK < 0.01


def notes(X, y, weights=None):
    kind = bw.RandomForestRegressor if y.dtype.kind == "f" else bw.RandomForestClassifier
    return " ".join(bw.summary(kind(40, max_depth=2, random_state=0).fit(X, y, weights)).notes)


@pytest.mark.parametrize(
    ("y", "copy"),
    [
        (GRADE, np.array(["d", "a", "c", "b"])[GRADE]),
        (GRADE, np.array([7, -1, 3.5, 0])[GRADE]),
        (GRADE, np.where(LUCK < 0.3, np.nan, GRADE)),
        (GRADE, np.where(RARE, 1, GRADE)),
        (GRADE % 2, np.array(["d", "a", "c", "b"])[GRADE]),
        (GRADE * 1.5, np.array(["d", "a", "c", "b"])[GRADE]),
        (RARE, ~RARE),
        (RARE, np.where(RARE, PRICE, np.nan)),
        (PRICE > 2, PRICE),
        (np.arange(N) % 100, np.arange(N) % 100 * 7 % 100),
        (PRICE, PRICE),
        (PRICE, 5 - 1e9 * PRICE),
        (PRICE, np.log(PRICE).round(1)),
        (PRICE.round(), PRICE),
        (PRICE, pd.qcut(PRICE, 20).astype(str)),
        ((LUCK * 30).round(), [f"band {k:.0f}" for k in LUCK * 30]),
        (PRICE, PRICE * (1 + LUCK / 100)),
        (PRICE, np.where(LUCK < 0.3, np.nan, PRICE)),
        (PRICE * (LUCK < 0.05), 2 * PRICE * (LUCK < 0.05)),
    ],
)
def test_a_copy_of_the_target_is_named(y, copy):
    assert notes(NOISE.assign(copy=copy), y).startswith("'copy' gives the answer away")


@pytest.mark.parametrize("seed", range(20))
def test_any_small_table_can_be_checked(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 60)
    X = rng.choice([0, 1, 2.5, -1e300, 1e300, np.nan], (n, 3), p=rng.dirichlet(np.ones(6) / 5))
    for y in rng.integers(3, size=n), np.ones(n), rng.random(n):
        assert "answer away" not in notes(X, y)


def test_a_leak_is_stored_and_is_found_for_outside_learners(tmp_path):
    X = NOISE.assign(copy=PRICE, twin=-PRICE)
    bw.save(bw.RandomForestRegressor(9).fit(X, PRICE), tmp_path / "model")
    for model in bw.load(tmp_path / "model"), bw.BaggingRegressor(Ridge(), 5).fit(X, PRICE):
        assert "'copy', 'twin' each give" in bw.summary(model).notes[0]


@pytest.mark.parametrize(
    "model", [bw.DecisionTreeRegressor(max_depth=2), bw.ExtraTreesRegressor(3)]
)
def test_a_leak_is_named_without_out_of_bag_results(model, tmp_path):
    bw.save(model.fit(NOISE.assign(copy=PRICE), PRICE), tmp_path / "model")
    assert bw.summary(bw.load(tmp_path / "model")).notes[0].startswith("'copy' gives the answer")


def test_easy_tables_are_no_leaks():
    X, y = datasets.load_iris(return_X_y=True)
    smell = np.where(LUCK < 0.03, "none", np.array(["none", "foul", "anise", "fishy"])[GRADE])
    for table in [
        (X, y),
        (X, y == 0),
        datasets.load_wine(return_X_y=True),
        (NOISE.assign(smell=smell), GRADE % 2),
        (NOISE, 30 * NOISE["a"] + rng.normal(size=N)),
        (NOISE, NOISE["a"] + NOISE["b"]),
        (NOISE.assign(band=pd.qcut(PRICE + LUCK / 10, 20).astype(str)), PRICE),
        (NOISE.assign(high=GRADE > 1), 50 * (GRADE > 1) + LUCK),
        (NOISE.assign(flag=np.arange(N) == 0, blank=np.nan, same=1), RARE),
    ]:
        assert "answer away" not in notes(*table)


def test_repeats_are_doubted_only_if_they_may_be_copies():
    assert notes(np.c_[GRADE, LUCK < 0.5], PRICE > GRADE) == ""
    crowded = (NOISE * 2).round()
    assert "repeat" not in notes(crowded, crowded.sum(axis=1) > 0)
    assert "repeat" in notes(np.c_[PRICE, GRADE].repeat(2, axis=0), LUCK.repeat(2))
    twice = pd.concat([NOISE, NOISE])
    assert "50% of the training rows repeat" in notes(twice, np.r_[PRICE, PRICE])
    assert "50% of the training rows repeat" in notes(twice, np.r_[PRICE, LUCK])


def test_rows_of_no_weight_are_not_missed():
    assert notes(NOISE, PRICE, GRADE > 0) == ""
    few = bw.RandomForestRegressor(2, random_state=0).fit(NOISE, PRICE)
    assert "Raise n_estimators" in bw.summary(few).notes[0]


def test_the_largest_tree_is_remarked_on_only_under_a_limit():
    def remarks(**limit):
        tree = bw.DecisionTreeClassifier(prune="cv", random_state=0, **limit)
        return bw.summary(tree.fit(np.c_[GRADE // 2, GRADE % 2], GRADE)).notes

    assert remarks() == []
    assert "largest tree" in remarks(max_leaf_nodes=3)[0]


@pytest.mark.parametrize(("second", "shifted"), [(1, False), (0, True), (3, True)])
def test_class_weights_are_noted_only_if_they_differ(second, shifted):
    X = np.random.default_rng(0).normal(size=(60, 2))
    forest = bw.RandomForestClassifier(30, class_weight={0: 1, 1: second}, random_state=0)
    told = bw.summary(forest.fit(X, np.arange(60) % 2)).notes
    assert any("class weights shift" in note for note in told) == shifted
