"""A plot hides nothing, explains its marks, and says what it leaves out."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text

import bagwood as bw
from bagwood.plot.style import short_names

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "amount": np.r_[[np.nan] * 7, RNG.normal(size=437)],
        "town": [f"town {k % 111}" for k in range(444)],
        "size": pd.Categorical(RNG.choice([*"SMMLLL"], 444), [*"SML"], ordered=True),
    }
)
Y = pd.Series((X.amount > 0.3).astype(int), name="churn")
TRUTH = RNG.normal(size=1000)
BOUNDS = np.tile([-1.0, 1], (1000, 1))


@pytest.fixture(scope="module")
def forest():
    return bw.RandomForestClassifier(20, random_state=0).fit(X, Y)


def words(ax):
    return " ".join(text.get_text() for text in ax.figure.findobj(Text))


@pytest.mark.parametrize("layout", [None, "constrained"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("intervals", lambda _: [BOUNDS, TRUTH]),
        ("predictions", lambda _: [TRUTH, -TRUTH]),
        ("histograms", lambda _: [X, np.arange(444) % 9, "amount"]),
        ("pruning", lambda _: [bw.DecisionTreeClassifier(prune="cv").fit(X, Y)]),
        ("oob_curve", lambda model: [model]),
        ("roc", lambda model: [model, X, Y]),
    ],
)
def test_a_legend_is_whole_and_covers_nothing(name, arguments, layout, forest):
    figure, ax = plt.subplots(layout=layout)
    getattr(bw.plot, name)(*arguments(forest), ax=ax)
    figure.canvas.draw()
    box = ax.get_legend().get_window_extent()
    assert not box.overlaps(ax.bbox)
    assert not box.overlaps(ax.xaxis.label.get_window_extent())
    assert all(figure.bbox.contains(*corner) for corner in box.corners())


def test_intervals_count_alike_in_title_and_axis():
    ax = bw.plot.intervals(np.r_[[[np.nan, np.nan]], BOUNDS], np.r_[0, TRUTH])
    assert ax.get_title().startswith(f"{np.mean(abs(TRUTH) <= 1):.1%} of 1,000 intervals")
    assert ax.get_xlabel().startswith("120 of 1,000 intervals")
    assert "missing value: 1" in words(ax)


def test_predictions_have_equal_axes():
    ax = bw.plot.predictions(10 * TRUTH, TRUTH, max_rows=50)
    ax.figure.canvas.draw()
    assert ax.get_xlim() == ax.get_ylim()
    assert ax.bbox.width == pytest.approx(ax.bbox.height)
    assert "50 of 1,000 rows" in words(ax)


def test_histograms_drop_nothing_in_silence():
    wide = RNG.normal(size=(20, 40))
    assert len(bw.plot.histograms(wide[:, :13])) == 13
    assert "32 of 40 inputs" in words(bw.plot.histograms(wide)[0])
    with pytest.warns(UserWarning, match="2 of 40 inputs"):
        bw.plot.histograms(wide, ax=plt.subplots(2)[1])
    amount, _, size = bw.plot.histograms(X, Y)
    assert "7 missing" in words(amount)
    assert "12 of 111 levels" in words(amount)
    assert [label.get_text() for label in size.get_yticklabels()] == [*"SML"]
    assert not any(patch.get_fill() for patch in amount.patches)


def test_an_effect_names_its_class_and_shows_where_the_rows_lie(forest):
    ax = bw.plot.effect(forest, X, "amount")
    assert ax.get_ylabel() == "Probability of churn = 1"
    curve, rug = ax.lines
    assert set(rug.get_xdata()) <= set(X.amount)
    assert len(rug.get_xdata()) == 400
    other = bw.plot.effect(forest, X, "amount", positive=0)
    assert other.get_ylabel() == "Probability of churn = 0"
    assert other.lines[0].get_ydata() == pytest.approx(1 - curve.get_ydata())


def test_an_effect_says_which_levels_and_classes_it_shows(forest):
    assert "12 of 111 levels" in words(bw.plot.effect(forest, X, "town"))
    labels = bw.plot.effect(forest, X, "size").get_yticklabels()
    assert [each.get_text() for each in labels] == [
        f"{level} ({np.mean(X['size'] == level):.1%})" for level in "SML"
    ]
    many = bw.RandomForestClassifier(3, random_state=0).fit(X, np.arange(444) % 7)
    assert "5 of 7 classes" in words(bw.plot.effect(many, X, "size"))


def test_an_effect_weighs_rows(forest):
    rows, weights = X[:300], np.arange(300) % 3
    ax = bw.plot.effect(forest, rows, "amount", sample_weight=weights)
    value, mean = ax.lines[0].get_xydata()[5]
    probability = forest.predict_proba(rows.assign(amount=value))[:, 1]
    assert mean == pytest.approx(np.average(probability, weights=weights))


def test_a_confusion_matrix_is_drawn_as_it_prints(forest):
    flipped = np.r_[1 - Y[:90], Y[90:]]
    summary = bw.summary(forest, X[1:], flipped[1:])
    caret = bw.confusion(flipped[1:], forest.predict(X[1:]))
    assert caret.matrix[0, 1] != caret.matrix[1, 0]
    for result, counts, rows in [
        (summary, summary.test.confusion, "True class"),
        (caret, caret.matrix, "Predicted class"),
    ]:
        ax = bw.plot.confusion(result)
        cells = {text.get_position(): text.get_text().split()[0] for text in ax.texts}
        assert (cells[1, 0], ax.get_ylabel()) == (str(counts[0, 1]), rows)


def test_importance_names_only_what_stands_out_from_noise(forest):
    result = bw.oob_importance(forest, X, Y)
    ax = bw.plot.importance(result)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["amount", "2 others"]
    assert [bar.get_width() for bar in ax.patches] == [result.forest_mean[0]]
    noise = TRUTH[:444]
    model = bw.RandomForestRegressor(20, random_state=0).fit(X, noise)
    ax = bw.plot.importance(bw.oob_importance(model, X, noise))
    assert not ax.patches
    assert "No input stands out" in words(ax)
    assert not any(name in words(ax) for name in X)


@given(st.sets(st.text("ab ", max_size=8), max_size=8), st.integers(0, 30), st.integers(0, 30))
def test_shortened_names_stay_apart(middles, before, after):
    names = short_names(["x" * before + middle + "y" * after for middle in middles], 16)
    assert len(set(names)) == len(middles)
    assert all(len(name) <= 16 for name in names)
