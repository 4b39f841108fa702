"""The data of one fit, read and checked once."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field
from typing import Any

import narwhals.dependencies as libraries
import numpy as np
from numpy.typing import NDArray

from ..bagging import Resampling, Sampler
from ..data import Fingerprint, Schema, Target
from .class_weights import weigh_classes
from .fitted import Training


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What ``fit`` was given, encoded. Fits with different settings can share one.

    Attributes
    ----------
    schema : Schema
    X : array
        The encoded inputs; for an outside learner, the table as it came.
    fingerprint : Fingerprint
        What recognises these inputs and targets.
    duplicate_share : float
        The share of rows whose inputs repeat an earlier row's.
    target : Target
    weights : array or None
        `sample_weight`, without any class weights.
    groups : array of int or None
    target_name : str or None
    cache : dict
        What one fit works out from the inputs and the next can use again, such as their ranks.
    """

    schema: Schema
    X: Any
    fingerprint: Fingerprint
    duplicate_share: float
    target: Target
    weights: NDArray[np.float64] | None
    groups: NDArray[np.intp] | None
    target_name: str | None
    cache: dict[str, Any] = field(default_factory=dict)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.fingerprint.n_rows

    @property
    def n_classes(self) -> int:
        """The number of classes, for one output of classes; else 0."""
        return len(self.target.classes[0]) if len(self.target.classes) == 1 else 0

    @property
    def y(self) -> NDArray[Any]:
        """What members learn: class numbers, or a column of floats for each target.

        Several outputs of classes become one indicator for each class. Squared error on those is
        the Gini index, and their means are the classes' shares.
        """
        values, classes = self.target
        if len(classes) < 2:
            return values[:, 0] if classes else values
        indicators = [values[:, [k]] == np.arange(len(each)) for k, each in enumerate(classes)]
        return np.hstack(indicators, dtype=np.float64)

    def resample(
        self,
        sampler: Sampler,
        max_samples: float | None,
        seed: int,
        class_weight: Any,
        most_in_bag: float | None = None,
        like: Training | None = None,
    ) -> tuple[Resampling, Training]:
        """The draws from this data, and the facts about both that a model keeps."""
        weights = weigh_classes(class_weight, self.target, self.weights)
        least_out_of_bag = like.least_out_of_bag if like else 1 - (most_in_bag or 0.8)
        stratify_rows = like.stratify_rows if like else True
        strata = None
        if sampler.stratifies and self.target.classes:
            strata = self.y if self.n_classes else np.unique(self.y, axis=0, return_inverse=True)[1]
        resampling = Resampling(
            sampler,
            self.n_rows,
            max_samples,
            seed=seed,
            weights=weights,
            strata=strata,
            groups=self.groups,
            most_in_bag=most_in_bag,
            least_out_of_bag=least_out_of_bag,
            stratify_rows=stratify_rows,
        )
        weighting = 0
        for values in (weights, self.groups):
            if values is not None:
                weighting = zlib.crc32(values.astype("<f8").data, weighting) or 1
        return resampling, Training(
            self.fingerprint,
            self.duplicate_share,
            self.target_name,
            None if self.groups is None else int(self.groups.max()) + 1,
            seed,
            resampling.m,
            weighting,
            least_out_of_bag,
            stratify_rows,
        )


def name_of_target(y: Any) -> str | None:
    """The name of a series, or of a frame's only column."""
    if libraries.is_into_dataframe(y):
        names = getattr(y, "column_names", y.columns)
        return str(names[0]) if len(names) == 1 else None
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else None
