"""Store a model of each kind in the current format, beside what it answers for some rows.

Run ``python -m tests.io.models.make_stored`` once for each new format version. It refuses to
replace a version's files: they stand for the models that users have saved.
"""

import pickle
from pathlib import Path

import numpy as np

import bagwood as bw
from bagwood.blending.forests import PLAIN, forest_draws
from bagwood.persistence.migrations import VERSION
from tests.io.models import zoo

FOLDER = Path(__file__).with_name("stored")


def record(model, rows):
    """Answers that must never change, and figures that may by rounding."""
    exact = zoo.answers(model, rows)
    if "predict" in exact:  # As text, so that no pickle is needed.
        exact["predict"] = np.array(exact["predict"].tolist())
    if hasattr(model, "parts_") and model.fitted_.resampling:  # Its importances draw them again.
        exact["samples"] = forest_draws(PLAIN, model.fitted_.resampling).draws(range(2)).drawn.rows
    if hasattr(model, "estimators_samples_"):
        exact["samples"] = np.concatenate(model.estimators_samples_)
    # These pass through exp or log, whose last bits depend on the processor.
    rounded = [
        "predict_interval",
        "decision_function",
        *["predict_proba"] * hasattr(model, "parts_"),
    ]
    close = {name: exact.pop(name) for name in rounded if name in exact}
    for name in "feature_importances_", "oob_score_", "oob_curve_", "oob_prediction_":
        if hasattr(model, name):
            close[name] = getattr(model, name)
    return exact, close


def main():
    folder = FOLDER / f"version_{VERSION}"
    folder.mkdir(parents=True)
    X, label, _ = zoo.make_table()
    rows, models, expected = zoo.make_table(40, seed=1)[0], zoo.fit_models(), {}
    X.assign(grade=label).to_parquet(folder / "training.parquet")
    rows.to_parquet(folder / "rows.parquet")
    for name, model in models.items():
        bw.save(model, folder / f"{name}.bagwood", per_row=True)
        exact, close = record(model, rows)
        expected |= {f"{name}.{key}": value for key, value in (exact | close).items()}
    np.savez_compressed(folder / "expected.npz", **expected)
    names = [name for name in models if name.endswith(("_classifier", "_regressor"))]
    (folder / "estimators.pickle").write_bytes(pickle.dumps({n: models[n] for n in names}, 5))


if __name__ == "__main__":
    main()
