"""Forests of other libraries, set up to do the same work as bagwood's."""

import importlib.util
import math
import warnings
from functools import partial

import numpy as np
from sklearn import ensemble

import bagwood as bw

THREADS = 2
OURS = "bagwood"
PEERS = ["Intel", "scikit-learn", "YDF"]


def forest(library, regression, n_trees, n_features, **options):
    """An unfitted forest: full depth, bagwood's inputs per split, no out-of-bag results."""
    per_split = max(1, n_features // 3 if regression else math.isqrt(n_features))
    shared = {"max_features": per_split, "random_state": 0, "n_jobs": THREADS}
    if library == "YDF":
        return Ydf(regression, n_trees, **shared | options)
    module = {OURS: bw, "scikit-learn": ensemble}.get(library)
    module = module or importlib.import_module("sklearnex.ensemble")
    kind = module.RandomForestRegressor if regression else module.RandomForestClassifier
    return kind(n_estimators=n_trees, **shared | {"oob_score": False} | options)


def installed(libraries):
    """Those of the libraries that this machine has: Intel's exists for x86 only."""
    modules = {"Intel": "sklearnex", "YDF": "ydf"}
    return [name for name in libraries if importlib.util.find_spec(modules.get(name, "sklearn"))]


def ran_natively(model):
    """False where Intel's forest has handed the work to scikit-learn."""
    return not type(model).__module__.startswith("sklearnex") or hasattr(model, "_onedal_estimator")


def error(model, X, y, regression):
    """The mean squared error, or the misclassified share."""
    predicted = model.predict(X)
    return float(np.mean((predicted - y) ** 2 if regression else predicted != y))


def as_onnx(model, X):
    """A fitted scikit-learn forest in onnxruntime, as a function of rows."""
    import onnxruntime
    from skl2onnx import to_onnx

    with warnings.catch_warnings(action="ignore"):
        graph = to_onnx(
            model, X[:1], options={"zipmap": False} if hasattr(model, "classes_") else None
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = THREADS, 3
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Or it slows the next.
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    wanted = [session.get_outputs()[0].name]
    return lambda rows: session.run(wanted, {"X": rows})


class Ydf:
    """Yggdrasil Decision Forests behind ``fit`` and ``predict``. It splits classes by entropy."""

    def __init__(self, regression, n_trees, max_features, random_state, n_jobs):
        self.regression = regression
        self.options = {
            "num_trees": n_trees,
            "num_candidate_attributes": max_features,
            "random_seed": random_state,
            "max_depth": -1,
            "min_examples": 1,
            "winner_take_all": False,
            "compute_oob_performances": False,
            "num_threads": n_jobs,
        }

    def fit(self, X, y):
        import ydf

        task = ydf.Task.REGRESSION if self.regression else ydf.Task.CLASSIFICATION
        learner = ydf.RandomForestLearner(label="y", task=task, **self.options)
        self.model = learner.train({"x": X, "y": y}, verbose=0)
        return self

    def predict(self, X):
        predict = partial(self.model.predict, {"x": X}, num_threads=self.options["num_threads"])
        try:
            outputs = predict()
        except ValueError:
            # The engine that YDF picks refuses some large trees. Its documented fallback, the slow
            # engine, takes five times as long as the generic one.
            self.model.force_engine("RandomForestGeneric")
            outputs = predict()
        if self.regression:
            return outputs
        chosen = outputs.argmax(axis=1) if outputs.ndim == 2 else (outputs > 0.5).astype(int)
        return np.array(self.model.label_classes(), int)[chosen]
