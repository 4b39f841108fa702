"""Every job, with its peer in scikit-learn, SciPy or pandas where it has one."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import ensemble, metrics
from sklearn.inspection import partial_dependence
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

import bagwood as bw

from .registry import JOBS, PEERS, add, ask, attributes, drawn, fit, methods, on_data, path, shown

FEW = 16  # The rows of a job that costs the whole forest for each.
FOREST, REGRESSOR = "RandomForestClassifier", "RandomForestRegressor"
TREE, SURVIVAL, ISOLATION = "DecisionTreeClassifier", "RandomSurvivalForest", "IsolationForest"
BLEND, BLENDED_REGRESSOR = "AutoForestClassifier", "AutoForestRegressor"


# Estimators.
for kind in "RandomForest", "ExtraTrees", "DecisionTree", "ExtraTree", "Bagging":
    fit(f"{kind}Classifier", peer=True)
    fit(f"{kind}Regressor", peer=True)
for kind in BLEND, BLENDED_REGRESSOR, SURVIVAL:
    fit(kind)
    methods(kind, "predict")
    ask("predict, one row", lambda model, X, y: model.predict(X[:1]), kind)
fit(ISOLATION, peer=True)
fit("RandomTreesEmbedding", peer=True)
fit(TREE, prune="cv")
fit(FOREST, peer=True, ccp_alpha=1e-3)
fit(REGRESSOR, quantiles=True)
fit(REGRESSOR, aggregate="median")
fit(REGRESSOR, leaf_value="median")
fit(FOREST, aggregate="vote")
for sampler in "subsample", "stratified", "balanced", "bayesian":
    fit(FOREST, sampler=sampler)
for kind, learner in ("BaggingClassifier", GaussianNB()), ("BaggingRegressor", Ridge()):
    for name in "fit", "predict":  # These learners take numbers only.

        def job(library, case, kind=kind, learner=learner, name=name):
            model, X = case.new(kind, library, estimator=learner), case.array
            X = pd.DataFrame(X) if case.as_frame else X
            fitting = partial(model.fit, X, case.y(model))
            return fitting if name == "fit" else partial(fitting().predict, X)

        JOBS[f"{name}: {kind}({learner})"] = partial(job, bw)
        PEERS[f"{name}: {kind}({learner})"] = partial(job, ensemble)

methods(FOREST, "predict predict_proba predict_log_proba apply decision_path", peer=True)
methods(FOREST, "predict_members")
methods(REGRESSOR, "predict", peer=True)
methods(REGRESSOR, "predict", aggregate="median")
methods(REGRESSOR, "predict_interval")
methods(REGRESSOR, "predict_quantiles", quantiles=True)
methods(BLENDED_REGRESSOR, "predict_interval")
methods(TREE, "predict apply decision_path", peer=True)
methods(ISOLATION, "score_samples decision_function predict", peer=True)
methods("RandomTreesEmbedding", "transform", peer=True)
methods(SURVIVAL, "predict_median")
methods(SURVIVAL, "predict_survival predict_cumulative_hazard", [0.5, 1, 2])
for name in "predict_survival_function", "predict_cumulative_hazard_function":
    ask(name, lambda model, X, y, name=name: getattr(model, name)(X[:FEW]), SURVIVAL)
ask("score", lambda model, X, y: model.score(X, y), FOREST, REGRESSOR, peer=True)
ask("score", lambda model, X, y: model.score(X, y), SURVIVAL)
ask(
    "cost_complexity_pruning_path",
    lambda m, X, y: m.cost_complexity_pruning_path(X, y),
    TREE,
    peer=True,
)
attributes(FOREST, "feature_importances_ estimators_samples_", peer=True)
attributes(FOREST, "trees_to_frame estimators_ oob_decision_function_ oob_curve_")
attributes(REGRESSOR, "feature_importances_", peer=True)
attributes(REGRESSOR, "trees_to_frame")
attributes(TREE, "trees_to_frame rules")
attributes(BLEND, "parts_")
attributes("RandomTreesEmbedding", "get_feature_names_out", peer=True)


def predict_std(case):
    """The trees needed grow with the training rows, so only the new rows do here."""
    forest = case.new(REGRESSOR).set_params(n_estimators=200)
    return partial(forest.fit(case.X[:200], case.numbers[:200]).predict_std, case.X)


JOBS[f"predict_std: {REGRESSOR}"] = predict_std

# Judging and explaining.
SUPERVISED = FOREST, REGRESSOR, BLEND, SURVIVAL
ask("summary", shown(bw.summary), *SUPERVISED, TREE)
ask("oob_importance", shown(bw.oob_importance), *SUPERVISED)
ask("oob_importance", bw.oob_importance, FOREST, n_combined=2)
ask("shap_values", lambda m, X, y: shown(bw.shap_values)(m, X[:FEW]), FOREST, REGRESSOR, BLEND)
ask("shap_values, one row", lambda model, X, y: bw.shap_values(model, X[:1]), REGRESSOR)
ask("proximity", lambda model, X, y: shown(bw.proximity)(model, X), FOREST, REGRESSOR)
ask("tune", shown(bw.tune), FOREST, REGRESSOR)
ask(
    "bias_variance", shown(partial(bw.bias_variance, n_resamples=10)), TREE, "DecisionTreeRegressor"
)
recursion = partial(partial_dependence, features=[0], method="recursion")
ask("partial_dependence", lambda model, X, y: recursion(model, X), REGRESSOR, peer=True)
on_data("outliers", shown(bw.outliers), "X")
on_data("confusion", shown(bw.confusion), "labels", "labels", peer=metrics.classification_report)
on_data("survival", lambda y: bw.survival(abs(y), y > 0), "numbers")

# In and out.
ask("report", lambda m, X, y: bw.report(m, X, y, path("report.html")), *SUPERVISED, TREE)
ask("save", lambda model, X, y: bw.save(model, path("saved")), *SUPERVISED)
ask("to_onnx", lambda model, X, y: bw.to_onnx(model, path("model.onnx")), FOREST, REGRESSOR, BLEND)


def load(case, make):
    bw.save(make("fitted"), path("saved"))
    return partial(bw.load, path("saved"))


def to_sklearn(case):
    X = pd.DataFrame(case.array) if case.as_frame else case.array  # It takes no categories.
    return partial(bw.to_sklearn, bw.RandomForestClassifier(case.trees).fit(X, case.labels))


def reading(read, write, name, case):
    write(pd.DataFrame(case.X).rename(columns=str), path(name), index=False)
    return partial(read, path(name))


for kind in SUPERVISED:
    add("load", load, kind)
JOBS["to_sklearn"] = to_sklearn
for suffix in "csv", "parquet":
    for jobs, read in (JOBS, bw.read_table), (PEERS, getattr(pd, f"read_{suffix}")):
        write = getattr(pd.DataFrame, f"to_{suffix}")
        jobs[f"read_table: {suffix}"] = partial(reading, read, write, f"table.{suffix}")

# Statistics.
for name, function in ("mean", np.mean), ("median", np.median), ("std", np.std):
    on_data(
        f"bag and interval: {name}",
        lambda x, name=name: bw.bag(x, name).interval(),
        "numbers",
        peer=lambda x, f=function: stats.bootstrap((x,), f, n_resamples=1000, batch=100),
    )
on_data("bag and interval: np.max", lambda x: bw.bag(x, np.max).interval(), "numbers")
on_data("brag and interval", lambda x: bw.brag(x, "mean", m=5).interval(), "numbers")
on_data("bagged_median", bw.bagged_median, "numbers", peer=stats.mstats.hdmedian)
on_data("bagged_quantile", partial(bw.bagged_quantile, q=0.9), "numbers")
on_data("bagged_order_statistic", partial(bw.bagged_order_statistic, k=9, m=9), "numbers")
on_data("bragged_mean", partial(bw.bragged_mean, m=3), "numbers")
on_data("hodges_lehmann", bw.hodges_lehmann, "numbers")

# Robustness. Where there are no rows, it is the resample that grows.
robust = bw.robustness
for estimator in "bagged_median", "bragged_mean":
    for function in robust.asymptotic_variance, robust.efficiency, robust.gross_error_sensitivity:
        on_data(
            f"{function.__name__}: {estimator}",
            lambda n, f=function, e=estimator: f(e, 2 + n // 1000),
            "rows",
        )
    for name, function in {
        "influence": lambda e, n: robust.influence(e, np.linspace(-5, 5, n), 3),
        "efficiency at n": lambda e, n: robust.efficiency(e, 3, n=n // 10, n_repeats=200),
        "breakdown_point": lambda e, n: robust.breakdown_point(e, n, 5),
        "breakdown_probability": lambda e, n: robust.breakdown_probability(e, 0.1, n),
        "choose_m": lambda e, n: robust.choose_m(e, 0.1, n_resamples=n),
    }.items():
        on_data(f"{name}: {estimator}", partial(function, estimator), "rows")
on_data("median_weights", robust.median_weights, "rows")
on_data("quantile_weights", partial(robust.quantile_weights, q=0.9), "rows")
on_data("order_statistic_weights", partial(robust.order_statistic_weights, k=9), "rows")
on_data(
    "sensitivity_curve",
    lambda x: robust.sensitivity_curve(x, "median", [0, 9], n_resamples=500),
    "numbers",
)
on_data(
    "simulate_breakdown",
    lambda x: robust.simulate_breakdown(x, "median", [0.1, 0.4], n_repeats=5, n_resamples=100),
    "numbers",
)

# Plots, each drawn to pixels.
plot = bw.plot
for name in "roc", "precision_recall", "calibration":
    ask(f"plot.{name}", drawn(getattr(plot, name)), FOREST)
for name, kind, function in [
    ("effect", FOREST, lambda model, X, y: plot.effect(model, X, 0)),
    ("effect of a category", REGRESSOR, lambda model, X, y: plot.effect(model, X, X.shape[1] - 1)),
    ("importance", FOREST, lambda *given: plot.importance(bw.oob_importance(*given))),
    ("oob_curve", FOREST, lambda model, X, y: plot.oob_curve(model)),
    ("confusion", FOREST, lambda model, X, y: plot.confusion(bw.confusion(y, model.predict(X)))),
    ("predictions", REGRESSOR, lambda model, X, y: plot.predictions(y, model.predict(X))),
    ("intervals", REGRESSOR, lambda model, X, y: plot.intervals(model.predict_interval(X), y)),
    ("tree", TREE, lambda model, X, y: plot.tree(model)),
    ("survival", SURVIVAL, lambda model, X, y: plot.survival(model, X[:3])),
    ("risk_groups", SURVIVAL, plot.risk_groups),
]:
    ask(f"plot.{name}", drawn(function), kind)
ask("plot.pruning", drawn(lambda model, X, y: plot.pruning(model)), TREE, prune="cv")
on_data("plot.histograms", drawn(plot.histograms), "X", "labels")
on_data("plot.bootstrap", drawn(lambda x: plot.bootstrap(bw.bag(x, "mean"))), "numbers")
on_data("plot.weights", drawn(plot.weights), "rows")
on_data("plot.breakdown", drawn(lambda n: plot.breakdown(n=n)), "rows")
on_data("plot.influence", drawn(plot.influence))
