"""Out-of-bag importance of blended forests."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.inspection import permutation_importance

import bagwood as bw
from bagwood.bagging import RowLists, Threads
from bagwood.blending import Additive, shuffling
from bagwood.blending.boosting import N_CHAINS
from bagwood.blending.forests import forest_draws
from bagwood.blending.problem import Problem
from bagwood.blending.ridge import fit_additive
from bagwood.fitting import reread_training
from bagwood.trees.explaining.mixed_rows import MixedRows, Pairs
from benchmarks.promises.importance import friedman, simulate
from tests.inspection.test_blend_shap import table


def fit(kind, *data, **options):
    return kind(effort=0.2, n_jobs=1, random_state=0).fit(*data, **options)


@given(st.integers(0, 99), st.sampled_from([1, 3]), st.booleans(), st.booleans())
def test_mixed_rows_change_as_whole_predictions_do(seed, n_combined, by_class, list_all):
    rng, (X, y) = np.random.default_rng(seed), table(seed, 30)
    kind = bw.RandomForestClassifier if by_class else bw.RandomForestRegressor
    model = kind(4, n_combined=n_combined, random_state=seed, n_jobs=1)
    model.fit(X, y.round() % 3 if by_class else y)
    forest, X, groups = model.fitted_.forest, model.schema_.encode(X), rng.integers(4, size=5)
    rows = RowLists.join([np.flatnonzero(rng.random(20) < 0.5) + 10 for _ in range(2)])
    donors = rng.integers(30, size=len(rows.rows), dtype=np.int32)
    expected = np.zeros((30, 4, forest.n_outputs))
    for i, group in np.ndindex(2, 4):
        own, trees = X[rows.of(i)], forest[2 * i : 2 * i + 2]
        mixed = np.where(groups == group, X[donors[rows.span(i)]], own)
        expected[rows.of(i), group] += 2 * (trees.predict(mixed) - trees.predict(own))
    block, found = MixedRows(slice(10, 30), groups, list_all), np.zeros_like(expected)
    changes = block.changes(forest, X, Pairs(rows.rows, donors, rows.starts[:-1], rows.starts[1:]))
    found[block.listed()] = changes
    np.testing.assert_allclose(found, expected, atol=1e-12)


def naive_outputs(blend, data, resampling, additives, chosen):
    """Each member's left-out rows take the chosen columns from those rows in reverse."""
    X, scale = data.X, blend.scale
    folds, total = Problem.of(data, resampling).folds % N_CHAINS, blend.offset

    def mixed(rows):
        return np.where(chosen, X[rows[::-1]], X[rows])

    for part in (part for part in blend.parts if part.model is not None):
        if isinstance(part.model, Additive):
            members, masks = additives[:N_CHAINS], folds == np.arange(N_CHAINS)[:, None]
        else:
            members = [part.model[b : b + 1] for b in range(part.n_trees)]
            masks = folds == np.arange(N_CHAINS).repeat(part.n_trees // N_CHAINS)[:, None]
            if part.is_bagged:
                masks = forest_draws(part.name, resampling).draws(range(part.n_trees)).out_of_bag
        sums = np.zeros((len(X), members[0].predict(X[:1]).shape[1]))
        for member, mask in zip(members, masks, strict=True):
            sums[mask] += member.predict(mixed(np.flatnonzero(mask)))
        mean = sums / masks.sum(axis=0)[:, None]
        total = total + part.weight * part.stretch * (
            scale.scores(mean) if part.is_bagged else mean
        )
    return scale.outputs(total)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_shuffled_outputs_are_those_of_a_naive_blend(n_classes, monkeypatch):
    X, y = table(n=300)
    X["town"] = pd.Categorical(np.arange(300) % 30)  # It is paired with the other category.
    y = y + 2 * ((X.kind < "x") ^ (np.arange(300) % 2 == 0)).to_numpy()
    y = np.digitize(y, [1, 2.5][: n_classes - 1]) if n_classes else y
    model = fit(bw.AutoForestClassifier if n_classes else bw.AutoForestRegressor, X, y)
    blend, (data, resampling) = model.fitted_.members, reread_training(model, X, y)
    problem = Problem.of(data, resampling)
    models = fit_additive(replace(problem, folds=problem.folds % N_CHAINS))
    assert len(models.mean.knots.inputs) > X.shape[1]
    assert sum(part.weight > 0 for part in blend.parts) > 1
    monkeypatch.setattr(shuffling, "_MOST_ROWS", 70)
    monkeypatch.setattr(
        shuffling,
        "draw_donors",
        lambda lists, keys: np.concatenate([lists.of(i)[::-1] for i in range(len(keys))]),
    )
    held_out, groups = shuffling.HeldOutBlend(blend, data, resampling), np.array([0, 1, 0, 2, 3, 4])
    found = np.repeat(held_out.outputs[:, None], 6, axis=1)  # No column is in the last group.
    for rows, of_groups, changes in held_out.shuffle(groups, [0], Threads(2)):
        found[rows, of_groups] += changes
    for group in range(6):
        expected = naive_outputs(blend, data, resampling, models.of_fold, groups == group)
        np.testing.assert_allclose(found[:, group], expected, atol=1e-9)


@pytest.mark.parametrize("n_shuffles", [2, 8])
def test_the_rise_is_what_new_rows_show(n_shuffles, monkeypatch):
    monkeypatch.setattr("bagwood.inspection.blend_rise._MOST_SHUFFLES", n_shuffles)
    rng = np.random.default_rng(0)
    (X, y, *_), new = friedman(rng), [friedman(rng) for _ in range(4)]
    X_new, y_new = np.vstack([each.X for each in new]), np.hstack([each.y for each in new])
    model = fit(bw.AutoForestRegressor, X, y)
    found = bw.oob_importance(model, X, y)
    on_new_rows = permutation_importance(
        model, X_new, y_new, scoring="neg_mean_squared_error", n_repeats=1, random_state=0
    ).importances_mean
    np.testing.assert_allclose(found.forest_mean, on_new_rows, rtol=0.25, atol=0.2)
    assert found.forest_mean.sum() == pytest.approx(on_new_rows.sum(), rel=0.12)
    assert found.significant.tolist() == [True] * 5 + [False] * 5


@pytest.mark.parametrize("case", ["identifiers", "correlated noise and a signal"])
def test_noise_does_not_stand_out(case):
    p = np.array([found.p_value for found, _ in simulate("blended forest", case, 4)])
    assert (p[:, 0] < 0.05).all()
    assert (p[:, 1:] < 0.05).sum() <= 1


def test_threads_and_files_change_no_bit(tmp_path, monkeypatch):
    monkeypatch.setattr(shuffling, "_MOST_ROWS", 64)
    X, y = table()
    beside = {"sample_weight": np.arange(200) % 4, "groups": np.arange(200) // 5}
    model, named = fit(bw.AutoForestClassifier, X, y > 0.5, **beside), {"ab": ["a", "b"]}
    found = bw.oob_importance(model, X, y > 0.5, feature_groups=named)
    assert found.features == ("ab", "c", "kind", "constant")
    assert found.significant[0]
    assert (found.forest_mean[-1], found.p_value[-1]) == (0, 1)
    assert "member" not in str(found)
    bw.save(model, tmp_path / "model.bagwood")
    loaded = bw.load(tmp_path / "model.bagwood")
    again = bw.oob_importance(loaded, X, y > 0.5, feature_groups=named, n_jobs=3, **beside)
    pd.testing.assert_frame_equal(again.to_frame(), found.to_frame(), check_exact=True)


def test_a_wide_sparse_table():
    rng = np.random.default_rng(0)
    X = sparse.random_array((200, 20_000), density=2e-4, rng=rng).tolil()
    X[:, [7]] = signal = rng.random((200, 1)) < 0.5
    X, y = X.tocsr(), signal[:, 0] ^ (rng.random(200) < 0.05)
    found = bw.oob_importance(fit(bw.AutoForestClassifier, X, y), X, y)
    assert np.flatnonzero(found.significant).tolist() == [7]


@pytest.mark.parametrize("y", [np.ones(30), np.arange(3.0)], ids=["constant", "three rows"])
def test_nothing_stands_out_where_nothing_can_be_learnt(y):
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    assert not bw.oob_importance(fit(bw.AutoForestRegressor, X, y), X, y).significant.any()
