"""A Pipeline stands for the model that it ends in, under its steps' output names."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder

import bagwood as bw
from tests.io.models.zoo import make_table

pytestmark = pytest.mark.filterwarnings("error::bagwood.InputWarning")

X, _, Y = make_table()
NAMES = ["size", "count", "wood_ash", "wood_oak", "wood_teak"]
NUMBERS = np.random.default_rng(0).normal(size=(len(X), 4))


def encoder(categories=None):
    return make_column_transformer(
        (SimpleImputer(), ["size", "count"]),
        (categories or OneHotEncoder(sparse_output=False), ["wood"]),
        verbose_feature_names_out=False,
    )


def forest():
    return bw.RandomForestClassifier(30, random_state=0)


@pytest.mark.parametrize(
    "pipeline",
    [
        make_pipeline(encoder(), forest()),
        make_pipeline(encoder(), forest()).set_output(transform="pandas"),
        Pipeline([("a", encoder()), ("b", "passthrough"), ("c", make_pipeline(forest()))]),
    ],
)
def test_results_are_those_of_the_model_on_named_outputs(pipeline):
    y, outputs = Y > 0.5, encoder().set_output(transform="pandas").fit_transform(X)
    pipeline, plain = pipeline.fit(X, y), forest().fit(outputs, y)
    assert list(outputs) == NAMES
    assert str(bw.summary(pipeline, X[:50], y[:50])) == str(bw.summary(plain, outputs[:50], y[:50]))
    assert str(bw.oob_importance(pipeline, X, y)) == str(bw.oob_importance(plain, outputs, y))
    assert bw.shap_values(pipeline, X).to_frame().equals(bw.shap_values(plain, outputs).to_frame())
    near = bw.proximity(pipeline, X, X[:3]), bw.proximity(plain, outputs, outputs[:3])
    assert_array_equal(near[0].indices, near[1].indices)


def test_the_report_and_the_plots(tmp_path):
    y = Y > 0.5
    pipeline = make_pipeline(encoder(), forest()).fit(X, y)
    page = bw.report(pipeline, X, y, tmp_path / "r.html", X_test=X[:50], y_test=y[:50]).read_text()
    assert "wood_oak" in page
    assert pipeline[-1].schema_.labels[0] == "x0"  # The user's own model is left as it was.
    tree = make_pipeline(encoder(), bw.DecisionTreeRegressor(max_depth=2)).fit(X, Y)
    for draw, arguments, words in (
        (bw.plot.roc, (pipeline, X, y), "Out-of-bag rows"),
        (bw.plot.effect, (pipeline, X, "wood_oak"), "wood_oak"),
        (bw.plot.importance, (pipeline,), "wood_oak"),
        (bw.plot.oob_curve, (pipeline,), "30 trees"),
        (bw.plot.tree, (tree,), "size"),
        (bw.plot.pruning, (tree,), "Pruning"),
    ):
        ax = draw(*arguments, ax=Figure().subplots())
        assert any(
            words in text.get_text() for text in ax.findobj(lambda a: hasattr(a, "get_text"))
        )


def test_words_are_named():
    texts, y = ["good wood here", "bad wood there", "very good", "very bad"] * 20, [1, 0] * 40
    pipeline = make_pipeline(FunctionTransformer(list), TfidfVectorizer(), forest()).fit(texts, y)
    assert set(bw.oob_importance(pipeline, texts, y).to_frame().index[:2]) == {"good", "bad"}


@pytest.mark.parametrize(
    ("step", "table"),
    [
        (PCA(3, svd_solver="full"), NUMBERS),
        (encoder(TargetEncoder(cv=KFold(3, shuffle=True, random_state=0))), X),
    ],
)
def test_steps_that_gave_the_fit_other_rows_than_they_transform_to(step, table):
    pipeline = make_pipeline(step, bw.RandomForestRegressor(20)).fit(table, Y)
    assert not pipeline[-1].fitted_.recognises(step.transform(table))
    assert len(bw.oob_importance(pipeline, table, Y).features) == 3
    assert "are the training rows" in str(bw.summary(pipeline, table, Y))


def test_steps_that_cannot_be_repeated():
    step = encoder(TargetEncoder(cv=KFold(3, shuffle=True)))
    pipeline = make_pipeline(step, bw.RandomForestRegressor(20)).fit(X, Y)
    with pytest.raises(ValueError, match="a fixed seed"):
        bw.oob_importance(pipeline, X, Y)
    with pytest.warns(bw.InputWarning, match="a fixed seed"):
        bw.summary(pipeline, X, Y)


def test_a_step_that_saw_the_target_is_named():
    step, y = make_column_transformer((make_pipeline(SelectKBest(k=2)), [0, 1, 2])), Y > 0.5
    pipeline = make_pipeline(step, forest()).fit(NUMBERS, y)
    assert any("SelectKBest saw the targets" in note for note in bw.summary(pipeline).notes)
    with pytest.warns(bw.InputWarning, match="SelectKBest saw the targets"):
        bw.oob_importance(pipeline, NUMBERS, y)
    with pytest.warns(bw.InputWarning, match="SelectKBest saw the targets"):
        bw.tune(pipeline, NUMBERS, y, max_features=1, min_samples_leaf=1, max_samples=1.0)


def test_tuning_returns_a_fitted_pipeline():
    y, usual = Y > 0.5, {"max_features": 2, "min_samples_leaf": 1, "max_samples": 1.0}
    pipeline = Pipeline([("encode", encoder()), ("rest", Pipeline([("forest", forest())]))])
    plain = bw.tune(forest(), encoder().fit_transform(X), y, **usual, max_depth=[1, 4])
    for key in "max_depth", "rest__forest__max_depth":
        tuned = bw.tune(pipeline, X, y, **usual, **{key: [1, 4]})
        assert (tuned.candidates, tuned.search_errors) == (plain.candidates, plain.search_errors)
    expected = plain.best_estimator.predict_proba(encoder().fit_transform(X))
    assert_allclose(tuned.best_estimator.predict_proba(X), expected)
    assert not hasattr(pipeline[0], "transformers_")
    with pytest.raises(ValueError, match="GridSearchCV"):
        bw.tune(pipeline, X, y, encode__remainder=["drop"])


def test_refusals(tmp_path):
    with pytest.raises(NotFittedError):
        bw.summary(make_pipeline(StandardScaler(), forest()))
    with pytest.raises(TypeError, match="Ridge is not one"):
        bw.summary(make_pipeline(StandardScaler(), Ridge()).fit(NUMBERS, Y))
    with pytest.raises(TypeError, match=r"joblib.dump, or save its last step, pipeline\[-1\]"):
        bw.save(make_pipeline(StandardScaler(), forest()).fit(NUMBERS, Y > 0), tmp_path / "m")
    assert not list(tmp_path.iterdir())
