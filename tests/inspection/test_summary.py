import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

import bagwood as bw

WINE = train_test_split(*load_wine(return_X_y=True, as_frame=True), random_state=0)
DIABETES = train_test_split(*load_diabetes(return_X_y=True), random_state=0)


@pytest.fixture(scope="module")
def forest():
    return bw.RandomForestClassifier(40, max_depth=1, random_state=0).fit(WINE[0], WINE[2])


def test_class_figures_match_scikit_learn(forest):
    _, X_test, y, y_test = WINE
    figures = bw.summary(forest, X_test, y_test).to_dict()
    assert (figures["rows"], figures["features"], figures["inputs_per_split"]) == (133, 13, 3)
    for prefix, truth, shares in [
        ("oob", y, forest.oob_decision_function_),
        ("test", y_test, forest.predict_proba(X_test)),
    ]:
        predicted = shares.argmax(axis=1)
        assert figures[f"{prefix}_error"] == pytest.approx((predicted != truth).mean())
        assert figures[f"{prefix}_confusion"] == metrics.confusion_matrix(truth, predicted).tolist()
        assert figures[f"{prefix}_log_loss"] == pytest.approx(metrics.log_loss(truth, shares))
        auc = metrics.roc_auc_score(truth, shares, multi_class="ovr")
        assert figures[f"{prefix}_auc"] == pytest.approx(auc)


def test_a_bagged_regressor_with_test_weights():
    X, X_test, y, y_test = DIABETES
    model = bw.BaggingRegressor(Ridge(), 30, aggregate="median", max_samples=50, random_state=0)
    weights = np.arange(len(y_test))
    result = bw.summary(model.fit(X, y), X_test, y_test, sample_weight=weights)
    error = metrics.mean_squared_error(y_test, model.predict(X_test), sample_weight=weights)
    assert result.test_error == pytest.approx(error)
    assert result.to_frame().loc["Out of bag", "variance_explained"] == model.oob_score_
    assert result.model == "Bagged Ridge"
    assert result.settings == {
        "members": 30,
        "inputs_per_member": 10,
        "resample_size": 50,
        "aggregate": "median",
    }


def test_the_banana_tree(banana):
    X, X_test, y, y_test = banana
    tree = bw.DecisionTreeClassifier(
        criterion="entropy", min_samples_leaf=5, min_impurity_decrease=0.01, prune="cv"
    )
    result = bw.summary(tree.set_params(random_state=0).fit(X, y), X_test, y_test)
    assert set(result.tree.inputs_used) == set(X.columns) - {"Acidity"}
    assert result.tree.leaves == 15
    assert result.tree.deviance == pytest.approx(2254.73, abs=0.005)
    assert result.tree.training_error == pytest.approx(381 / 4000)
    assert result.test.confusion.tolist() == [[1844, 150], [270, 1736]]
    for text in ("0.5658", "Sweetness <= 0.0241", "picked the largest tree"):
        assert text in repr(result)
    assert "<pre>Sweetness &lt;=" in result._repr_html_()


def test_a_regression_trees_deviance_is_its_residual_sum_of_squares():
    X, _, y, _ = DIABETES
    tree = bw.DecisionTreeRegressor(max_leaf_nodes=6).fit(X, y)
    squares = ((tree.predict(X) - y) ** 2).sum()
    assert bw.summary(tree).tree.residual_mean_deviance == pytest.approx(squares / (len(y) - 6))


@pytest.mark.parametrize("kind", [bw.RandomForestClassifier, bw.DecisionTreeClassifier])
def test_a_loaded_model_prints_the_same(kind, tmp_path):
    X, X_test, y, y_test = WINE
    model = kind(random_state=0).fit(X, y)
    bw.save(model, tmp_path / "model")
    loaded = bw.summary(bw.load(tmp_path / "model"), X_test, y_test)
    assert repr(loaded) == repr(bw.summary(model, X_test, y_test))


def test_test_rows_may_lack_a_class_or_bring_a_new_one(forest):
    _, X_test, _, y_test = WINE
    y_test = y_test.replace(0, 9)
    result = bw.summary(forest, X_test, y_test)
    assert result.classes == (0, 1, 2, 9)
    assert result.test_error == pytest.approx(1 - forest.score(X_test, y_test))
    assert "never saw (9)" in repr(result)


def test_several_outputs():
    X, X_test, y, y_test = WINE
    y, y_test = (np.c_[each, each % 2] for each in (y, y_test))
    model = bw.RandomForestClassifier(20, max_depth=1, random_state=0).fit(X, y)
    wrong = (model.predict(X_test) != y_test).any(axis=1)
    assert bw.summary(model, X_test, y_test).test_error == pytest.approx(wrong.mean())


def test_notes_point_to_groups_and_blocks_until_they_are_used():
    X = pd.DataFrame({"day": pd.date_range("2020", periods=100).repeat(2)})
    y, groups = np.arange(200.0) // 2 % 30, np.arange(200) // 2

    def notes(X, groups=None, **options):
        model = bw.RandomForestRegressor(100, random_state=0, **options).fit(X, y, groups=groups)
        return " ".join(bw.summary(model).notes)

    assert "50% of the training rows repeat" in notes(X)
    assert "dates (day)" in notes(X)
    assert notes(X, groups) == notes(np.arange(200)[:, None]) == ""
    assert "dates" not in notes(X, sampler=bw.samplers.Block(5))


def test_training_rows_are_not_passed_off_as_a_test(forest):
    X, X_test, y, y_test = WINE
    assert "are the training rows" in bw.summary(forest, X, y).notes[0]
    assert bw.summary(forest, X_test, y_test).notes == []
    assert bw.summary(forest, X + 1, y).notes == []


@pytest.mark.parametrize(
    "model", [bw.DecisionTreeRegressor(), bw.ExtraTreesRegressor(3), bw.BaggingRegressor(None, 1)]
)
@pytest.mark.parametrize("n_rows", [1, 5])
def test_tiny_models_give_strict_json(model, n_rows):
    result = bw.summary(model.fit(np.eye(n_rows), np.arange(n_rows)))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["rows"] == n_rows
    assert "regression" in repr(result)


def test_bad_input(forest):
    _, X_test, _, y_test = WINE
    with pytest.raises(NotFittedError):
        bw.summary(bw.RandomForestClassifier())
    with pytest.raises(TypeError, match="bagwood estimator"):
        bw.summary(Ridge())
    for arguments, message in [
        ((X_test,), "both X and y"),
        ((X_test, y_test[1:]), "inconsistent"),
        ((X_test[:0], y_test[:0]), "no rows"),
        ((X_test, y_test.astype(str)), "not the model's"),
        ((X_test, np.c_[y_test, y_test]), "2 column"),
    ]:
        with pytest.raises(ValueError, match=message):
            bw.summary(forest, *arguments)
