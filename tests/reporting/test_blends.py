import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import bagwood as bw
from bagwood.inspection.identifiers import find_repeated_identifier
from tests.io.models.zoo import make_table
from tests.reporting.test_report import Page

pytestmark = pytest.mark.filterwarnings("ignore::bagwood.InputWarning")
SLIGHT = {"effort": 0.05, "random_state": 0, "n_jobs": 1}
X, LABEL, NUMBER = make_table(200)
X_TEST, LABEL_TEST, NUMBER_TEST = make_table(80, seed=1)


def test_the_summary_has_the_parts_and_both_sets_of_figures():
    model = bw.AutoForestClassifier(**SLIGHT).fit(X, LABEL)
    result = bw.summary(model, X_TEST, LABEL_TEST)
    figures = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert figures["oob_log_loss"] == pytest.approx(
        metrics.log_loss(LABEL, model.oob_decision_function_)
    )
    assert figures["test_error"] == pytest.approx(1 - model.score(X_TEST, LABEL_TEST))
    assert pd.DataFrame(figures["parts"]).set_index("part").equals(model.parts_.to_frame())
    assert repr(model.parts_) in repr(result)
    assert "per split" not in repr(result)
    (note,) = result.notes
    assert "dates (felled)" in note
    assert "groups" in note
    assert "Block" not in note


def test_leaks_and_repeated_identifiers_are_found():
    y = np.random.default_rng(0).normal(size=40).repeat(5)
    visits = pd.DataFrame({"patient": np.arange(200) // 5, "visit": np.arange(200) % 5})
    model = bw.AutoForestRegressor(**SLIGHT)
    assert find_repeated_identifier(model.fit(visits, y), visits, y).column == "patient"
    assert "'copy' gives the answer away" in repr(bw.summary(model.fit(visits.assign(copy=y), y)))


def test_the_report_of_a_loaded_blend_shows_its_parts_and_no_curve_of_trees(tmp_path):
    bw.save(bw.AutoForestRegressor(**SLIGHT).fit(X, NUMBER), tmp_path / "model")
    model = bw.load(tmp_path / "model")
    page = Page(bw.report(model, X, NUMBER, tmp_path / "page", X_test=X_TEST, y_test=NUMBER_TEST))
    for words in "Blended forest", "relies most on size", "How do predictions", *model.parts_.names:
        assert words in page.text
    assert "enough trees" not in page.text


def test_the_report_sees_no_skill_on_noise(tmp_path):
    y = np.random.default_rng(1).normal(size=len(X))
    model = bw.AutoForestRegressor(**SLIGHT).fit(X, y)
    assert "shows no skill" in Page(bw.report(model, X, y, tmp_path / "page")).text
