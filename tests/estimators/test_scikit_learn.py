"""The estimators stand in for scikit-learn's classes of the same names."""

import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris, make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bagwood as bw

NAMES = [
    kind + task
    for kind in ("RandomForest", "ExtraTrees", "DecisionTree", "ExtraTree", "Bagging")
    for task in ("Classifier", "Regressor")
]


def small(name, **params):
    size = {} if hasattr(tree, name) else {"n_estimators": 10}
    return getattr(bw, name)(**size, **params)


def theirs(name):
    return getattr(tree if hasattr(tree, name) else ensemble, name)


def expected_failures(estimator):
    if not getattr(estimator, "bootstrap", False):
        return {}
    reason = "a bootstrap of weighted rows equals one of repeated rows only in distribution"
    failures = {f"check_sample_weight_equivalence_on_{k}_data": reason for k in ("dense", "sparse")}
    if isinstance(getattr(estimator, "estimator", None), LogisticRegression):
        reason = "mean probabilities and mean log odds need not rank rows alike"
        failures["check_decision_proba_consistency"] = reason
    return failures


@parametrize_with_checks(
    [
        *map(small, NAMES),
        bw.BaggingClassifier(LogisticRegression(), 3),
        bw.BaggingRegressor(Ridge(), 3),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_parameters_match(name):
    ours = inspect.signature(getattr(bw, name)).parameters
    deliberate = {"n_estimators", "oob_score", "categorical_features"}
    if name in ("RandomForestRegressor", "ExtraTreesRegressor"):
        deliberate.add("max_features")
    expected = inspect.signature(theirs(name)).parameters
    for key, parameter in expected.items():
        assert ours[key].kind == parameter.kind
        assert key in deliberate or ours[key].default == parameter.default
    positional = [key for key, p in expected.items() if p.kind == p.POSITIONAL_OR_KEYWORD]
    assert list(ours)[: len(positional)] == positional


@pytest.mark.parametrize("name", NAMES)
def test_methods_and_attributes_match(name):
    X, y = load_iris(return_X_y=True, as_frame=True)
    params = {} if hasattr(tree, name) else {"bootstrap": True, "oob_score": True}
    ours = small(name, **params).fit(X, y)
    peer = theirs(name)(**params, **({"n_estimators": 30} if params else {})).fit(X, y)
    documented = re.findall(r"^\s*(\w+_) :", inspect.getdoc(peer), re.MULTILINE)
    public = [key for key in dir(type(peer)) if key[0] != "_" and hasattr(peer, key)]
    for key in documented + public:
        mine, expected = getattr(ours, key), getattr(peer, key)
        if isinstance(expected, np.ndarray):
            assert mine.shape == expected.shape, key
        if inspect.ismethod(expected):
            arguments = inspect.signature(expected).parameters.keys()
            assert arguments <= inspect.signature(mine).parameters.keys(), key


@pytest.mark.parametrize("chosen", ["auto", "from_dtype", None, [1]])
def test_scikit_learns_spellings_of_categorical_features(chosen):
    model = small("RandomForestRegressor", categorical_features=chosen)
    assert model.fit([[1.5, "oak"], [2.0, "ash"]], [0, 1]).is_categorical_.tolist() == [False, True]


@pytest.mark.parametrize("name", NAMES)
def test_pipeline_search_clone_and_pickle(name):
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), small(name, random_state=0))
    grid = {f"{name.lower()}__max_features": [2, 1.0]}
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(3), error_score="raise")
    best = search.fit(X, y, groups=np.arange(150) % 6).best_estimator_
    assert search.best_score_ > 0.8
    assert_array_equal(pickle.loads(pickle.dumps(best)).predict(X), best.predict(X))
    assert_array_equal(clone(best).fit(X, y).predict(X), best.predict(X))


@pytest.mark.parametrize(
    "model", [bw.RandomForestClassifier(5), bw.BaggingClassifier(LogisticRegression(), 5)]
)
def test_groups_arrive_by_metadata_routing(model):
    X, y = make_classification(120, random_state=0)
    groups = np.arange(120) // 4
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), clone(model).set_fit_request(groups=True))
        result = cross_validate(
            pipeline, X, y, cv=GroupKFold(3), params={"groups": groups}, return_estimator=True
        )
    assert [each[-1].fitted_.training.n_groups for each in result["estimator"]] == [20] * 3


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 8},
        {"min_samples_leaf": 60},
        {"min_samples_split": 0.2},
        {"min_weight_fraction_leaf": 0.07},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01},
    ],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_a_single_tree_makes_scikit_learns_splits(criterion, params, weighted):
    if criterion in ("gini", "entropy"):
        name = "DecisionTreeClassifier"
        X, y = make_classification(1500, 6, n_informative=4, n_classes=3, random_state=1)
    else:
        name, (X, y) = "DecisionTreeRegressor", make_regression(1500, 5, noise=9, random_state=0)
        y = y / y.std()
        y = np.random.default_rng(0).poisson(np.exp(y)) if criterion == "poisson" else y
    X = X.astype(np.float32)
    weights = np.random.default_rng(0).integers(1, 5, len(y)) if weighted else None
    ours = getattr(bw, name)(criterion=criterion, **params).fit(X, y, weights)
    # Where inputs tie for the best gain, scikit-learn's tree depends on its seed: one must match.
    peer = theirs(name)(criterion=criterion, **params)
    for seed in range(50):
        peer.set_params(random_state=seed).fit(X, y, weights)
        if sorted_splits(peer.tree_) == sorted_splits(ours.tree_):
            break
    assert sorted_splits(ours.tree_) == sorted_splits(peer.tree_)
    assert (ours.get_n_leaves(), ours.get_depth()) == (peer.get_n_leaves(), peer.get_depth())
    method = "predict_proba" if is_classifier(peer) else "predict"
    assert_allclose(getattr(ours, method)(X), getattr(peer, method)(X), atol=1e-6)
    assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=1e-5)
    for key in "impurity", "n_node_samples", "weighted_n_node_samples":
        mine, expected = getattr(ours.tree_, key), getattr(peer.tree_, key)
        assert_allclose(np.sort(mine), np.sort(expected), rtol=1e-5, atol=1e-6, err_msg=key)


def sorted_splits(view):
    return sorted(zip(view.feature.tolist(), view.threshold.tolist(), strict=True))


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_trees_export_and_prune_as_scikit_learns(name):
    X, y = make_classification(400, 5, n_informative=4, n_redundant=0, random_state=0)
    X = X.astype(np.float32)
    ours, peer = small(name, max_depth=2).fit(X, y), theirs(name)(max_depth=2).fit(X, y)
    assert tree.export_text(ours, show_weights=True) == tree.export_text(peer, show_weights=True)
    axes = FigureCanvasAgg(Figure()).figure.subplots()
    drawn = [{a.get_text() for a in tree.plot_tree(m, ax=axes, filled=True)} for m in (ours, peer)]
    assert drawn[0] == drawn[1]
    paths = [m.set_params(max_depth=3).cost_complexity_pruning_path(X, y) for m in (ours, peer)]
    assert_allclose(paths[0].ccp_alphas, paths[1].ccp_alphas, atol=1e-7)
    assert_allclose(paths[0].impurities, paths[1].impurities, atol=1e-7)


@pytest.mark.parametrize("name", ["RandomForestClassifier", "ExtraTreesRegressor"])
def test_members_are_trees_that_add_up_to_the_forest(name):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X = X.assign(band=pd.cut(X.iloc[:, 2], 5).astype(str))
    forest = small(name, random_state=0).fit(X, y)
    method = "predict_proba" if is_classifier(forest) else "predict"
    each = np.array([getattr(member, method)(X) for member in forest.estimators_])
    assert_array_equal(each, forest.predict_members(X))
    assert_allclose(each.mean(axis=0), getattr(forest, method)(X))
    paths, starts = forest.decision_path(X)
    for b, member in enumerate(forest):
        path, view = paths[:, starts[b] : starts[b + 1]].toarray(), member.tree_
        assert_array_equal(path, member.decision_path(X).toarray())
        assert_array_equal(forest.apply(X)[:, b], member.apply(X))
        bag = np.bincount(forest.estimators_samples_[b], minlength=len(X))
        assert_allclose(bag @ path, view.weighted_n_node_samples)
        assert_allclose(view.value[member.apply(X), 0].squeeze(), each[b])


def test_several_outputs_match_scikit_learn():
    X, Y = make_regression(500, 5, n_targets=3, random_state=0)
    X = X.astype(np.float32)
    for name, y in ("DecisionTreeRegressor", Y), ("DecisionTreeClassifier", (Y > 0) * [1, 2, 3]):
        ours, peer = small(name, max_depth=2).fit(X, y), theirs(name)(max_depth=2).fit(X, y)
        assert_allclose(ours.predict(X), peer.predict(X))
        assert_allclose(np.sort(ours.tree_.impurity), np.sort(peer.tree_.impurity), atol=1e-6)


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("n_targets", [1, 3])
def test_poisson_trees_with_gaps_and_several_targets_match_scikit_learn(n_targets, gaps):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4)).astype(np.float32)
    y = rng.poisson(np.exp(X[:, :n_targets] + X[:, 3:] - 1)).squeeze()
    X[rng.random(X.shape) < gaps] = np.nan
    params = {"criterion": "poisson", "min_samples_split": 200, "random_state": 0}
    ours, peer = (
        kind(**params).fit(X, y) for kind in (bw.DecisionTreeRegressor, tree.DecisionTreeRegressor)
    )
    assert_allclose(ours.predict(X), peer.predict(X))
    assert_allclose(np.sort(ours.tree_.impurity), np.sort(peer.tree_.impurity), atol=1e-6)
