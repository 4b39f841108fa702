"""Monotonic constraints, absolute error, and entropy for several outputs, as users meet them."""

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from sklearn.base import is_classifier
from sklearn.metrics import log_loss, mean_absolute_error, mean_squared_error

import bagwood as bw

RNG = np.random.default_rng(0)
HOMES = pd.DataFrame(
    {
        "area": np.where(RNG.random(400) < 0.1, np.nan, RNG.uniform(30, 200, 400)),
        "age": RNG.integers(80, size=400),
        "town": RNG.choice(list("abcde"), 400),
        "state": pd.Categorical.from_codes(
            RNG.integers(3, size=400), ["poor", "fair", "good"], True
        ),
    }
)
PRICE = (
    HOMES["area"].fillna(90) - HOMES["age"] + 60 * (HOMES["town"] == "c") + RNG.normal(0, 40, 400)
) + 20 * HOMES["state"].cat.codes
DIRECTIONS = {"age": -1, "area": 1, "state": 1}
GRIDS = {"age": range(0, 80, 3), "area": range(30, 200, 5), "state": ["poor", "fair", "good"]}
FEW = {"n_estimators": 20, "oob_score": False}
NUMBERS = RNG.normal(size=(600, 4)).astype(np.float32)
SIGNAL = NUMBERS[:, 0] - NUMBERS[:, 1] * NUMBERS[:, 2] + RNG.normal(size=600)


@pytest.mark.parametrize(
    "model",
    [
        bw.RandomForestRegressor(**FEW),
        bw.RandomForestRegressor(**FEW, aggregate="median", output_noise=0.5),
        bw.RandomForestRegressor(**FEW, aggregate="trimmed", leaf_value="median", max_depth=5),
        bw.ExtraTreesRegressor(**FEW, criterion="absolute_error"),
        bw.DecisionTreeRegressor(prune="cv"),
        bw.RandomForestClassifier(**FEW, class_weight="balanced_subsample"),
        bw.ExtraTreesClassifier(**FEW, aggregate="vote"),
        bw.DecisionTreeClassifier(prune="cv", prune_loss="deviance"),
    ],
    ids=repr,
)
def test_predictions_follow_constraints_given_by_name(model, tmp_path):
    y = np.where(PRICE > 100, "dear", "cheap") if is_classifier(model) else PRICE
    model.set_params(monotonic_cst=DIRECTIONS, random_state=0).fit(HOMES, y)
    bw.save(model, tmp_path / "model.bagwood")
    loaded = bw.load(tmp_path / "model.bagwood")
    pd.testing.assert_frame_equal(loaded.trees_to_frame(), model.trees_to_frame())
    predict = (lambda X: loaded.predict_proba(X)[:, 1]) if is_classifier(model) else loaded.predict
    for name, grid in GRIDS.items():
        curves = np.array([predict(HOMES.assign(**{name: value})) for value in grid])
        assert (np.diff(curves, axis=0) * DIRECTIONS[name]).min() >= 0
        assert name != "area" or (curves[-1] > curves[0]).any()


def test_shap_values_add_up_to_clipped_predictions():
    model = bw.RandomForestRegressor(**FEW, monotonic_cst=DIRECTIONS).fit(HOMES, PRICE)
    found = bw.shap_values(model, HOMES[:20])
    np.testing.assert_allclose(
        found.values.sum(axis=1) + found.base_values, model.predict(HOMES[:20])
    )


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_a_constrained_tree_reports_the_error_of_its_predictions(criterion):
    tree = bw.DecisionTreeRegressor(criterion=criterion, monotonic_cst=DIRECTIONS, prune="cv")
    tree.set_params(random_state=0).fit(HOMES, PRICE)
    metric = mean_squared_error if criterion == "squared_error" else mean_absolute_error
    error, path = metric(PRICE, tree.predict(HOMES)), tree.pruning_path_
    assert bw.summary(tree).tree.training_error == pytest.approx(error)
    assert path.training_error[path.chosen] == pytest.approx(400 * error)


def test_a_constrained_tree_of_classes_reports_the_error_of_its_predictions():
    tree = bw.DecisionTreeClassifier(monotonic_cst=DIRECTIONS, random_state=0)
    facts = bw.summary(tree.fit(HOMES, PRICE > 100)).tree
    assert facts.training_error == pytest.approx(1 - tree.score(HOMES, PRICE > 100))
    assert facts.deviance == pytest.approx(800 * log_loss(PRICE > 100, tree.predict_proba(HOMES)))


@pytest.mark.parametrize(
    ("y", "params"),
    [
        (SIGNAL, {"monotonic_cst": [1, -1, 0, 0]}),
        (np.exp(SIGNAL / 2), {"monotonic_cst": [1, -1, 0, 0], "criterion": "poisson"}),
        (SIGNAL > 0, {"monotonic_cst": [1, 0, 1, 0], "criterion": "entropy"}),
        (SIGNAL, {"criterion": "absolute_error"}),
        (np.c_[SIGNAL, NUMBERS[:, 3]], {"criterion": "absolute_error"}),
        (np.c_[SIGNAL > 0, SIGNAL.round().clip(-1, 2)].astype(int), {"criterion": "log_loss"}),
        (np.c_[SIGNAL > 0, SIGNAL > 1], {"criterion": "entropy", "ccp_alpha": 0.004}),
    ],
)
def test_a_single_tree_is_the_same_as_scikit_learns(y, params):
    name = "DecisionTreeRegressor" if y.dtype.kind == "f" else "DecisionTreeClassifier"
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    ours, theirs = (
        getattr(library, name)(min_samples_leaf=15, random_state=0, **params)
        .fit(NUMBERS, y, sample_weight=weights)
        .tree_
        for library in (bw, sklearn.tree)
    )
    assert ours.node_count == theirs.node_count > 10
    order, their_order = (np.argsort(t.weighted_n_node_samples) for t in (ours, theirs))
    np.testing.assert_allclose(ours.value[order], theirs.value[their_order], atol=1e-9)
    np.testing.assert_allclose(ours.impurity[order], theirs.impurity[their_order], atol=1e-9)


@pytest.mark.parametrize(
    ("y", "params", "cause"),
    [
        (PRICE, {"monotonic_cst": {"town": 1}}, "'town': it is a category"),
        (PRICE, {"monotonic_cst": {"aera": 1}}, "'aera', which is not one of the inputs"),
        (PRICE, {"monotonic_cst": {4: 1}}, "4, which is not one of the inputs"),
        (PRICE, {"monotonic_cst": {"area": "up"}}, "-1, 0 or 1"),
        (PRICE, {"monotonic_cst": [1, np.nan, 0, 0]}, "-1, 0 or 1"),
        (PRICE, {"monotonic_cst": [1, 0]}, "has 4 features"),
        (PRICE, {"monotonic_cst": "area"}, "a list or a dict"),
        (PRICE, {"monotonic_cst": DIRECTIONS, "n_combined": 2}, "n_combined=1"),
        (PRICE, {"criterion": "indicator_entropy"}, "'criterion' parameter"),
        (np.c_[PRICE, PRICE], {"monotonic_cst": DIRECTIONS}, "multiple outputs"),
        (HOMES["town"], {"monotonic_cst": DIRECTIONS}, "there are 5 classes"),
    ],
)
def test_what_cannot_be_is_refused(y, params, cause):
    kind = bw.RandomForestRegressor if y.dtype.kind == "f" else bw.RandomForestClassifier
    with pytest.raises(ValueError, match=cause):
        kind(**FEW, **params).fit(HOMES, y)


def test_constraints_of_zero_change_nothing():
    free, zeros = (
        bw.RandomForestRegressor(**FEW, monotonic_cst=given, random_state=0).fit(HOMES, PRICE)
        for given in (None, [0] * 4)
    )
    assert np.array_equal(free.predict(HOMES), zeros.predict(HOMES))
