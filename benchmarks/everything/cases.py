"""The tables that jobs run on, and the models fitted to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

import bagwood as bw


@dataclass(frozen=True)
class Case:
    """A table whose last two columns are categories: codes in an array, and text in a frame."""

    rows: int = 5000
    columns: int = 10
    classes: int = 3
    levels: int = 8
    trees: int = 20
    as_frame: bool = False

    @cached_property
    def array(self):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(self.rows, self.columns))
        X[:, -2:] = rng.integers(self.levels, size=(self.rows, 2))
        return X

    @cached_property
    def X(self):
        if not self.as_frame:
            return self.array
        frame = pd.DataFrame(self.array).add_prefix("x")
        return frame.assign(**{c: frame[c].map("level {:.0f}".format) for c in frame.columns[-2:]})

    @cached_property
    def numbers(self):
        X, noise = self.array, np.random.default_rng(1).normal(size=self.rows)
        y = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, -1] % 2 + noise / 2
        return pd.Series(y) if self.as_frame else y

    @cached_property
    def labels(self):
        codes = np.asarray(pd.qcut(self.numbers, self.classes, labels=False))
        return pd.Series(codes).map("class {}".format) if self.as_frame else codes

    @cached_property
    def lives(self):
        rng = np.random.default_rng(2)
        times = rng.exponential(np.exp(np.asarray(self.numbers)))
        return bw.survival(times, rng.random(self.rows) < 0.7)

    def new(self, kind, library=bw, **options):
        """An unfitted model, with the same settings in either library."""
        model = getattr(library, kind)(random_state=0, **options)
        shared = {"n_estimators": self.trees, "effort": 0.2}
        if library is bw and not self.as_frame and "estimator" not in options:
            shared["categorical_features"] = [self.columns - 2, self.columns - 1]
        if kind == "RandomForestRegressor":
            shared["max_features"] = 1 / 3
        return model.set_params(**{k: v for k, v in shared.items() if k in model.get_params()})

    def y(self, model):
        if isinstance(model, bw.RandomSurvivalForest):
            return self.lives
        return self.labels if is_classifier(model) else self.numbers

    def fitted(self, kind, library=bw, **options):
        models, key = vars(self).setdefault("models", {}), (kind, library, str(options))
        if key not in models:
            model = self.new(kind, library, **options)
            models[key] = model.fit(self.X, self.y(model))
        return models[key]
