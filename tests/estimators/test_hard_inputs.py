"""Small inputs of the kinds that break other forests."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression, LogisticRegression

import bagwood as bw

NAN, INF = np.nan, np.inf
LEAVING_ROWS_OUT = [
    *("bootstrap", "subsample", "stratified", "balanced"),
    *(bw.samplers.Block(5), bw.samplers.Stationary(5)),
]


@pytest.fixture(params=["RandomForest", "DecisionTree"])
def one_tree(request):
    def make(task):
        forest = {"n_estimators": 1, "bootstrap": False} if request.param == "RandomForest" else {}
        return getattr(bw, request.param + task)(max_features=None, random_state=0, **forest)

    return make


def column(values):
    return np.asarray(values)[:, None]


@pytest.mark.parametrize(
    ("x", "y"),
    [
        *[(np.array([2, 3, 7, 8]) * unit, [0, 0, 1, 1]) for unit in (1e-9, 1e-300, 1e300)],
        *[
            (start + np.arange(8).astype(step), [0, 0, 0, 0, 1, 1, 1, 1])
            for start, step in [
                (1_700_000_000, "f8"),
                (1_700_000_000, "i4"),
                (2**62, "i8"),
                (2**63, "u8"),
                (np.datetime64("2024-01-01", "ns"), "m8[ns]"),
            ]
        ],
        ([-(2**63), 1 - 2**63, 2**63 - 2, 2**63 - 1], [0, 1, 0, 1]),
        ([1.0, np.nextafter(1, 2)], [0, 1]),
        (np.array([1, np.nextafter(np.float32(1), 2)], np.float32), [0, 1]),
        ([1.5e308, 1.7e308], [0, 1]),
        ([-INF, -INF, 5, INF], [0, 0, 1, 2]),
    ],
)
@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_distinct_values_are_told_apart(one_tree, task, x, y):
    assert_array_equal(one_tree(task).fit(column(x), y).predict(column(x)), y)


@pytest.mark.parametrize("bad", [NAN, INF])
@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_a_bad_target_is_named_by_row(one_tree, task, bad):
    with pytest.raises(ValueError, match="row 2"):
        one_tree(task).fit(column([1, 2, 3]), [0, 1, bad])


def test_missingness_as_the_signal(one_tree):
    X, y = np.array([[9, NAN, 1], [NAN, NAN, 1]] * 2), [0, 1, 0, 1]
    model = one_tree("Classifier").fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert_array_equal(model.feature_importances_, [1, 0, 0])


@pytest.mark.parametrize("y", [[0, 1, 1, 1, 1], [1, 1, 1, 1, 0]])
def test_a_first_gap_goes_to_the_heavier_child(one_tree, y):
    assert one_tree("Classifier").fit(column(range(1, 6)), y).predict([[NAN]]) == 1


def test_the_targets_scale_and_offset_change_no_split(one_tree):
    X, y = column(range(16)), np.repeat([0.0, 3, 1, 2], 4)
    trees = [one_tree("Regressor").fit(X, each) for each in (y, y * 1e-10, y + 1e10)]
    for other in trees[1:]:
        assert_array_equal(other.trees_to_frame().threshold, trees[0].trees_to_frame().threshold)
    assert_array_equal(trees[2].predict(X), y + 1e10)


def test_a_long_tail_is_not_lost(one_tree):
    x = np.append(np.linspace(0, 1, 3000), [50, 400, 3000, 20000])
    y = np.where(x > 1, x, 0)
    assert_array_equal(one_tree("Regressor").fit(column(x), y).predict(column(x)), y)


def test_levels_keep_their_meaning(one_tree):
    X = pd.DataFrame({"wood": np.repeat(["ash", "oak", "teak"], 6)})
    model = one_tree("Regressor").fit(X, np.repeat([10, 20, 30], 6))
    reordered = pd.DataFrame({"wood": pd.Categorical(["teak"], ["teak", "elm", "ash"])})
    for teak in (X[-1:], reordered, pl.DataFrame({"wood": ["teak"]}), [["teak"]]):
        assert model.predict(teak) == 30
    assert model.predict([["elm"]]) == model.predict([[None]])


@pytest.mark.parametrize(
    "model", [bw.RandomForestRegressor(9), bw.BaggingRegressor(LinearRegression(), 9)]
)
def test_columns_align_by_name(model):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["u", "v"])
    model.fit(X, X.u)
    assert_array_equal(model.predict(X[["v", "u"]]), model.predict(X))
    with pytest.raises(ValueError, match="lacks the column 'u'"):
        model.predict(X[["v"]])


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
@pytest.mark.parametrize(
    "sampler",
    [
        *("bootstrap", "subsample", "bayesian"),
        *(bw.samplers.Stratified([0, 1, 0, 1]), bw.samplers.Balanced([0, 0, 1, 1])),
        *(bw.samplers.Block(1), bw.samplers.Stationary(2), bw.samplers.Everything()),
    ],
    ids=repr,
)
def test_rows_of_zero_weight_have_no_say(sampler, estimator):
    X = column(range(4))
    model = bw.BaggingRegressor(estimator, 20, sampler=sampler, random_state=0)
    assert_allclose(model.fit(X, [4, 4, 900, 900], [1, 1, 0, 0]).predict(X), 4)


def test_weights_that_sum_to_one_do_not_shrink_the_bag():
    X = column(range(50))
    model = bw.RandomForestRegressor(3, max_samples=0.5).fit(X, X[:, 0], np.full(50, 1 / 50))
    assert [len(rows) for rows in model.estimators_samples_] == [25] * 3


def test_rows_never_out_of_bag_are_not_scored():
    X, y = column(range(30)), 500.0 + np.arange(30)
    model = bw.RandomForestRegressor(2, random_state=0).fit(X, y)
    never = np.isin(range(30), np.intersect1d(*model.estimators_samples_))
    assert never.any()
    assert_array_equal(np.isnan(model.oob_prediction_), never)
    mse = np.mean((model.oob_prediction_ - y)[~never] ** 2)
    assert model.oob_score_ == pytest.approx(1 - mse / y[~never].var())


@pytest.mark.parametrize("levels", [False, True])
@pytest.mark.parametrize("sampler", LEAVING_ROWS_OUT, ids=repr)
def test_coin_flips_stay_unpredictable_out_of_bag(sampler, levels):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["a", "b"])
    if levels:
        X["many"] = rng.integers(1000, size=3000).astype(str)
    model = bw.RandomForestClassifier(40, sampler=sampler, random_state=0)
    assert model.fit(X, rng.integers(2, size=3000)).oob_score_ == pytest.approx(0.5, abs=0.04)


def test_a_bag_may_lack_a_class():
    X, y = column(range(12)), ["a", *"b" * 10, "c"]
    model = bw.BaggingClassifier(LogisticRegression(), 40, random_state=0).fit(X, y)
    proba = model.predict_proba(X)
    assert proba.shape == (12, 3)
    assert_allclose(proba.sum(axis=1), 1)
    assert (proba[:, 0].argmax(), proba[:, 2].argmax()) == (0, 11)
    only_b = [set(rows).isdisjoint({0, 11}) for rows in model.estimators_samples_]
    assert any(only_b)
    assert (model.predict_members(X)[only_b] == [0, 1, 0]).all()


@pytest.mark.parametrize("aggregate", ["mean", "median"])
def test_the_same_bits_on_any_threads_and_batches(aggregate):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 5)), rng.lognormal(size=3000)
    first, *others = (
        bw.RandomForestRegressor(37, aggregate=aggregate, n_jobs=n, random_state=1).fit(X, y)
        for n in (1, 2, 5)
    )
    expected = first.predict(X)
    for model in others:
        assert_array_equal(model.predict(X), expected)
        assert_array_equal(model.oob_prediction_, first.oob_prediction_)
        assert_array_equal(model.oob_curve_, first.oob_curve_)
    for size in (1, 7, 100):
        batches = [others[0].predict(X[i : i + size]) for i in range(0, 700, size)]
        assert_array_equal(np.concatenate(batches), expected[:700])


@pytest.mark.parametrize("labels", [["yes", "no"], [True, False], [7, -4]])
@pytest.mark.parametrize("name", ["RandomForest", "ExtraTrees", "DecisionTree", "Bagging"])
def test_labels_come_back_as_they_went_in(name, labels):
    X, y = column(range(20)), np.repeat(labels, 10)
    model = getattr(bw, f"{name}Classifier")(random_state=0).fit(X, y)
    assert model.classes_.tolist() == sorted(labels)
    assert_array_equal(model.predict(X), y, strict=True)


@pytest.mark.parametrize("aggregate", ["mean", "vote"])
def test_ties_follow_the_probabilities(aggregate):
    X = np.zeros((4, 1))
    for seed in range(10):
        model = bw.RandomForestClassifier(2, aggregate=aggregate, random_state=seed)
        model.fit(X, list("qpqp"))
        assert_array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])


def fit_on_threads():
    X = np.random.default_rng(0).normal(size=(2000, 4))
    return bw.RandomForestRegressor(20, n_jobs=2, random_state=0).fit(X, X[:, 0]), X


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_can_fit():
    fit_on_threads()
    child = multiprocessing.get_context("fork").Process(target=fit_on_threads, daemon=True)
    child.start()
    child.join(300)
    assert child.exitcode == 0


def test_threads_can_predict_at_once():
    model, X = fit_on_threads()
    batches = [X, *X[:200, None]] * 2
    with ThreadPoolExecutor(4) as pool:
        for batch, predicted in zip(batches, pool.map(model.predict, batches), strict=True):
            assert_array_equal(predicted, model.predict(batch))


SIZES = ["small", "medium", "large", "huge"]


def ordered_frame(sizes):
    return pd.DataFrame({"size": pd.Categorical(sizes, SIZES, ordered=True)})


@pytest.mark.parametrize(
    "table",
    [
        ordered_frame,
        lambda sizes: pa.Table.from_pandas(ordered_frame(sizes)),
        lambda sizes: pl.DataFrame({"size": sizes}, {"size": pl.Enum(SIZES)}),
    ],
)
def test_splits_keep_to_the_order_of_levels(table, tmp_path):
    X, y = table(["large", "small", "medium"] * 4), [1, 0, 9] * 4
    stump = bw.DecisionTreeRegressor(max_depth=1).fit(X, y)
    bw.save(stump, tmp_path / "stump.bagwood")
    for model in (stump, bw.load(tmp_path / "stump.bagwood")):
        # No row was huge, but its place is known.
        assert model.predict(pd.DataFrame({"size": SIZES})).tolist() == [0, 5, 5, 5]
        assert model.rules().splitlines()[0] == "size in {small}: 0 (4 rows)"
    freely = stump.set_params(categorical_features=["size"]).fit(X, y)
    assert freely.predict(table(SIZES[:3])).tolist() == [0.5, 9, 0.5]
