"""``n_estimators="auto"``: the count that it chooses, and the model that it leaves."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import bagwood as bw
from bagwood.bagging import (
    AtLeast,
    Numbers,
    Outputs,
    Resampling,
    Threads,
    aggregators,
    fit_ensemble,
    samplers,
)

X, y = make_friedman1(200, noise=1.0, random_state=0)


class Jitter:
    """Members that predict 0 for each row, give or take a known spread."""

    batch_size = 16

    def __init__(self, n_rows, spread):
        self.shape, self.spread = (n_rows, np.size(spread)), spread

    def fit(self, draws):
        return [np.random.default_rng(s).normal(0, self.spread, self.shape) for s in draws.seeds]

    def join(self, parts):
        return [member for part in parts for member in part]

    def predict_held_out(self, members, held_out):
        return Outputs(np.concatenate([m[held_out.of(i)] for i, m in enumerate(members)]))

    def predict_training(self, members, rows):
        return np.array(members)[:, rows]


def count_for(spread, scale=1, m=None, **options):
    """The count where endless members have a squared error of scale²."""
    target = scale * np.resize([-1.0, 1.0], (np.size(spread), 1000)).T
    learner, resampling = Jitter(1000, spread), Resampling(samplers.Bootstrap(), 1000, m, seed=0)
    options |= {"truth": Numbers(target, np.size(spread)), "executor": Threads(1)}
    return len(fit_ensemble(learner, resampling, AtLeast(50), **options)[0])


@pytest.mark.parametrize(("variance", "count"), [(0, 50), (0.6, 150), (2.1, 450), (100, 2000)])
def test_the_monte_carlo_part_ends_under_half_a_percent(variance, count):
    assert count_for(np.sqrt(variance)) == count


def test_the_count_follows_the_aggregator():
    # The median of normal values has π / 2 times the variance of their mean.
    assert count_for(np.sqrt(2.1), aggregator=aggregators.Median()) in (650, 700)


def test_few_out_of_bag_rows_do_not_lower_the_count():
    assert count_for(np.sqrt(2.1), m=4.5) in (400, 450, 500)


@pytest.mark.parametrize("scale", [1e-170, 1e120])
def test_targets_count_alike_in_any_unit(scale):
    assert count_for(np.sqrt([4.2, 0]) * [scale, 1], np.array([scale, 1])) == 450


def test_a_count_is_chosen_only_for_members_that_are_judged():
    resampling = Resampling(samplers.Bootstrap(), 9, seed=0)
    with pytest.raises(ValueError, match="only if they are judged"):
        fit_ensemble(Jitter(9, 1), resampling, AtLeast(50), executor=Threads(1))


CASES = {
    "numbers": (bw.RandomForestRegressor(), y, {}),
    "classes": (bw.RandomForestClassifier(), y > 15, {}),
    "vote": (bw.RandomForestClassifier(aggregate="vote", min_samples_leaf=2), y // 9, {}),
    "median": (bw.RandomForestRegressor(aggregate="median"), y, {}),
    "targets": (bw.RandomForestRegressor(), np.c_[y, X[:, 0]], {}),
    "labels": (bw.RandomForestClassifier(), np.c_[y > 15, y > 10], {}),
    "weights": (bw.RandomForestRegressor(), y, {"sample_weight": np.arange(200) % 7}),
    "groups": (bw.ExtraTreesRegressor(bootstrap=True), y, {"groups": np.arange(200) // 5}),
    "learner": (bw.BaggingRegressor(DecisionTreeRegressor()), y, {}),
}


@pytest.mark.parametrize("name", CASES)
def test_the_model_is_that_of_its_count_on_any_threads(name):
    model, target, extras = CASES[name]
    model = clone(model).set_params(n_estimators="auto", random_state=0)
    auto, threaded = (clone(model).set_params(n_jobs=k).fit(X, target, **extras) for k in (1, None))
    assert 50 < auto.n_estimators_ == len(threaded) < 2000
    given = model.set_params(n_estimators=len(auto)).fit(X, target, **extras)
    for other in threaded, given:
        np.testing.assert_array_equal(auto.predict_members(X), other.predict_members(X))
        np.testing.assert_array_equal(auto.oob_curve_, other.oob_curve_)
        assert auto.oob_score_ == other.oob_score_


@pytest.mark.parametrize(
    ("model", "inputs", "target"),
    [
        (bw.RandomForestRegressor(), X[:1], y[:1]),
        (bw.RandomForestRegressor(), X, np.full(200, 0.1)),
        (bw.RandomForestClassifier(), X, np.zeros(200)),
        (bw.RandomForestClassifier(), X + 3 * (y > 15)[:, None], y > 15),
        (bw.BaggingRegressor(LinearRegression()), X, y),
    ],
    ids=["one row", "constant", "one class", "separable", "stable learner"],
)
def test_members_that_agree_are_few(model, inputs, target):
    assert len(model.set_params(n_estimators="auto", random_state=0).fit(inputs, target)) == 50


def test_rows_without_weight_and_wild_targets_do_not_end_the_fit_early():
    wild = np.where(np.arange(200) % 25, y, 1e4)
    forest = bw.RandomForestRegressor("auto", random_state=0)
    assert len(forest.fit(X, wild, sample_weight=wild < 1e4)) >= 200
    assert len(forest.set_params(aggregate="median").fit(X, wild)) >= 200


def test_out_of_bag_results_can_be_declined():
    forest = bw.RandomForestRegressor("auto", random_state=0)
    count = len(forest.fit(X, y))
    assert len(forest.set_params(oob_score=False).fit(X, y)) == count
    assert not hasattr(forest, "oob_score_")


@pytest.mark.parametrize("n_before", [10, 70, 900])
def test_a_warm_start_adds_what_is_lacking(n_before):
    count = max(n_before, len(bw.RandomForestRegressor("auto", random_state=0).fit(X, y)))
    forest = bw.RandomForestRegressor(n_before, warm_start=True, random_state=0).fit(X, y)
    forest.set_params(n_estimators="auto").fit(X, y)
    given = bw.RandomForestRegressor(count, random_state=0).fit(X, y)
    np.testing.assert_array_equal(forest.predict(X), given.predict(X))
    np.testing.assert_array_equal(forest.oob_curve_, given.oob_curve_)
    with pytest.raises(ValueError, match="warm start changes the data"):
        forest.fit(X[:99], y[:99])


def test_what_cannot_be_judged_is_refused():
    with pytest.raises(ValueError, match="Give a number, or bootstrap=True"):
        bw.ExtraTreesRegressor("auto").fit(X, y)
    with pytest.raises(ValueError, match="from 1 up, or 'auto'"):
        bw.RandomForestRegressor("many").fit(X, y)
    da = pytest.importorskip("dask.array")
    with pytest.raises(ValueError, match="needs the table in memory"):
        bw.RandomForestRegressor("auto").fit(da.from_array(X), da.from_array(y))


def test_memory_is_checked_before_each_stage(monkeypatch):
    monkeypatch.setattr("bagwood.members.trees._fits", lambda n_bytes: n_bytes < 300_000)
    bw.RandomForestRegressor(50).fit(X, y)
    with pytest.raises(MemoryError, match="trees would take"):
        bw.RandomForestRegressor("auto", random_state=0).fit(X, y)


def test_tuning_summaries_and_files_take_auto(tmp_path):
    forest = bw.RandomForestRegressor("auto", random_state=0)
    best = bw.tune(forest, X, y, min_samples_leaf=1, max_samples=[None]).best_estimator
    bw.save(best, tmp_path / "m.bagwood")
    loaded = bw.load(tmp_path / "m.bagwood")
    assert (loaded.n_estimators, loaded.n_estimators_) == ("auto", len(best))
    assert ["Trees", str(len(best))] in map(str.split, str(bw.summary(loaded)).splitlines())
