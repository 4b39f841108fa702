import base64
import re
import runpy
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score, recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import bagwood as bw
from bagwood.reporting.findings import convergence

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = '<script>"$x$"'
NUMBERS, AMOUNT = make_friedman1(200, 5, random_state=0)
X = pd.DataFrame(
    {
        MARKUP: NUMBERS[:, 3],
        "木\x01": np.where(NUMBERS[:, 0] > 0.5, "<img src=x>", "{{ 7 * 7 }}"),
        "day": pd.Timestamp("2020") + pd.to_timedelta((99 * NUMBERS[:, 1]).round(), "D"),
    }
)
CLASSES = pd.Series(np.where(AMOUNT > 14, MARKUP, "low"), name="</title><script>")


class Page(HTMLParser):
    """A report's tags, its text, and the text in its pictures."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.pictures = set(), "", []
        self.feed(path.read_text("utf-8"))
        self.text = re.sub(r"\s+", " ", self.text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            svg = base64.b64decode(dict(attributes)["src"].split("data:image/svg+xml;base64,")[1])
            self.pictures.append(" ".join(ElementTree.fromstring(svg).itertext()))

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def page(tmp_path):
    return lambda model, X, y, **options: Page(
        bw.report(model, X, y, tmp_path / "page.html", **options)
    )


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("model", [bw.RandomForestClassifier(), bw.DecisionTreeClassifier()])
def test_the_page_is_self_contained_and_users_text_stays_text(model, page):
    model.set_params(random_state=0).fit(X[:150], CLASSES[:150])
    figures = plt.get_fignums()
    result = page(model, X[:150], CLASSES[:150], X_test=X[150:], y_test=CLASSES[150:])
    assert not result.tags & {"script", "link", "iframe", "a"}
    for text in (MARKUP, CLASSES.name, "<img src=x>", "{{ 7 * 7 }}", "2020-01-0"):
        assert text in result.text
    assert f"is right {model.score(X[150:], CLASSES[150:]):.1%} of the time" in result.text
    assert sum(MARKUP in picture for picture in result.pictures) >= 3
    assert plt.get_fignums() == figures


ENCODED = make_pipeline(
    make_column_transformer((OneHotEncoder(), [1]), ("passthrough", [0])), Ridge()
)


@pytest.mark.parametrize(
    ("model", "table", "y", "text"),
    [
        (bw.RandomForestRegressor(), pl.from_pandas(X), AMOUNT, "Yes. The error has levelled"),
        (bw.RandomForestRegressor(3), sparse.csr_array(NUMBERS), AMOUNT, "Probably not"),
        (bw.RandomForestRegressor(20), NUMBERS[:, :1], np.c_[AMOUNT, AMOUNT], "has 2 columns"),
        (bw.RandomForestClassifier(9), NUMBERS, NUMBERS[:, :2] > 0.5, "has 2 columns"),
        (bw.RandomForestClassifier(20), NUMBERS, np.ones(200), "no better than"),
        (bw.ExtraTreesRegressor(5), X.iloc[:, :1], AMOUNT, "That is not known"),
        (bw.BaggingRegressor(ENCODED, 3), X, AMOUNT, "Bagged Pipeline"),
        (
            bw.DecisionTreeRegressor(prune="cv"),
            X.iloc[:, 1:2],
            AMOUNT,
            "chosen by cross-validation",
        ),
    ],
)
def test_every_kind_of_model(model, table, y, text, page):
    assert text in page(model.set_params(random_state=0).fit(table, y), table, y).text


def test_a_loaded_model_with_weights_and_groups(page, tmp_path):
    extras = {"sample_weight": AMOUNT, "groups": np.arange(200) // 2}
    model = bw.RandomForestClassifier(20, random_state=0).fit(X, CLASSES, **extras)
    bw.save(model, tmp_path / "model")
    text = page(bw.load(tmp_path / "model"), X, CLASSES, **extras).text
    assert f"is right {model.oob_score_:.1%}" in text


@pytest.mark.parametrize(("n_trees", "verdict"), [(10, "unknown"), (25, "more"), (500, "enough")])
def test_whether_there_are_enough_trees(n_trees, verdict):
    forest = bw.RandomForestRegressor(n_trees, random_state=0)
    forest.fit(*make_friedman1(2000, random_state=0))
    assert convergence(forest.oob_curve_, bw.summary(forest).oob) == verdict


def test_test_rows_have_weights_and_a_named_class(page):
    model = bw.RandomForestClassifier(30, random_state=0).fit(X[:150], CLASSES[:150])
    rows, y, weights = X[150:], CLASSES[150:], np.arange(50.0)
    test = {"X_test": rows, "y_test": y, "sample_weight_test": weights, "positive": "low"}
    result = page(model, X[:150], CLASSES[:150], **test)
    assert f"their weights, it is right {model.score(rows, y, weights):.1%}" in result.text
    recall = recall_score(y, model.predict(rows), pos_label="low", sample_weight=weights)
    assert f"it finds {recall:.1%} of the rows with {CLASSES.name} = low" in result.text
    area = average_precision_score(
        y == "low", model.predict_proba(rows)[:, 1], sample_weight=weights
    )
    assert f"= low: AP {area:.4f}" in result.pictures[2]


def test_training_rows_never_pass_for_test_rows(page):
    text = page(
        bw.DecisionTreeClassifier().fit(X, CLASSES), X, CLASSES, X_test=X, y_test=CLASSES
    ).text
    assert "100.0%" not in text
    assert "The test rows are the training rows" in text
    assert "relies most" not in text


@pytest.mark.parametrize("classifies", [False, True])
def test_noise_is_no_finding(classifies, page):
    noise = np.random.default_rng(0).normal(size=200)
    model = (bw.RandomForestClassifier if classifies else bw.RandomForestRegressor)(50)
    y = noise > 0 if classifies else noise
    result = page(model.set_params(random_state=0).fit(X, y), X, y)
    assert "This model shows no skill" in result.text
    assert "relies most" not in result.text
    assert not any(MARKUP in picture for picture in result.pictures)


def test_a_rare_class_that_is_ranked_but_never_named_is_skill(page):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1500, 4))
    y = rows[:, 2] + rng.normal(size=1500) > 2.3
    model = bw.RandomForestClassifier(50, min_samples_leaf=30, random_state=0).fit(rows, y)
    text = page(model, rows, y).text
    assert "no skill" not in text
    assert "no better than that of always guessing the commonest class. Yet" in text
    assert "1 of 4 inputs stands out from noise. The model relies most on x2." in text


def test_wild_targets_do_not_hide_a_median_forests_skill(page):
    y = AMOUNT + 250 * (np.arange(200) % 20 == 0)
    model = bw.RandomForestRegressor(100, aggregate="median", random_state=0).fit(NUMBERS, y)
    assert model.oob_score_ < 0.02
    assert "relies most on x3" in page(model, NUMBERS, y).text


def test_a_modest_signal_in_large_groups_is_skill(page):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1000, 3))
    y = 0.7 * rows[:, 1] + rng.normal(size=1000)
    model = bw.RandomForestRegressor(40, random_state=0).fit(rows, y, groups=np.arange(1000) % 15)
    assert "relies most on x1." in page(model, rows, y).text


def test_a_repeated_identifier_gets_both_figures(page):
    rows = pd.DataFrame({"patient_id": np.arange(200) // 5, "visit": np.arange(200) % 5})
    y = (NUMBERS[:40, 0] > 0.5).repeat(5)
    model = bw.RandomForestClassifier(50, random_state=0)
    grouped = model.fit(rows[["visit"]], y, groups=rows.patient_id).oob_score_
    text = page(model.fit(rows, y), rows, y).text
    assert f"{grouped:.1%}right for a new patient_id" in text
    assert f"{model.oob_score_:.1%}right for a known patient_id" in text


def test_the_summarys_doubts_are_on_the_page(page):
    rows, y = X.assign(copy=AMOUNT > 19), AMOUNT > 19
    model = bw.RandomForestClassifier(30, class_weight="balanced", random_state=0).fit(rows, y)
    text = page(model, rows, y).text
    assert "'copy' gives the answer away" in text
    assert "shift the probabilities" in text


def test_test_rows_without_the_class_to_find(page):
    model = bw.RandomForestClassifier(9, random_state=0).fit(X, CLASSES)
    result = page(model, X, CLASSES, X_test=X[:4], y_test=[MARKUP] * 3 + ["new"], positive="low")
    assert "never saw (new)" in result.text
    assert not any("ROC" in picture for picture in result.pictures)


def test_a_failure_leaves_the_old_page(tmp_path):
    (path := tmp_path / "page.html").write_text("old")
    with pytest.raises(ValueError, match="not the data that the model was fitted on"):
        bw.report(bw.RandomForestRegressor(5).fit(X, AMOUNT), X[1:], AMOUNT[1:], path)
    assert path.read_text() == "old"


def test_the_banana_example(data_folder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["banana", str(data_folder), "--output", str(tmp_path)])
    runpy.run_path(EXAMPLES / "banana.py")
    assert re.search(r"Tree of 15 leaves +89.50%", capsys.readouterr().out)
    assert len(list(tmp_path.iterdir())) == 8


def test_the_papers_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLES / "berrendero_tables.py")
    assert re.search(r"computed +0.24 +0.18 +0.12 +0.1\n", capsys.readouterr().out)
    assert (tmp_path / "berrendero_figures.png").exists()
