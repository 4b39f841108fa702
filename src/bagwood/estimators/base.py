"""What all eight estimators share: reading the data, fitted attributes, and the two tasks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ..data import (
    Fingerprint,
    Schema,
    Target,
    check_weights,
    duplicate_share,
    encode_groups,
    hash_rows,
    read_classes,
    read_numbers,
    warn_of_false_categories,
)
from ..tasks.scores import Scores, class_scores, label_scores, regression_scores
from . import parameters
from .dask_inputs import lazy_on_dask
from .fitted import Fitted, fitted_state
from .training import TrainingData, name_of_target

Floats = NDArray[np.float64]


class Model(BaseEstimator):  # type: ignore[misc]
    """Base of the estimators.

    Each is a dataclass of its parameters. Fitting sets one attribute, ``fitted_``, and the other
    fitted attributes are views of it, so a fit that fails leaves the model as it was.
    """

    # Groups that a search or a pipeline routes are always wanted: ignoring them would leak.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    _rules: ClassVar[Mapping[str, parameters.Allowed]]
    fitted_: Fitted
    categorical_features: Any

    def prepare(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> TrainingData:
        """The first half of ``fit``: read and check the data.

        The result suits ``fit_prepared`` of any estimator of this class that has the same
        ``categorical_features``, and those fits rank the inputs only once between them.
        """
        self._check_parameters()
        if (earlier := self._continued()) is not None:
            earlier.schema.refuse_new_levels(X)
        data = self._read(X, y, sample_weight, groups, earlier)
        if earlier is None:
            warn_of_false_categories(data.schema, self._categorical())
        return data

    def _check_parameters(self) -> None:
        parameters.check_parameters(self, self._rules)

    def _continued(self) -> Fitted | None:
        """The state that a warm start adds to."""
        return getattr(self, "fitted_", None) if getattr(self, "warm_start", False) else None

    def _read(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, earlier: Fitted | None
    ) -> TrainingData:
        """Training data, encoded afresh or as in an `earlier` fit."""
        schema, inputs, hashes = self._read_inputs(X, earlier)
        n_rows = len(hashes)
        target = self._read_target(y, n_rows)
        if earlier is not None:
            target = _as_earlier(target, earlier)
        return TrainingData(
            schema,
            inputs,
            Fingerprint.of(hashes, target.values),
            duplicate_share(hashes),
            target,
            check_weights(sample_weight, n_rows),
            encode_groups(groups, n_rows),
            name_of_target(y),
        )

    def _read_inputs(self, X: Any, earlier: Fitted | None) -> tuple[Schema, Any, NDArray[Any]]:
        if earlier is None:
            schema, matrix = Schema.learn_and_encode(X, self._categorical())
        else:
            schema, matrix = earlier.schema, earlier.schema.encode(X)
            if not len(matrix):
                raise ValueError("X has no rows. Check the filter or selection that made it.")
        return schema, matrix, hash_rows(matrix)

    def _categorical(self) -> Any:
        return self.categorical_features

    def _read_target(self, y: Any, n_rows: int) -> Target:
        raise NotImplementedError

    def _outputs(self, X: Any) -> Floats:
        """Rows by outputs: the shares of all classes, or the targets."""
        raise NotImplementedError

    def _predictions(self, outputs: Floats, classes: tuple[NDArray[Any], ...]) -> NDArray[Any]:
        """What ``predict`` returns for these outputs."""
        raise NotImplementedError

    def _scores(self, data: TrainingData, outputs: Floats) -> Scores:
        raise NotImplementedError

    @property
    def schema_(self) -> Schema:
        """The inputs' names and kinds, and the levels of categories."""
        return fitted_state(self).schema

    @property
    def n_features_in_(self) -> int:
        """The number of inputs."""
        return len(self.schema_.kinds)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The inputs' names, if the training table had names."""
        if self.schema_.names is None:
            raise AttributeError("feature_names_in_ is not set: the training table had no names.")
        return np.array(self.schema_.names, object)

    @property
    def n_outputs_(self) -> int:
        """The number of columns of y."""
        return fitted_state(self).n_outputs

    @property
    def max_features_(self) -> int:
        """The number of inputs that ``max_features`` came to."""
        return fitted_state(self).max_features

    def __getstate__(self) -> dict[str, Any]:
        from .state import for_pickle

        state = dict(vars(self))
        return state | {"fitted_": for_pickle(self.fitted_)} if "fitted_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        from .state import from_pickle

        super().__setstate__(state)
        if "fitted_" in state:
            self.fitted_ = from_pickle(state["fitted_"])

    def __sklearn_is_fitted__(self) -> bool:
        return "fitted_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags


class Classifier(ClassifierMixin, Model):  # type: ignore[misc]
    """A model whose outputs are the shares of classes."""

    _rules = parameters.CLASSIFICATION

    @lazy_on_dask
    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row; in a tie, the first in ``classes_``."""
        return self._predictions(self._outputs(X), self.fitted_.classes)

    @lazy_on_dask
    def predict_proba(self, X: Any) -> Any:
        """Rows by classes, in the order of ``classes_``; for several outputs, a list of those."""
        shares = self._outputs(X)
        classes = self.fitted_.classes
        return shares if len(classes) == 1 else split_outputs(shares, classes)

    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of ``predict_proba``."""
        proba = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(each) for each in proba] if isinstance(proba, list) else np.log(proba)

    @property
    def classes_(self) -> Any:
        """The sorted labels; for several outputs, a list of those."""
        classes = fitted_state(self).classes
        return classes[0] if len(classes) == 1 else list(classes)

    @property
    def n_classes_(self) -> Any:
        """The number of classes; for several outputs, a list of those."""
        counts = [len(each) for each in fitted_state(self).classes]
        return counts[0] if len(counts) == 1 else counts

    def _read_target(self, y: Any, n_rows: int) -> Target:
        return read_classes(y, n_rows)

    def _predictions(self, outputs: Floats, classes: tuple[NDArray[Any], ...]) -> NDArray[Any]:
        if len(classes) == 1:
            return classes[0].take(outputs.argmax(1))  # type: ignore[no-any-return]
        parts = zip(classes, split_outputs(outputs, classes), strict=True)
        columns = [labels.take(shares.argmax(1)) for labels, shares in parts]
        alike = len({labels.dtype.kind for labels in classes}) == 1
        return np.stack(columns, axis=1, dtype=None if alike else object)

    def _scores(self, data: TrainingData, outputs: Floats) -> Scores:
        if data.n_classes:
            return class_scores(data.y, outputs, data.weights)
        parts = split_outputs(outputs, data.target.classes)
        predicted = np.column_stack([shares.argmax(axis=1) for shares in parts]).astype(np.float64)
        predicted[np.isnan(outputs[:, 0])] = np.nan
        return label_scores(data.target.values, predicted, data.weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, Model):  # type: ignore[misc]
    """A model whose outputs are the targets."""

    _rules = parameters.REGRESSION

    @lazy_on_dask
    def predict(self, X: Any) -> Floats:
        """One value for each row; rows by targets, if there are several."""
        return self._predictions(self._outputs(X), ())

    def _read_target(self, y: Any, n_rows: int) -> Target:
        return read_numbers(y, n_rows)

    def _predictions(self, outputs: Floats, classes: tuple[NDArray[Any], ...]) -> NDArray[Any]:
        return outputs[..., 0] if outputs.shape[-1] == 1 else outputs

    def _scores(self, data: TrainingData, outputs: Floats) -> Scores:
        return regression_scores(data.y, outputs, data.weights)


def split_outputs(shares: Floats, classes: tuple[NDArray[Any], ...]) -> list[Floats]:
    """The shares of all outputs' classes, which lie along the last axis, output by output."""
    return np.split(shares, np.cumsum([len(each) for each in classes[:-1]]), axis=-1)


def _as_earlier(target: Target, earlier: Fitted) -> Target:
    """A target with its classes numbered as in an earlier fit."""
    if target.values.shape[1] != earlier.n_outputs:
        raise ValueError(
            f"y has {target.values.shape[1]} column(s), but the model was fitted on "
            f"{earlier.n_outputs}."
        )
    values = target.values.copy()
    for k, (given, known) in enumerate(zip(target.classes, earlier.classes, strict=True)):
        position = {label: i for i, label in enumerate(known.tolist())}
        if new := [label for label in given.tolist() if label not in position]:
            raise ValueError(
                f"y holds the class {new[0]!r}, which the model was not fitted on. Fit a new "
                "model (with warm_start=False) to add classes."
            )
        values[:, k] = np.array([position[label] for label in given.tolist()])[values[:, k]]
    return Target(values, earlier.classes)
