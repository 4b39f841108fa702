import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bagwood as bw
from bagwood.tasks.survival_scores import survival_scores
from tests.survival import naive
from tests.survival.naive import make_lives

_ROW = st.tuples(st.integers(0, 5), st.booleans(), st.integers(0, 4), st.integers(1, 3))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(_ROW, min_size=1, max_size=25))
def test_scores_with_ties_and_weights_follow_their_definitions(rows):
    time, event, risk, counts = np.array(rows).T
    target, times = np.c_[time, event] * 1.0, np.array([1.0, 2.5, 4.0])
    outputs = np.c_[risk, np.exp(-np.outer(risk, times) / 5)]
    weighted = survival_scores(target, outputs, counts * 1.0, times)
    expected = naive.concordance({"time": time, "event": event > 0}, risk, counts)
    assert weighted.concordance == pytest.approx(expected, nan_ok=True)
    repeated = survival_scores(target.repeat(counts, 0), outputs.repeat(counts, 0), None, times)
    assert weighted.integrated_brier_score == pytest.approx(repeated.integrated_brier_score)
    if time.max() > 1:  # Weighted for censoring, one curve for all misses by its own variance.
        y = {"time": time, "event": event > 0}
        (chance,), _ = naive.curves(y, counts, times[:1])
        baseline = survival_scores(target, outputs, counts * 1.0, times[:1]).baseline_brier_score
        assert baseline == pytest.approx(chance * (1 - chance))


def test_test_scores_are_scikit_survivals():
    metrics = pytest.importorskip("sksurv.metrics")
    (X, y), (X_test, y_test) = make_lives(), make_lives(seed=1)
    forest = bw.RandomSurvivalForest(20).fit(X, y)
    scores, times = bw.summary(forest, X_test, y_test).test, forest.fitted_.task.scored_times
    risk, curves = forest.predict(X_test), forest.predict_survival(X_test, times)
    expected = metrics.concordance_index_censored(y_test["event"], y_test["time"], risk, 0)[0]
    assert forest.score(X_test, y_test) == scores.concordance == pytest.approx(expected)
    expected = metrics.integrated_brier_score(y_test, y_test, curves, times)
    assert scores.integrated_brier_score == pytest.approx(expected)


def test_out_of_bag_scores_are_those_of_new_rows():
    gaps = []
    for seed in range(4):
        forest = bw.RandomSurvivalForest(150, random_state=seed).fit(*make_lives(800, seed))
        test = bw.summary(forest, *make_lives(1500, seed + 50)).test
        gaps.append(
            [
                forest.oob_score_ - test.concordance,
                forest.oob_brier_score_ - test.integrated_brier_score,
            ]
        )
    assert (abs(np.mean(gaps, axis=0)) < 0.01).all()


@pytest.mark.parametrize("copies", ["none", "groups", "blocks"])
def test_noise_shows_no_skill(copies):
    X, y = make_lives(600, effect=0)
    rows = np.arange(600) // (1 if copies == "none" else 4)
    sampler = bw.samplers.Block(12) if copies == "blocks" else None
    forest = bw.RandomSurvivalForest(100, sampler=sampler, random_state=0)
    forest.fit(X[rows], y[rows], groups=rows if copies == "groups" else None)
    scores = bw.summary(forest).oob
    assert 0.42 < scores.concordance < 0.56
    assert scores.integrated_brier_score > scores.baseline_brier_score
    expected = naive.concordance(y[rows], forest.oob_prediction_, np.ones(600))
    assert forest.oob_score_ == pytest.approx(expected)


def test_rows_that_are_alike_are_not_ranked_backwards():
    X, y = make_lives(600)
    forest = bw.RandomSurvivalForest(random_state=0).fit(X[:, :1] > 0, y)
    assert forest.oob_score_ == pytest.approx(forest.score(X[:, :1] > 0, y), abs=0.03)


def test_tuning_takes_the_brier_score_or_what_is_asked_for():
    X, y = make_lives(300)
    forest = bw.RandomSurvivalForest(40, random_state=0)
    grid = {"max_features": [4], "max_samples": [None], "min_samples_leaf": [1, 20, 300]}

    def harrell(y, risk):
        return naive.concordance(y, risk, np.ones(len(y)))

    by_brier, by_name, by_function = (
        bw.tune(forest, X, y, scoring=each, **grid) for each in (None, "concordance", harrell)
    )
    assert by_brier.loss == "integrated Brier score"
    assert by_brier.best_params["min_samples_leaf"] == 20
    assert by_name.candidates[-1]["min_samples_leaf"] == 300
    assert by_name.search_errors == pytest.approx(by_function.search_errors, abs=1e-4)
    with pytest.raises(ValueError, match="'concordance'"):
        bw.tune(forest, X, y, scoring="r2")
