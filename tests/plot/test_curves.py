import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score

import bagwood as bw

RNG = np.random.default_rng(0)
X, X_TEST = RNG.normal(size=(2, 600, 3))
Y, Y_TEST = (
    pd.Series(np.where(rows[:, 0] + RNG.normal(size=600) > 0.4, "ill", "well"), name="state")
    for rows in (X, X_TEST)
)
WEIGHTS = np.where(X[:, 1] > 0, 3, 1)
CURVES = [bw.plot.roc, bw.plot.precision_recall, bw.plot.calibration]


@pytest.fixture(scope="module")
def forest():
    return bw.RandomForestClassifier(60, random_state=0).fit(X, Y)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def notes(ax):
    return ax.texts[0].get_text()


@pytest.mark.parametrize(
    ("plot", "name", "oracle"),
    [
        (bw.plot.roc, "AUC", roc_auc_score),
        (bw.plot.precision_recall, "AP", average_precision_score),
    ],
)
@pytest.mark.parametrize(("k", "positive"), [(0, "ill"), (1, "well")])
def test_areas_out_of_bag_and_on_weighted_test_rows(plot, name, oracle, k, positive, forest):
    ax = plot(forest, X, Y, positive=positive)
    area = oracle(positive == Y, forest.oob_decision_function_[:, k])
    assert legend(ax)[0] == f"state = {positive}: {name} {area:.4f}"
    assert notes(ax) == "Out-of-bag rows: 600"
    ax = plot(forest, X_TEST, Y_TEST, positive=positive, sample_weight=WEIGHTS)
    area = oracle(positive == Y_TEST, forest.predict_proba(X_TEST)[:, k], sample_weight=WEIGHTS)
    x, y = ax.lines[0].get_data()
    assert (np.trapezoid(y, x) if name == "AUC" else -np.diff(x) @ y[:-1]) == pytest.approx(area)
    assert notes(ax) == "Test rows: 600, weighted"


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_out_of_bag_curves_agree_with_the_summary(class_weight, weights):
    model = bw.RandomForestClassifier(4, class_weight=class_weight, random_state=0)
    result = bw.summary(model.fit(X, Y, weights)).oob
    assert result.n_rows < 600
    ax = bw.plot.roc(model, X, Y, sample_weight=weights if class_weight else None)
    assert legend(ax)[0].endswith(f"AUC {result.auc:.4f}")


def test_the_default_class_is_the_summarys(forest):
    tree = bw.DecisionTreeClassifier(max_depth=2).fit(X, Y)
    for model in forest, tree:
        assert bw.summary(model, X_TEST, Y_TEST).positive == "ill"
        assert legend(bw.plot.precision_recall(model, X_TEST, Y_TEST))[0].startswith("state = ill")


def test_calibration_is_scikit_learns_with_wilsons_intervals(forest):
    probability = forest.predict_proba(X_TEST)[:, 0]
    observed, predicted = calibration_curve(Y_TEST == "ill", probability, n_bins=10)
    ax = bw.plot.calibration(forest, X_TEST, Y_TEST, positive="ill")
    np.testing.assert_allclose(ax.lines[0].get_data(), [predicted, observed])
    lowest = Y_TEST[probability <= 0.1] == "ill"
    interval = binomtest(lowest.sum(), len(lowest)).proportion_ci(method="wilson")
    assert ax.collections[0].get_segments()[0][:, 1] == pytest.approx(interval, rel=1e-3)


def test_calibration_takes_weights_as_repeats_and_merges_small_bins(forest):
    repeated = np.repeat(np.arange(600), WEIGHTS)
    weighted = bw.plot.calibration(forest, X_TEST, Y_TEST, sample_weight=WEIGHTS)
    expanded = bw.plot.calibration(forest, X_TEST[repeated], Y_TEST[repeated])
    np.testing.assert_allclose(weighted.lines[0].get_data(), expanded.lines[0].get_data())
    assert len(bw.plot.calibration(forest, X_TEST[:25], Y_TEST[:25]).lines[0].get_xdata()) == 2


@pytest.mark.parametrize("plot", CURVES)
def test_many_classes_of_which_some_are_absent_or_new(plot):
    y = np.arange(600) % 12
    model = bw.BaggingClassifier(LogisticRegression(), 3, random_state=0).fit(X, y)
    assert "8 of 12 classes" in notes(plot(model, X, y))
    assert legend(plot(model, X, y, positive=11))[0].startswith("class 11")
    names = legend(plot(model, X_TEST, np.resize([3, 7, 99], 600)))
    assert [name.split(":")[0] for name in names[:-1]] == ["3", "7"]


@pytest.mark.parametrize("plot", CURVES)
def test_refusals(plot, forest):
    for model, rows, y, options, cause in [
        (forest, X, Y, {"positive": "sick"}, "Choose from 'ill', 'well'"),
        (forest, X_TEST, ["ill"] * 600, {}, "rows of another"),
        (forest, X, Y_TEST, {}, "y differs"),
        (bw.DecisionTreeClassifier().fit(X, Y), X, Y, {}, "These are the training rows"),
        (bw.RandomForestRegressor(2).fit(X, X[:, 0]), X, X[:, 0], {}, "need a classifier"),
    ]:
        with pytest.raises(ValueError, match=cause):
            plot(model, rows, y, **options)
