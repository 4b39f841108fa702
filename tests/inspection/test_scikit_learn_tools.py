"""What scikit-learn offers for any estimator works on ours, so bagwood does not repeat it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import PartialDependenceDisplay, permutation_importance

import bagwood as bw

rng = np.random.default_rng(0)
X = pd.DataFrame({"size": rng.random(400), "wood": rng.choice(["ash", "oak"], 400)})
X["noise"] = np.where(rng.random(400) < 0.1, np.nan, rng.random(400))
y = 2 * X["size"] + (X.wood == "oak")
REGRESSORS = [bw.RandomForestRegressor(30, max_features=None), bw.BaggingRegressor(n_estimators=30)]


@pytest.mark.parametrize("model", [*REGRESSORS, bw.DecisionTreeRegressor()])
def test_partial_dependence(model):
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    model.set_params(random_state=0).fit(X, y)
    display = PartialDependenceDisplay.from_estimator(
        model, X, ["size", "wood"], categorical_features=["wood"], grid_resolution=5
    )
    plt.close("all")
    size, wood = display.pd_results
    assert np.polyfit(size.grid_values[0], size.average[0], 1)[0] == pytest.approx(2, abs=0.1)
    assert np.diff(wood.average[0]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("model", REGRESSORS)
def test_permutation_importance(model):
    model.set_params(random_state=0).fit(X[:300], y[:300])
    found = permutation_importance(model, X[300:], y[300:], random_state=0).importances_mean
    assert min(found[:2]) > 0.5
    assert abs(found[2]) < 0.01


@pytest.mark.parametrize("kind", [bw.RandomForestClassifier, bw.BaggingClassifier])
def test_calibration(kind):
    labels = np.where(y > 1.5, "dear", "cheap")
    model = CalibratedClassifierCV(kind(n_estimators=30, random_state=0), cv=3)
    model.fit(X[:300], labels[:300])
    assert model.score(X[300:], labels[300:]) > 0.9
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
