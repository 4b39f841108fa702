"""Small fitted models that between them use every part of the stored state."""

import numpy as np
import pandas as pd

import bagwood as bw


def make_table(n_rows=120, seed=0):
    """Inputs of every kind, a class and a number."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "count": rng.integers(5, size=n_rows),
            "wood": rng.choice(["ash", "oak", "teak"], n_rows),
            "shop": [f"s{i}" for i in rng.integers(30, size=n_rows)],
            "dry": rng.random(n_rows) < 0.5,
            "felled": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(999, size=n_rows), "D"),
            "serial": 2**60 + rng.integers(50, size=n_rows),
        }
    )
    number = X["size"].fillna(1) + (X["wood"] == "oak") + 0.3 * rng.normal(size=n_rows)
    label = np.array(["low", "middle", "top"])[np.digitize(number, [0, 1])]
    return X, pd.Series(label, name="grade"), number.rename("price")


def fit_blends():
    """Blends that between them keep every kind of part, and have pairs of categories."""
    X, label, number = make_table(240)
    weights, groups = np.arange(len(X)) % 4 / 2, np.arange(len(X)) // 3
    crossed = (X["size"] * (X["count"] - 2) + X["dry"]).fillna(0).rename("price")
    slight = {"effort": 0.05, "random_state": 0}
    return {
        "auto_classifier": bw.AutoForestClassifier(**slight).fit(X, label),
        "auto_regressor": bw.AutoForestRegressor(**slight).fit(X, number + crossed),
        "auto_two_classes": bw.AutoForestClassifier(**slight).fit(X, crossed > 0, weights, groups),
        "auto_several": bw.AutoForestRegressor(**slight).fit(X, np.column_stack([number, crossed])),
    }


def fit_models():
    """A fitted model under each name."""
    X, label, number = make_table()
    weights, groups = np.arange(len(X)) % 4 / 2, np.arange(len(X)) // 3
    labels, numbers = np.column_stack([label, X["wood"]]), np.column_stack([number, X["count"]])
    few = {"n_estimators": 6, "random_state": 0}
    stump = bw.DecisionTreeClassifier(max_depth=2)
    return {
        "forest_classifier": bw.RandomForestClassifier(**few).fit(X, label),
        "forest_regressor": bw.RandomForestRegressor(**few).fit(X, number),
        "extra_classifier": bw.ExtraTreesClassifier(**few, min_samples_leaf=4).fit(X, label),
        "extra_regressor": bw.ExtraTreesRegressor(**few, aggregate="median").fit(X, number),
        "tree_classifier": bw.DecisionTreeClassifier(prune="cv", random_state=0).fit(X, label),
        "tree_regressor": bw.DecisionTreeRegressor(random_state=0).fit(X, number, weights),
        "extra_tree_classifier": bw.ExtraTreeClassifier(random_state=0).fit(X, label),
        "extra_tree_regressor": bw.ExtraTreeRegressor(max_depth=4, random_state=0).fit(X, number),
        "bagging_classifier": bw.BaggingClassifier(
            stump, **few, max_features=0.6, aggregate="median"
        ).fit(X, label),
        "bagging_regressor": bw.BaggingRegressor(
            **few, sampler=bw.samplers.Block(5), aggregate=bw.aggregators.Trimmed(0.25)
        ).fit(X, number),
        "best_first": bw.RandomForestClassifier(
            **few, max_leaf_nodes=9, sampler="stratified", aggregate="vote", criterion="entropy"
        ).fit(X, label, weights, groups),
        "combined": bw.RandomForestClassifier(
            **few, n_combined=2, ccp_alpha=0.01, class_weight={"low": 2, "middle": 1, "top": 1}
        ).fit(X, label),
        "quantiles": bw.RandomForestRegressor(**few, quantiles=True, min_samples_leaf=3).fit(
            X, number, weights
        ),
        "robust": bw.RandomForestRegressor(**few, aggregate="median").fit(
            X, number + 100 * (X.index < 5), weights
        ),
        "poisson": bw.RandomForestRegressor(
            **few, criterion="poisson", leaf_value="median", min_samples_leaf=4
        ).fit(X.drop(columns="count"), X["count"]),
        "survival": bw.RandomSurvivalForest(**few).fit(
            X, bw.survival(np.exp(number).round(1), X["count"] > 1), weights, groups
        ),
        "embedding": bw.RandomTreesEmbedding(**few, sparse_output=False).fit(X),
        "isolation": bw.IsolationForest(**few, contamination=0.1, max_features=0.8).fit(
            X, sample_weight=weights
        ),
        "absolute": bw.RandomForestRegressor(
            **few, criterion="absolute_error", monotonic_cst={"count": 1}
        ).fit(X, number, weights),
        "monotone": bw.RandomForestClassifier(**few, monotonic_cst={"count": -1}).fit(
            X, label == "top"
        ),
        "several_entropies": bw.RandomForestClassifier(**few, criterion="entropy").fit(X, labels),
        "several_labels": bw.RandomForestClassifier(**few).fit(X, labels),
        "several_targets": bw.RandomForestRegressor(**few).fit(X, numbers),
        **fit_blends(),
    }


def answers(model, X):
    """Everything that a model says of new rows, as named arrays."""
    found = {
        name: getattr(model, name)(X) for name in ("predict", "transform") if hasattr(model, name)
    }
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(X)
        found["predict_proba"] = np.hstack(shares) if isinstance(shares, list) else shares
    if hasattr(model, "score_samples"):
        found["decision_function"] = model.decision_function(X)
    if hasattr(model, "apply"):
        found["apply"] = model.apply(X)
    if hasattr(model, "predict_survival"):
        found["predict_survival"] = model.predict_survival(X, [0.5, 1, 3])
    if model.fitted_.calibration:
        found["predict_interval"] = model.predict_interval(X, 0.8)
    if model.fitted_.leaf_targets:
        found["predict_quantiles"] = model.predict_quantiles(X, [0.1, 0.5, 0.9])
    return found
