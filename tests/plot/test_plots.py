import io
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import bagwood as bw

# Neither is a valid formula, so reading one as a formula raises.
NAME, LABEL = r"$\x$ <b>", r"_$\y$"
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        NAME: RNG.integers(100, size=200),
        "level": RNG.choice([LABEL, "b", None], 200),
        "day": pd.date_range("2020", periods=200, tz="Asia/Tokyo"),
        "wait": pd.to_timedelta(RNG.integers(100, size=200), "min"),
        "flag": RNG.random(200) < 0.5,
        "empty": np.nan,
        "constant": 1e20,
        "wild": np.r_[np.inf, np.nan, RNG.random(198)],
    }
)
AMOUNT = 1.0 * X[NAME]
Y = np.where(AMOUNT < 30, LABEL, np.where(AMOUNT < 60, "b", "c"))


@pytest.fixture
def ax():
    return plt.subplots()[1]


@pytest.fixture(scope="module")
def forest():
    return bw.RandomForestClassifier(30, random_state=0).fit(X, Y)


def drawn_text(ax):
    with plt.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.BytesIO(), format="svg")
    return " ".join(ElementTree.fromstring(svg.getvalue()).itertext())


@pytest.mark.parametrize(
    ("name", "arguments", "texts"),
    [
        ("importance", lambda model: [bw.oob_importance(model, X, Y)], [NAME]),
        ("importance", lambda model: [model], [NAME, "impurity"]),
        ("confusion", lambda model: [bw.confusion(Y, model.predict(X))], [LABEL]),
        ("tree", lambda _: [bw.DecisionTreeClassifier().fit(X, Y)], [NAME, LABEL]),
        ("tree", lambda _: [bw.DecisionTreeRegressor().fit(X, 0 * AMOUNT)], ["1 leaf"]),
        ("histograms", lambda _: [X, Y, NAME], [NAME, LABEL]),
        ("effect", lambda model: [model, X, NAME], [NAME, LABEL]),
        (
            "bootstrap",
            lambda _: [bw.bag(X[[NAME]], lambda rows: rows.mean(), n_resamples=20)],
            [NAME],
        ),
    ],
)
def test_users_text_stays_text(name, arguments, texts, forest, ax):
    assert getattr(bw.plot, name)(*arguments(forest), ax=ax) is ax
    assert [text for text in texts if text not in drawn_text(ax)] == []


@pytest.mark.parametrize("column", X.columns)
def test_every_kind_of_column(column, forest, ax):
    assert column in drawn_text(bw.plot.effect(forest, X, column, ax=ax))
    assert column in drawn_text(bw.plot.histograms(X, Y, column))


@pytest.mark.parametrize("table", [lambda X: X.iloc[:, ::-1].assign(extra=1), pl.from_pandas])
def test_an_effect_is_the_mean_prediction_at_each_value(table, ax):
    model = bw.RandomForestRegressor(10, random_state=0).fit(X, AMOUNT)
    values, means = bw.plot.effect(model, table(X), NAME, ax=ax).lines[0].get_data()
    assert means == pytest.approx([model.predict(X.assign(**{NAME: v})).mean() for v in values])


def test_histograms_count_each_class(ax):
    axes = bw.plot.histograms(X, Y)
    assert [each.get_title() for each in axes] == list(X.columns)
    counts = [patch.get_data().values.sum() for patch in axes[0].patches]
    assert counts == np.unique(Y, return_counts=True)[1].tolist()
    pooled = bw.plot.histograms(X, np.arange(200) % 20, 0, ax=ax)
    assert pooled.get_legend().get_texts()[-1].get_text() == "all others (130 rows)"
    assert [patch.get_data().values.sum() for patch in pooled.patches] == pytest.approx([1] * 8)


def test_bars_and_curves_show_the_results(forest, ax):
    result = bw.oob_importance(forest, X, Y)
    bw.plot.importance(result, 3, measure="permutation", ax=ax)
    assert [bar.get_width() for bar in ax.patches] == sorted(result.mean)[:-4:-1]
    assert ax.get_yticklabels()[0].get_text() == NAME
    np.testing.assert_array_equal(bw.plot.oob_curve(forest).lines[0].get_ydata(), forest.oob_curve_)


def test_pruning_and_a_cut_diagram(ax):
    y = RNG.integers(2, size=200) | (AMOUNT > 50)
    tree = bw.DecisionTreeClassifier(prune="cv", random_state=0).fit(X, y)
    _, held_out, kept = bw.plot.pruning(tree, ax=ax).lines
    assert held_out.get_ydata() == pytest.approx(tree.pruning_path_.cv_error / 200)
    assert kept.get_xdata()[0] == tree.get_n_leaves()
    diagram = bw.plot.tree(bw.DecisionTreeRegressor().fit(X, AMOUNT), max_leaves=5)
    assert sum(text.get_text().startswith("…") for text in diagram.texts) == 5


def test_coverage_counts_rows_that_are_not_shown(ax):
    truth = np.arange(1000.0)
    bounds = np.c_[truth - 1, truth + np.where(truth % 4, 1, -0.5)]
    assert bw.plot.intervals(bounds, truth, max_rows=9, ax=ax).get_title().startswith("75.0% of")
    assert len(ax.collections[0].get_segments()) == 9


def test_the_papers_figures(ax):
    assert bw.plot.weights(5, 1, ax=ax).lines[0].get_ydata() == pytest.approx([0.2] * 5)
    profile = bw.plot.breakdown("bragged_mean").lines[1]  # m = 3
    assert profile.get_ydata()[9:11] == pytest.approx([0.000626, 0.233], rel=0.005)
    assert len(bw.plot.breakdown().lines) == 5
    curve = bw.plot.influence(m=2, dist=stats.norm(100, 2)).lines[0]
    assert curve.get_ydata()[-1] == pytest.approx(2 * np.sqrt(np.pi), rel=1e-4)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda model: bw.plot.tree(model), "single tree"),
        (lambda model: bw.plot.pruning(model), "single tree"),
        (lambda model: bw.plot.oob_curve(model.estimators_[0]), "no out-of-bag"),
        (lambda model: bw.plot.effect(model, X, "absent"), "no input 'absent'"),
        (lambda model: bw.plot.importance(model, 0), "at least 1"),
        (lambda _: bw.plot.intervals([1, 2, 3]), "low, high"),
        (lambda _: bw.plot.predictions([1, 2], [1]), "2 values for 1"),
        (lambda _: bw.plot.breakdown("mode"), "estimator"),
    ],
)
def test_bad_input(draw, message, forest):
    with pytest.raises((ValueError, TypeError), match=message):
        draw(forest)
