"""Each function that takes a model works on a blended forest, or says what to use instead."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import bagwood as bw
from tests.inspection.test_blend_shap import table

X, Y = table(n=80)
LABELS = np.where(Y > 0.5, "high", "low")


@pytest.fixture(scope="module")
def regressor():
    yield bw.AutoForestRegressor(effort=0.1, n_jobs=1, random_state=0).fit(X, Y)
    plt.close("all")


@pytest.fixture(scope="module")
def classifier():
    return bw.AutoForestClassifier(effort=0.1, n_jobs=1, random_state=0).fit(X, LABELS)


def test_plots_of_numbers(regressor):
    assert bw.plot.effect(regressor, X, "a").has_data()
    assert bw.plot.predictions(Y, regressor.oob_prediction_).has_data()
    assert bw.plot.intervals(regressor.predict_interval(X), Y).has_data()
    ax = bw.plot.importance(bw.oob_importance(regressor, X, Y))
    assert {"a", "b"} <= {label.get_text() for label in ax.get_yticklabels()}


@pytest.mark.parametrize("name", ["roc", "precision_recall", "calibration"])
def test_curves_of_classes(classifier, name):
    assert getattr(bw.plot, name)(classifier, X, LABELS).has_data()


def test_confusion(classifier):
    found = bw.confusion(LABELS, classifier.predict(X))
    assert found.accuracy == pytest.approx(classifier.score(X, LABELS))
    assert bw.plot.confusion(found).has_data()


def test_bias_variance_takes_a_blend_as_the_learner():
    model = bw.AutoForestRegressor(effort=0.05, n_jobs=1)
    found = bw.bias_variance(model, X, Y, n_resamples=2, n_folds=2, random_state=0, n_jobs=1)
    assert found.single_error < Y.var()


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (bw.plot.oob_curve, "parts_"),
        (bw.plot.tree, "DecisionTreeRegressor"),
        (bw.plot.pruning, "DecisionTreeRegressor"),
        (bw.plot.importance, "oob_importance"),
        (
            lambda m: bw.plot.importance(bw.oob_importance(m, X, Y), measure="permutation"),
            "'forest'",
        ),
        (lambda m: m.feature_importances_, "oob_importance"),
        (lambda m: m.predict_std(X), "predict_interval"),
        (lambda m: bw.proximity(m, X), "random forest"),
        (lambda m: bw.tune(m, X, Y), "effort"),
    ],
)
def test_refusals_name_a_remedy(regressor, call, remedy):
    with pytest.raises((TypeError, ValueError, AttributeError), match=remedy):
        call(regressor)
