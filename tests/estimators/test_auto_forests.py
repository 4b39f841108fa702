import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss, r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import bagwood as bw
from bagwood.trees.preparing import training_set

KINDS = [bw.AutoForestRegressor, bw.AutoForestClassifier]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def friedman(kind, n, seed=0):
    X, y = make_friedman1(n, noise=1.0, random_state=seed)
    return X, y if kind is bw.AutoForestRegressor else np.digitize(y, [12, 17])


def outputs(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def out_of_bag(model):
    return model.oob_decision_function_ if hasattr(model, "classes_") else model.oob_prediction_


def loss(y, found):
    return log_loss(y, found) if found.ndim == 2 else np.sqrt(np.mean((y - found) ** 2))


def plain(kind):
    return getattr(bw, kind.__name__.replace("Auto", "Random"))(random_state=0)


@parametrize_with_checks(
    [kind(effort=0.05) for kind in KINDS],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "bags are equal only in distribution"
        for form in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", KINDS)
def test_it_beats_a_forest_and_knows_its_own_loss(kind):
    (X, y), (X_new, y_new) = friedman(kind, 1500), friedman(kind, 4000, 1)
    model = kind(random_state=0).fit(X, y)
    tested = loss(y_new, outputs(model, X_new))
    assert tested < 0.8 * loss(y_new, outputs(plain(kind).fit(X, y), X_new))
    assert loss(y, out_of_bag(model)) == pytest.approx(tested, rel=0.12)


def test_probabilities_are_calibrated():
    kind = bw.AutoForestClassifier
    (X, y), (X_new, y_new) = friedman(kind, 1500), friedman(kind, 10_000, 1)
    chances = kind(random_state=0).fit(X, y).predict_proba(X_new).ravel()
    happened, bins = (y_new[:, None] == np.arange(3)).ravel(), (chances * 5).astype(int).clip(max=4)
    assert abs(np.bincount(bins, chances - happened) / np.bincount(bins)).max() < 0.05


@pytest.mark.parametrize("rows_in_group", [1, 4])
def test_noise_shows_no_skill(rows_in_group):
    scores = []
    for seed in range(12):
        rng, groups = np.random.default_rng(seed), np.arange(100 * rows_in_group) // rows_in_group
        X = rng.normal(size=(100, 4))[groups] + 0.1 * rng.normal(size=(len(groups), 4))
        model = bw.AutoForestRegressor(effort=0.3, random_state=seed)
        scores.append(model.fit(X, rng.normal(size=100)[groups], groups=groups).oob_score_)
    assert -0.08 < np.mean(scores) < 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_threads_change_no_bit_and_the_table_is_ranked_once_of_each_kind(kind, monkeypatch):
    X, y = friedman(kind, 900)
    ranked, rank = [], training_set.rank_table
    monkeypatch.setattr(
        training_set, "rank_table", lambda *a, **k: ranked.append(k) or rank(*a, **k)
    )
    one = kind(effort=0.2, n_jobs=1, random_state=3).fit(X, y)
    assert ranked == [{"stretched": False}, {"stretched": True}]
    three = kind(effort=0.2, n_jobs=3, random_state=3).fit(X, y)
    np.testing.assert_array_equal(outputs(one, X), outputs(three, X))
    np.testing.assert_array_equal(out_of_bag(one), out_of_bag(three))
    np.testing.assert_array_equal(outputs(one, X[:1]), outputs(one, X)[:1])


def test_parts_that_earn_no_weight_are_dropped():
    X = np.random.default_rng(0).normal(size=(1000, 6))
    model = bw.AutoForestRegressor(random_state=0).fit(X, X.sum(axis=1))
    parts = model.parts_.to_frame()
    assert parts.weight["additive model"] == pytest.approx(1, abs=0.02)
    assert parts.weight["random forest"] == parts.n_trees["random forest"] == 0
    assert parts.oob_loss.idxmin() == "additive model"
    assert "dropped" in repr(model.parts_)
    assert model.oob_score_ == pytest.approx(r2_score(X.sum(axis=1), model.oob_prediction_))


def test_pairs_of_levels_are_learnt():
    rng = np.random.default_rng(0)
    codes = rng.integers(30, size=(4000, 2))
    X, y = pd.DataFrame(codes.astype(str)), rng.normal(size=(30, 30))[*codes.T]
    model = bw.AutoForestRegressor(effort=0.1, random_state=0).fit(X[:3600], y[:3600])
    assert model.score(X[3600:], y[3600:]) > 0.8


@pytest.mark.parametrize("kind", KINDS)
def test_rows_without_weight_teach_nothing(kind):
    X, y = friedman(kind, 400)
    weights, wrong = np.arange(400) % 2, y.copy()
    wrong[::2] = y[::2][::-1]
    model = kind(effort=0.2, random_state=0).fit(X, wrong, weights)
    alone = kind(effort=0.2, random_state=0).fit(X[1::2], y[1::2])
    assert loss(y[::2], outputs(model, X[::2])) == pytest.approx(
        loss(y[::2], outputs(alone, X[::2])), rel=0.1
    )


def test_predictions_stay_in_the_range_of_the_targets():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = rng.poisson(np.exp(X.sum(axis=1) - 1))
    found = bw.AutoForestRegressor(random_state=0).fit(X, y).predict(100 * X)
    assert 0 <= found.min() < found.max() <= y.max()


def test_several_numbers_are_predicted_and_several_labels_refused():
    X, y = friedman(bw.AutoForestRegressor, 300)
    Y = np.column_stack([y, 100 + 10 * X[:, 5]])
    model = bw.AutoForestRegressor(effort=0.2, random_state=0).fit(X, Y)
    assert r2_score(Y, model.oob_prediction_, multioutput="raw_values").min() > 0.75
    assert model.predict_interval(X[:4]).shape == (4, 2, 2)
    with pytest.raises(ValueError, match="MultiOutputClassifier"):
        bw.AutoForestClassifier().fit(X, Y.mean(axis=0) < Y)


HARD = {
    "one row": lambda X, y: (X[:1], y[:1]),
    "two rows": lambda X, y: (X[:2], np.arange(2)),
    "one target": lambda X, y: (X, 0 * y),
    "constant inputs": lambda X, y: (0 * X, y),
    "only gaps": lambda X, y: (np.nan * X, y),
    "one input": lambda X, y: (X[:, :1], y),
    "huge inputs": lambda X, y: ((X - 0.5) * 1e308 * 3, y),
    "tiny inputs": lambda X, y: (X * 1e-320, y),
    "one far value": lambda X, y: (np.vstack([X[1:], [1e300] * 10]), y),
    "infinite inputs": lambda X, y: (np.vstack([X[1:], [np.inf] * 10]), y),
    "float32 by column": lambda X, y: (np.asfortranarray(X, np.float32), y),
    "a class of one row": lambda X, y: (X, np.append(y[1:], 7)),
    "one heavy row": lambda X, y: (X, y, np.append(np.ones(59), 1e12)),
    "huge weights": lambda X, y: (X, y, np.full(60, 1e300)),
    "a class without weight": lambda X, y: (X, y, y != y[0]),
    "two groups": lambda X, y: (X, y, None, np.arange(60) // 30),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", HARD)
def test_hard_input_gives_finite_answers(kind, case):
    X, y, *beside = HARD[case](*friedman(kind, 60))
    model = kind(effort=0.1, random_state=0).fit(X, y, *beside)
    found = outputs(model, X)
    assert np.isfinite(found).all()
    assert np.isfinite(out_of_bag(model)).all()
    if found.ndim == 2:
        np.testing.assert_allclose(found.sum(axis=1), 1)
    else:
        assert y.min() <= found.min() <= found.max() <= y.max()


@pytest.mark.parametrize("unit", [1e-140, 1e140])
def test_the_unit_of_the_target_does_not_matter(unit):
    X, y = friedman(bw.AutoForestRegressor, 200)
    scores = [bw.AutoForestRegressor(random_state=0).fit(X, y * u).oob_score_ for u in (1, unit)]
    assert scores[1] == pytest.approx(scores[0], abs=0.01)


def test_many_classes_are_left_to_forests():
    y = np.arange(600) // 5
    X = np.column_stack([y // 10, y % 10]) + np.random.default_rng(0).normal(0, 0.05, (600, 2))
    model = bw.AutoForestClassifier(effort=0.1, random_state=0).fit(X, y)
    assert model.parts_.names == ("random forest", "extra trees", "oblique forest")
    assert model.oob_score_ > 0.9


def test_a_wide_sparse_table_is_left_to_trees():
    X = sparse.random_array((600, 2000), density=0.004, rng=0).tolil()
    y = np.arange(600) % 2
    X[:, 0] = y[:, None]
    model = bw.AutoForestClassifier(effort=0.1, random_state=0).fit(X.tocsr(), y)
    assert "additive model" not in model.parts_.names
    assert model.oob_score_ > 0.95
    np.testing.assert_array_equal(model.predict_proba(X.tocsr()), model.predict_proba(X.toarray()))


BAD = {
    "no rows": lambda X, y: (X[:0], y[:0]),
    "short y": lambda X, y: (X, y[1:]),
    "gap in y": lambda X, y: (X, np.append(y[1:], np.nan)),
    "negative weight": lambda X, y: (X, y, -np.ones(30)),
    "one group": lambda X, y: (X, y, None, np.zeros(30)),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", BAD)
def test_bad_input_gets_a_forest_s_error(kind, case):
    errors = []
    for model in kind(), plain(kind):
        with pytest.raises(ValueError, match=r"\w") as caught:
            model.fit(*BAD[case](*friedman(kind, 30)))
        errors.append(str(caught.value))
    assert errors[0] == errors[1]


@pytest.mark.parametrize("effort", [0, -1, 1000, "high", True])
def test_effort_is_checked(effort):
    with pytest.raises(ValueError, match="'effort' parameter"):
        bw.AutoForestRegressor(effort=effort).fit([[0], [1]], [0, 1])
