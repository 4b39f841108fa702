"""Blended forests, which have nothing to tune."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn, cast

import numpy as np
from sklearn.utils import column_or_1d

from .._messages import message
from ..bagging import samplers
from ..blending import Blend, Parts
from ..blending.recipe import BlendRecipe
from ..data.sparse import take_rows
from ..fitting import Recipe, fitted_state
from ..tasks import TrainingData
from ..uncertainty.intervals import Estimate, spread_of
from .base import Classifier, Model, Regressor
from .judged import Judged
from .parameters import check_parameters


@dataclass(eq=False, repr=False, kw_only=True)
class AutoForestModel(Judged, Model):
    """A blend of forests, an additive model and boosted trees."""

    effort: float = 1.0
    categorical_features: Any = "auto"
    n_jobs: int | None = None
    random_state: Any = None

    def recipe(self) -> Recipe:
        """The parameters, checked, as the parts that a fit puts together."""
        check_parameters(self, self._rules)
        return Recipe(
            task=self.task,
            members=BlendRecipe(self.effort),
            sampler=samplers.Bootstrap(),
            categorical_features=self.categorical_features,
            oob_score="auto",
            n_jobs=self.n_jobs,
            random_state=self.random_state,
        )

    @property
    def parts_(self) -> Parts:
        """Each part's out-of-bag loss and weight."""
        return Parts.of(cast(Blend, fitted_state(self).members))

    @property
    def feature_importances_(self) -> NoReturn:
        """Not offered: the parts have no one impurity. Use ``bw.oob_importance``."""
        raise AttributeError(
            "A blended forest has no feature_importances_, as its parts have no impurity in "
            "common. Use bw.oob_importance(model, X, y), whose `significant` also selects inputs."
        )

    @property
    def predict_std(self) -> NoReturn:
        """Not offered: the jackknife needs all members to be bagged."""
        raise AttributeError(
            "A blended forest has no predict_std, as not all its parts are bagged. Use a random "
            "forest, or for the range of a new target, predict_interval."
        )

    def _estimates(self, X: Any) -> tuple[Callable[[slice], Estimate], tuple[int, int, int]]:
        state = fitted_state(self)
        blend, table = cast(Blend, state.members), state.members.encode(X, state.schema)
        lead = blend.leading_forest

        def estimate(rows: slice) -> Estimate:
            block = take_rows(table, rows)
            outputs = blend.predict(block, state.aggregator, 1)
            if lead is None:
                return Estimate(outputs, np.zeros(len(outputs)))
            return Estimate(outputs, spread_of(lead.forest.predict_members(block)))

        return estimate, (lead.n_trees if lead else 1, table.shape[0], state.task.n_outputs)


@dataclass(eq=False, repr=False, kw_only=True)
class AutoForestClassifier(Classifier, AutoForestModel):
    """A blend of forests for classes, as accurate as a booster, with calibrated probabilities.

    It tries three kinds of forest, an additive model and boosted trees, and weighs them by their
    out-of-bag predictions. Like a forest, it takes a table as it is, with weights and groups.

    Parameters
    ----------
    effort : float, default 1
        Multiplies the most trees that may be grown.
    categorical_features : "auto" or list, default "auto"
        Names, positions or a mask of columns to treat as categories, besides text and category
        columns.
    n_jobs : int, optional
        The number of threads; all cores by default. It never changes a result.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    parts_ : Parts
    classes_, n_classes_, n_outputs_, n_features_in_, feature_names_in_, schema_
    oob_score_, oob_decision_function_

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = bw.AutoForestClassifier(random_state=0).fit(X, y)
    >>> model.oob_score_ > 0.95
    True
    >>> model.predict(X.tail(2))
    array([2, 2])
    """

    def _read(self, recipe: Recipe, X: Any, *beside: Any) -> TrainingData:
        data, y = super()._read(recipe, X, *beside), beside[0]
        if data.task.n_columns > 1:
            template = (
                "A blended forest predicts one column of classes, and {y} has {}. Use "
                "RandomForestClassifier, or scikit-learn's MultiOutputClassifier."
            )
            raise ValueError(message(template, data.task.n_columns))
        if isinstance(y, np.ndarray):  # Estimators for one column are expected to warn of this.
            column_or_1d(y, warn=True)
        return data

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = False
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class AutoForestRegressor(Regressor, AutoForestModel):
    """A blend of forests for one number or several, as accurate as a booster.

    It has the parameters of `AutoForestClassifier`. As in a forest, predictions stay within the
    range of the training targets.

    Attributes
    ----------
    parts_ : Parts
    n_outputs_, n_features_in_, feature_names_in_, schema_
    oob_score_, oob_prediction_

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = bw.RandomForestRegressor(random_state=0).fit(X, y)
    >>> bw.AutoForestRegressor(random_state=0).fit(X, y).oob_score_ > forest.oob_score_
    True
    """
