import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import bagwood as bw
from tests.survival.naive import make_lives

matplotlib.use("agg")
X, y = make_lives(300)


@pytest.fixture(scope="module")
def forest():
    return bw.RandomSurvivalForest(60, random_state=0).fit(X, y)


def test_curves_are_drawn_for_each_row_or_for_a_spread_of_risks(forest):
    ax = bw.plot.survival(forest, X[:2], labels=["$a$", "b"], ax=Figure().subplots())
    drawn = [line.get_ydata() for line in ax.lines]
    assert np.array_equal(drawn, forest.predict_survival(X[:2], ax.lines[0].get_xdata()))
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$a$", "b"]
    ax = bw.plot.survival(forest, X, ax=Figure().subplots())
    assert len(ax.lines) == 5
    assert ax.lines[0].get_ydata().mean() > ax.lines[-1].get_ydata().mean() + 0.3
    with pytest.raises(ValueError, match="RandomSurvivalForest"):
        bw.plot.survival(bw.RandomForestRegressor(2).fit(X, y["time"]), X)
    with pytest.raises(ValueError, match="classifier"):
        bw.plot.roc(forest, X, y)


def test_training_rows_are_grouped_by_their_out_of_bag_risk(forest):
    oracle = pytest.importorskip("sksurv.nonparametric")
    ax = bw.plot.risk_groups(forest, X, y, ax=Figure().subplots())
    safest = y[np.argsort(forest.oob_prediction_)[:100]]
    expected = oracle.kaplan_meier_estimator(safest["event"], safest["time"])[1]
    np.testing.assert_allclose(ax.lines[0].get_ydata()[1:], expected)


def test_the_report_tells_skill_from_noise(forest, tmp_path):
    X_test, y_test = make_lives(seed=1)
    page = bw.report(forest, X, y, tmp_path / "a.html", X_test=X_test, y_test=y_test).read_text()
    assert f"{forest.score(X_test, y_test):.1%}" in page
    assert "<b>x0</b>" in page
    assert "no skill" not in page
    noise = make_lives(300, effect=0)
    useless = bw.RandomSurvivalForest(60, random_state=0).fit(*noise)
    assert (
        "This model shows no skill" in bw.report(useless, *noise, tmp_path / "b.html").read_text()
    )
