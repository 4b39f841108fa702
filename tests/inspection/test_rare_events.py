from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

import bagwood as bw
from bagwood.tasks.scores import class_scores


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 5), st.sampled_from([1, 4, 10**6]), st.booleans())
def test_each_class_is_scored_as_by_scikit_learn(seed, n_classes, votes, weighted):
    rng = np.random.default_rng(seed)
    proba = rng.multinomial(votes, rng.dirichlet(np.ones(n_classes), 40)) / votes  # with ties
    y = np.r_[np.arange(n_classes), rng.integers(n_classes, size=40 - n_classes)]
    weights = rng.lognormal(size=40) * ((np.arange(40) < 30) | (y > 0)) if weighted else None
    scores, areas = class_scores(y, proba, weights), []
    for k in range(n_classes):
        found, chosen = replace(scores, positive=k), proba.argmax(axis=1) == k
        for ours, theirs, predicted in [
            (found.average_precision, metrics.average_precision_score, proba[:, k]),
            (found.recall, metrics.recall_score, chosen),
            (found.precision, metrics.precision_score, chosen),
        ]:
            assert ours == pytest.approx(theirs(y == k, predicted, sample_weight=weights))
        areas.append(metrics.roc_auc_score(y == k, proba[:, k], sample_weight=weights))
    assert scores.auc == pytest.approx(np.mean(areas))


@pytest.mark.parametrize("weights", [None, np.ones(3)])
def test_a_class_that_is_absent_or_never_predicted(weights):
    scores = class_scores(np.array([0, 0, 2]), np.eye(3)[[0, 0, 0]], weights)
    assert (scores.positive, scores.recall, scores.precision, scores.auc) == (2, 0, None, 0.5)
    assert scores.average_precision == pytest.approx(1 / 3)
    absent = replace(scores, positive=1)
    assert absent.recall is absent.average_precision is None


rng = np.random.default_rng(0)
X = rng.normal(size=(1200, 3))
Y = np.where(X[:, 0] + rng.normal(size=1200) > 1.8, "fraud", "sound")


def fit(weights=None, y=Y, **options):
    forest = bw.RandomForestClassifier(60, random_state=0, n_jobs=1, **options)
    return forest.fit(X[:600], y[:600], sample_weight=weights)


@pytest.mark.parametrize(("positive", "k"), [(None, 0), ("sound", 1)])
def test_the_summary_scores_the_rarest_class_or_a_named_one(positive, k, tmp_path):
    forest = fit()
    bw.save(forest, tmp_path / "model")
    result = bw.summary(bw.load(tmp_path / "model"), X[600:], Y[600:], positive=positive)
    label, figures = forest.classes_[k], result.to_dict()
    assert result.positive == figures["positive"] == label
    assert f"Recall of {label}" in repr(result)
    for prefix, truth, proba in [
        ("oob", Y[:600] == label, forest.oob_decision_function_),
        ("test", Y[600:] == label, forest.predict_proba(X[600:])),
    ]:
        expected = metrics.average_precision_score(truth, proba[:, k])
        assert figures[f"{prefix}_average_precision"] == pytest.approx(expected)
        assert figures[f"{prefix}_recall"] == pytest.approx((proba.argmax(1) == k)[truth].mean())


def test_the_positive_class_is_the_same_for_test_rows_and_under_balancing_weights():
    mostly_fraud = np.argsort(Y[600:], kind="stable")[:80] + 600
    assert bw.summary(fit(), X[mostly_fraud], Y[mostly_fraud]).test.positive == 0
    assert bw.summary(fit(np.where(Y[:600] == "fraud", 20, 1))).positive == "fraud"
    tree = bw.DecisionTreeClassifier().fit(X[:600], Y[:600])
    assert bw.summary(tree, X[600:], np.r_[["new"], Y[601:]]).positive == "fraud"


def test_a_positive_class_must_be_a_class():
    with pytest.raises(ValueError, match="Choose from 'fraud', 'sound'"):
        bw.summary(fit(), positive=1)
    with pytest.raises(ValueError, match="column of classes"):
        bw.summary(bw.DecisionTreeRegressor().fit(X, X[:, 0]), positive=1)


def test_a_version_1_file_has_a_recall_and_no_average_precision():
    path = Path(__file__).parents[1] / "io/models/stored/version_1/forest_classifier.bagwood"
    oob = bw.summary(bw.load(path)).oob
    rarest = oob.confusion.sum(axis=1).argmin()
    assert oob.recall == pytest.approx(oob.confusion[rarest, rarest] / oob.confusion[rarest].sum())
    assert oob.average_precision is None


def test_the_summary_says_what_shifts_the_probabilities():
    def shifts(model):
        return " ".join(note for note in bw.summary(model).notes if "shift" in note)

    assert "balanced sampler shifts" in shifts(fit(sampler="balanced"))
    assert "class weights shift" in shifts(fit(class_weight="balanced"))
    assert "class weights shift" in shifts(
        bw.DecisionTreeClassifier(class_weight={"fraud": 5}).fit(X, Y)
    )
    learner = bw.DecisionTreeClassifier(max_depth=2, class_weight="balanced")
    assert "class weights shift" in shifts(bw.BaggingClassifier(learner, 10).fit(X, Y))
    assert "row weights shift" in shifts(fit(np.where(Y[:600] == "fraud", 3, 1)))
    assert shifts(fit()) == shifts(fit(sampler="stratified")) == ""
    assert shifts(fit(np.random.default_rng(1).uniform(1, 2, 600))) == ""
    assert shifts(fit(y=np.arange(1200) % 2, class_weight="balanced")) == ""
