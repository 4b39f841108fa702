import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_friedman1
from sklearn.metrics import confusion_matrix, log_loss, mean_poisson_deviance

import bagwood as bw
from bagwood.trees import condition

#: The default rules of R's tree(), for two equally common classes.
R_RULES = {
    "criterion": "entropy",
    "min_samples_leaf": 5,
    "min_samples_split": 10,
    "min_impurity_decrease": 0.01,
}


def test_the_banana_tree(banana):
    X, X_test, y, y_test = banana
    tree = bw.DecisionTreeClassifier(**R_RULES).fit(X, y)
    root = tree.trees_to_frame().iloc[0]
    assert (root.feature, round(root.threshold, 4)) == ("Sweetness", 0.0241)
    assert (tree.get_n_leaves(), (tree.predict(X) != y).sum()) == (15, 381)
    deviance = 2 * log_loss(y, tree.predict_proba(X), normalize=False)
    assert deviance == pytest.approx(2254.73, abs=0.005)
    assert_array_equal(confusion_matrix(y_test, tree.predict(X_test)).T, [[1844, 270], [150, 1736]])
    path = tree.pruning_path_
    assert path.leaves.tolist() == [15, 13, 12, 9, 6, 3, 2, 1]
    assert_allclose(path.penalty, [-np.inf, 17, 19, 30, 43, 208 / 3, 403, 736])
    assert_allclose(path.training_error, [381, 415, 434, 524, 653, 861, 1264, 2000])


def test_cross_validation_says_when_it_picks_the_largest_tree(banana):
    X, X_test, y, y_test = banana
    tree = bw.DecisionTreeClassifier(**R_RULES, prune="cv", random_state=0).fit(X, y)
    assert tree.get_n_leaves() == 15
    assert "largest tree on offer" in repr(tree.pruning_path_)
    tree.set_params(min_impurity_decrease=0).fit(X, y)
    assert tree.pruning_path_.leaves[0] == pytest.approx(142, abs=2)
    assert 40 < tree.get_n_leaves() < 130
    assert "largest tree on offer" not in repr(tree.pruning_path_)
    assert 1 - tree.score(X_test, y_test) == pytest.approx(0.065, abs=0.008)


@pytest.mark.parametrize("loss", ["misclassification", "deviance"])
def test_pruning_finds_the_one_real_split(loss):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    y = (X[:, 0] > 0) ^ (rng.random(1000) < 0.15)
    tree = bw.DecisionTreeClassifier(prune="cv", prune_loss=loss, random_state=0).fit(X, y)
    assert tree.get_n_leaves() == 2


def test_the_path_describes_the_tree_that_is_kept():
    X, y = make_friedman1(400, noise=2, random_state=0)
    weights = np.random.default_rng(0).integers(1, 4, 400)
    tree = bw.DecisionTreeRegressor(prune="cv", random_state=0).fit(X, y, weights)
    step = tree.pruning_path_.to_frame().iloc[tree.pruning_path_.chosen]
    assert 4 < step.leaves == tree.get_n_leaves() < 200
    assert step.training_error == pytest.approx(weights @ (tree.predict(X) - y) ** 2, rel=1e-5)
    assert step.cv_error == tree.pruning_path_.cv_error.min() > step.training_error


def test_cross_validated_errors_equal_a_plain_loop():
    """With ten rows the folds are single rows, whatever the seed."""
    X, y = np.arange(10.0)[:, None] ** 1.5, np.random.default_rng(0).normal(size=10).cumsum()
    path = bw.DecisionTreeRegressor(prune="cv").fit(X, y).pruning_path_
    alphas = np.maximum(path.penalty, 0) / 10
    expected = [
        sum(
            (bw.DecisionTreeRegressor(ccp_alpha=alpha).fit(X[rest], y[rest]).predict(X) - y)[i] ** 2
            for i, rest in enumerate(~np.eye(10, dtype=bool))
        )
        for alpha in [*np.sqrt(alphas[:-1] * alphas[1:]), 1e9]
    ]
    assert_allclose(path.cv_error, expected, rtol=1e-6)


def test_pruning_respects_groups():
    rng = np.random.default_rng(0)
    groups = np.arange(1500) // 5
    X, y = rng.normal(size=(300, 3))[groups], rng.normal(size=300)[groups]
    tree = bw.DecisionTreeRegressor(prune="cv", random_state=0)
    assert tree.fit(X, y).get_n_leaves() > 200
    assert tree.fit(X, y, groups=groups).get_n_leaves() < 5


def test_rules_speak_in_the_tables_terms():
    X = pd.DataFrame(
        {
            "wood": ["ash", "oak", "teak", "oak"] * 2,
            "felled": pd.to_datetime(["2024-01-01"] * 4 + ["2024-01-03"] * 3 + [None]),
        }
    )
    tree = bw.DecisionTreeRegressor(random_state=0).fit(X, [1, 9, 1, 9, 1, 7, 1, 7])
    assert tree.rules().splitlines() == [
        "wood in {oak}",
        "    felled <= 2024-01-02: 9 (2 rows)",
        "    felled > 2024-01-02: 7 (2 rows)",
        "wood in {ash, teak}: 1 (4 rows)",
    ]


def test_the_frame_of_nodes_routes_rows_as_the_model_does():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=200), "kind": rng.choice(list("abcdef"), 200)})
    y = X.x + X.kind.isin(["b", "e"]) + rng.normal(size=200)
    X = X.mask(rng.random(X.shape) < 0.1)
    for model in (bw.DecisionTreeRegressor(max_depth=5), bw.RandomForestRegressor(2, max_depth=5)):
        frame = model.fit(X, y).trees_to_frame()
        nodes = frame[frame.tree == frame.tree.max()].to_dict("records")
        for row, leaf in zip(
            X.to_dict("records"), model.apply(X).reshape(200, -1)[:, -1], strict=True
        ):
            node = nodes[0]
            while node["left"] >= 0:
                if pd.isna(value := row[node["feature"]]):
                    left = node["missing_left"]
                elif node["feature"] == "kind":
                    left = value in node["levels_left"]
                else:
                    left = value <= node["threshold"]
                node = nodes[node["left" if left else "right"]]
            assert node["node"] == leaf


@pytest.mark.parametrize("n_levels", [2, 30, 700])
@pytest.mark.parametrize("model", [bw.DecisionTreeRegressor(), bw.RandomForestRegressor(2)])
def test_any_number_of_levels_reads_as_a_tuple(model, n_levels):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": pd.Categorical([f"k{i % n_levels}" for i in range(1500)])})
    frame = model.set_params(max_depth=4).fit(X, rng.normal(size=1500)).trees_to_frame()
    levels = np.array(model.schema_.levels[0])
    assert (frame.levels_left.isna() == (frame.left < 0)).all()
    for at, node in frame[frame.left >= 0].iterrows():
        asked = condition(model.fitted_.forest, at)
        codes = (asked.left_levels, asked.right_levels) if n_levels > 2 else ([0], [1])
        for side, own in zip((node.levels_left, node.levels_right), codes, strict=True):
            expected = tuple(levels[own].tolist())
            assert (side, len(side), str(side)) == (expected, len(expected), str(expected))
            assert side[:3] == expected[:3]
            assert expected[-1] in side
            assert "k" not in side


def test_a_random_splitter_differs_by_seed():
    X, y = load_iris(return_X_y=True)
    trees = [bw.DecisionTreeClassifier(splitter="random", random_state=s) for s in range(4)]
    assert len({tree.fit(X, y).tree_.threshold[0] for tree in trees}) == 4


def test_two_ways_of_pruning_contradict_each_other():
    with pytest.raises(ValueError, match="ccp_alpha"):
        bw.DecisionTreeRegressor(prune="cv", ccp_alpha=0.1).fit([[0], [1]], [0, 1])


def test_the_diagram_explains_its_colours_and_signs():
    def key(tree, **options):
        ax = bw.plot.tree(tree, ax=Figure().subplots(), **options)
        box = ax.get_legend()
        colours = {tuple(patch.get_facecolor()) for patch in box.get_patches()}
        assert len(colours) == len(box.texts)
        return ax.texts[-1].get_text(), [text.get_text() for text in box.texts]

    X = np.arange(12.0)[:, None]
    heading, labels = key(bw.DecisionTreeClassifier().fit(X, list("aaaabbbbcccc")))
    assert ("→" in heading, "…" in heading, labels) == (True, False, ["a", "b", "c"])
    assert (
        key(bw.DecisionTreeClassifier().fit(X, range(12)), max_depth=12)[1][-1] == "other classes"
    )
    heading, labels = key(bw.DecisionTreeRegressor().fit(X, X[:, 0]), max_leaves=2)
    assert ("→" in heading, "…" in heading, labels) == (False, True, ["2.5", "5.5", "8.5"])


def test_a_poisson_tree_is_pruned_and_judged_by_its_deviance():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    y = rng.poisson(np.where(X[:, 0] > 0, 3, 0.2))
    tree = bw.DecisionTreeRegressor(criterion="poisson", prune="cv", random_state=0).fit(X, y)
    path, deviance = tree.pruning_path_, mean_poisson_deviance(y, tree.predict(X))
    assert (path.loss, tree.get_n_leaves()) == ("deviance", 2)
    assert path.training_error[path.chosen] == pytest.approx(1000 * deviance)
    assert path.cv_error[path.chosen] == pytest.approx(1000 * deviance, rel=0.05)
    assert bw.summary(tree).tree.training_error == pytest.approx(deviance)
    assert "Training mean deviance" in repr(bw.summary(tree))
