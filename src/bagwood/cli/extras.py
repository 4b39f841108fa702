"""The options of ``predict`` that add columns to the prediction."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Annotated, Any

import bagwood as bw

from . import console
from .arguments import as_number, option
from .models import classes_of, is_survival, positive_class

_FIGURES_AT_ONCE = 500_000


@dataclass(frozen=True)
class Extras:
    """What to write besides the prediction.

    The model is a ``StoredModel``. Predictions and probabilities come from its state, since its
    estimator would import scikit-learn, which takes longer than all the rest of a short run.
    """

    probabilities: Annotated[
        bool, option("Add the probability of each class.", "--probabilities")
    ] = False
    interval: Annotated[
        float | None,
        option("Add bounds that hold this share of true values, such as 0.9.", metavar="SHARE"),
    ] = None
    quantiles: Annotated[
        list[str] | None,
        option("Add quantiles, such as 0.05,0.5,0.95. Needs fit --quantiles.", metavar="LEVELS"),
    ] = None
    std: Annotated[
        bool, option("Add the standard error of the prediction, or of each probability.", "--std")
    ] = False
    at: Annotated[
        list[str] | None,
        option("Add the chance of surviving these times, such as 365,730.", metavar="TIME"),
    ] = None
    explain: Annotated[bool, option("Add each input's contribution (SHAP value).", "--explain")] = (
        False
    )
    positive: Annotated[
        str | None,
        option("The class to explain.", metavar="CLASS", show_default="as at fit, or the rarest"),
    ] = None

    @cached_property
    def levels(self) -> list[float]:
        """The levels of the quantiles."""
        rule = "--quantiles takes levels from 0 to 1, such as 0.05,0.5,0.95"
        return _numbers(self.quantiles, 1, rule)

    @cached_property
    def times(self) -> list[float]:
        """The times at which to give the chance of survival."""
        return _numbers(self.at, math.inf, "--at takes times from 0 up, such as 365,730")

    def check(self, model: Any) -> None:
        """Refuse what this model cannot give."""
        if self.times and not is_survival(model):
            raise ValueError("--at is for a survival forest, which fit --event COLUMN makes.")
        for name in (field.name for field in fields(self) if is_survival(model)):
            if name != "at" and getattr(self, name):
                raise ValueError(f"--{name} is not for a survival forest. Try --at TIME.")
        is_classifier = bool(classes_of(model))
        if self.probabilities and not is_classifier:
            raise ValueError("--probabilities is for classes. For numbers, try --interval 0.9.")
        for flag, given in ("--interval", self.interval is not None), ("--quantiles", self.levels):
            if given and is_classifier:
                raise ValueError(f"{flag} is for numbers. For classes, try --probabilities.")
            if given and not hasattr(model.estimator, "predict_interval"):
                raise ValueError(f"{flag} needs a forest, and this model is a single tree.")
        for flag, given in ("--std", self.std), ("--quantiles", self.levels):
            if given and hasattr(model.estimator, "parts_"):
                instead = "--probabilities" if is_classifier else "--interval 0.9"
                raise ValueError(
                    f"{flag} is not for a blended forest. Try {instead}, or fit --model forest."
                )
        if self.std and not hasattr(model.estimator, "predict_std"):
            raise ValueError("--std needs a forest that predicts numbers or classes.")
        if self.interval is not None and not 0 < self.interval < 1:
            raise ValueError(f"--interval takes a share such as 0.9, not {self.interval:g}.")
        if self.levels and not model.parameters.get("quantiles"):
            raise ValueError(
                "Quantiles need the training targets, which this model does not keep. Fit it again"
                " with --quantiles, or use --interval 0.9, which needs none."
            )
        if self.positive is not None and not self.explain:
            raise ValueError("--positive names the class to explain. Add --explain.")

    def most_rows(self, model: Any) -> int:
        """How many rows to predict at once, given the figures that each needs."""
        figures: int = max(len(classes_of(model)), 1) * (
            len(model.fitted_.schema.kinds) if self.explain else 1
        )
        return max(_FIGURES_AT_ONCE // (figures + len(self.levels) + len(self.times)), 100)

    def explained_class(self, model: Any, X: Any) -> int | None:
        """The number of the class that all contributions are to, given any rows."""
        from ..tasks.scores import rarest_class

        label = positive_class(model, self.positive)
        if not (self.explain and (classes := classes_of(model))):
            return None
        if label is None:
            label = bw.summary(model.estimator).positive
        if label is None:  # With no out-of-bag results, base values tell the classes' shares.
            label = classes[rarest_class(bw.shap_values(model.estimator, X[:1]).base_values[0])]
        override = " Choose another with --positive CLASS." * (self.positive is None)
        console.note(f"Contributions are to the probability of the class {label!r}.{override}")
        return classes.index(label)

    def columns(self, model: Any, X: Any, explained: int | None) -> dict[str, Any]:
        """The prediction and the extras for a block of rows, by column name."""
        columns: dict[str, Any] = {}
        if is_survival(model):
            columns["risk"] = model.estimator.predict(X)
            columns["median"] = model.estimator.predict_median(X)
            if times := self.times:
                names = (f"survival_{time:.15g}" for time in times)
                columns.update(
                    zip(names, model.estimator.predict_survival(X, times).T, strict=True)
                )
        else:
            state = model.fitted_
            outputs = state.outputs(X, model.parameters.get("n_jobs"))
            columns["prediction"] = state.task.decode(outputs)
            if self.probabilities:
                names = (f"probability_{label}" for label in state.task.classes[0])
                columns.update(zip(names, outputs.T, strict=True))
        if self.std:
            errors = model.estimator.predict_std(X)
            by_class = zip((f"std_{label}" for label in classes_of(model)), errors.T, strict=True)
            columns.update(by_class if errors.ndim > 1 else {"std": errors})
        if self.interval is not None:
            columns["lower"], columns["upper"] = model.estimator.predict_interval(
                X, self.interval
            ).T
        if levels := self.levels:
            names = (f"quantile_{level:.15g}" for level in levels)
            columns.update(zip(names, model.estimator.predict_quantiles(X, levels).T, strict=True))
        if self.explain:
            shap = bw.shap_values(model.estimator, X)
            values, base = shap.values, shap.base_values
            if explained is not None:
                values, base = values[:, :, explained], base[:, explained]
            columns["base_value"] = base
            names = (f"contribution_{name}" for name in X.column_names)
            columns.update(zip(names, values.T, strict=True))
        return columns


def _numbers(given: list[str] | None, most: float, rule: str) -> list[float]:
    """The numbers from 0 to `most` of a repeated option, which may list them with commas."""
    texts = [text for each in given or [] for text in each.split(",")]
    for text in texts:
        if not 0 <= as_number(text) <= most:
            raise ValueError(f"{rule}, not {text!r}.")
    return list(dict.fromkeys(map(float, texts)))
