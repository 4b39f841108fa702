"""The options of ``fit`` that say what to learn, and the estimator that they describe."""

import math
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated, Any, Literal

import typer

import bagwood as bw

from .._messages import Parameter, message
from .arguments import as_number, option

_column = partial(option, panel="Columns", metavar="COLUMN")
_model = partial(option, panel="Model")

PositiveOption = Annotated[
    str | None,
    option("The class whose recall and precision to give; else the rarest.", metavar="CLASS"),
]
Sampler = Literal["bootstrap", "subsample", "stratified", "balanced", "bayesian"]
Criterion = Literal["gini", "entropy", "log_loss", "squared_error", "absolute_error", "poisson"]
_FOR_AUTO = ("model", "effort", "threads")
_FAMILIES: dict[str, tuple[str, dict[str, Any]]] = {
    "forest": ("RandomForest", {}),
    "bagging": ("RandomForest", {"max_features": None}),
    "extra": ("ExtraTrees", {"bootstrap": True}),  # so that there is an out-of-bag error
    "tree": ("DecisionTree", {}),
    "auto": ("AutoForest", {}),
}


@dataclass(frozen=True)
class Columns:
    """What the columns of the training table are for."""

    target: Annotated[str, _column("The column to predict.", "--target", "-t")]
    task: Annotated[
        Literal["classification", "regression"] | None,
        _column("classification or regression, if the target leaves doubt.", metavar="TASK"),
    ] = None
    event: Annotated[
        str | None,
        _column("For survival: 1 if the target time ends in the event. Or COLUMN=VALUE."),
    ] = None
    ignore: Annotated[list[str] | None, _column("Leave out of the inputs. Can be repeated.")] = None
    use: Annotated[list[str] | None, _column("Keep, though it looks like an identifier.")] = None
    increasing: Annotated[list[str] | None, _column("Predictions may only rise with it.")] = None
    decreasing: Annotated[list[str] | None, _column("Predictions may only fall with it.")] = None
    weights: Annotated[str | None, _column("How much each row matters.")] = None
    counts: Annotated[str | None, _column("How many cases each row stands for.")] = None
    groups: Annotated[str | None, _column("Draw and hold out whole groups, such as patients.")] = (
        None
    )

    def __post_init__(self) -> None:
        if self.task and self.event is not None:
            raise ValueError(f"--event is for survival. Leave it out, or --task {self.task}.")


def _count_or_auto(text: str) -> int | str:
    with suppress(ValueError):
        if int(text) > 0:
            return int(text)
    if text != "auto":
        raise typer.BadParameter(f"{text!r} is neither a count from 1 up nor auto.")
    return text


@dataclass(frozen=True)
class ModelOptions:
    """The model to fit. What is None is left to the estimator's default."""

    model: Annotated[
        Literal["forest", "auto", "bagging", "extra", "tree"],
        _model(
            "forest, auto (a blend; the most accurate), bagging, extra or tree.", metavar="KIND"
        ),
    ] = "forest"
    effort: Annotated[
        float | None,
        _model("For auto: multiply the trees it may grow.", metavar="FACTOR", show_default="1"),
    ] = None
    trees: Annotated[
        Any,
        _model(
            "Number of trees, or auto for as many as help.",
            parser=_count_or_auto,
            metavar="N",
            show_default="500",
        ),
    ] = None
    m: Annotated[
        str | None, _model("Rows per tree: a count, or a share such as 0.5.", "--m", metavar="M")
    ] = None
    sampler: Annotated[
        Sampler | None,
        _model("bootstrap, subsample, stratified, balanced or bayesian.", metavar="NAME"),
    ] = None
    block: Annotated[
        int | None,
        _model("Draw blocks of N consecutive rows, for time series.", min=1, metavar="N"),
    ] = None
    aggregate: Annotated[
        Literal["mean", "vote", "median", "trimmed"] | None,
        _model("Combine trees by mean, vote, median or trimmed (mean).", metavar="NAME"),
    ] = None
    criterion: Annotated[
        Criterion | None,
        _model("gini or entropy; squared_error, absolute_error or poisson.", metavar="NAME"),
    ] = None
    max_features: Annotated[
        str | None, _model("Inputs tried per split: a count or a share.", metavar="N")
    ] = None
    max_depth: Annotated[int | None, _model("Most levels of splits.", min=1, metavar="N")] = None
    min_leaf: Annotated[int | None, _model("Fewest rows in a leaf.", min=1, metavar="N")] = None
    prune: Annotated[bool, _model("Prune a single tree by cross-validation.", "--prune")] = False
    quantiles: Annotated[
        bool, _model("Keep every training target, for predict --quantiles.", "--quantiles")
    ] = False
    threads: Annotated[
        int | None, _model("Threads to use.", min=1, metavar="N", show_default="all cores")
    ] = None

    def __post_init__(self) -> None:
        if self.effort is not None and self.model != "auto":
            raise ValueError("--effort is for a blended forest. Add --model auto, or use --trees.")
        if self.effort is not None and not 0 < self.effort <= 100:
            raise ValueError(f"--effort takes a number above 0 and up to 100, not {self.effort:g}.")
        if self.prune and self.model != "tree":
            raise ValueError("--prune is for a single tree. Add --model tree.")
        for name in (field.name for field in fields(self) if field.name not in _FOR_AUTO):
            if self.model == "auto" and getattr(self, name):
                raise _not_for_auto(f"--{name.replace('_', '-')}")
        if self.block and self.sampler:
            raise ValueError("--block is itself a sampler. Leave out --sampler.")
        for name in ("trees", "m", "sampler", "block", "aggregate", "quantiles"):
            if self.model == "tree" and getattr(self, name) not in (None, False):
                raise ValueError(f"--{name} is for many trees, and --model tree fits one.")

    def estimator(
        self, task: str, seed: int, categories: list[str], directions: dict[str, int]
    ) -> Any:
        """The estimator, not yet fitted. The user vouches for the text columns in `categories`."""
        from ..trees import criterion_names

        if directions and self.model == "auto":
            raise _not_for_auto("--increasing" if 1 in directions.values() else "--decreasing")
        if task == "survival" and (self.criterion or directions):
            raise ValueError("--criterion, --increasing and --decreasing are not for survival.")
        suited = criterion_names(for_classes=task == "classification")
        if self.criterion and self.criterion not in suited:
            raise ValueError(
                f"--criterion {self.criterion} is not for {task}. Choose from {', '.join(suited)}; "
                "or give another --task."
            )
        if self.quantiles and task == "classification":
            raise ValueError(
                "--quantiles is for numbers. If the target is one, add --task regression."
            )
        given = {
            "effort": self.effort,
            "n_estimators": self.trees,
            "max_samples": _count_or_share(self.m, "--m", math.inf),
            "sampler": bw.samplers.Block(self.block) if self.block else self.sampler,
            "aggregate": self.aggregate,
            "max_features": _count_or_share(self.max_features, "--max-features", 1),
            "criterion": self.criterion,
            "monotonic_cst": directions or None,
            "max_depth": self.max_depth,
            "min_samples_leaf": self.min_leaf,
            "prune": "cv" if self.prune else None,
            "quantiles": self.quantiles or None,
            "categorical_features": categories or None,
            "n_jobs": None if self.model == "tree" else self.threads,
        }
        family, defaults = _FAMILIES[self.model]
        parameters = defaults | {name: value for name, value in given.items() if value is not None}
        if task == "survival":
            self._check_survival(parameters)
            return bw.RandomSurvivalForest(random_state=seed, **parameters)
        kind = "Classifier" if task == "classification" else "Regressor"
        return getattr(bw, family + kind)(random_state=seed, **parameters)

    def _check_survival(self, parameters: dict[str, Any]) -> None:
        if self.model not in ("forest", "bagging"):
            raise ValueError(f"--model {self.model} is not for survival. Use forest or bagging.")
        if unknown := parameters.keys() - bw.RandomSurvivalForest().get_params().keys():
            given = Parameter(min(unknown), parameters[min(unknown)])
            raise ValueError(message("{} is not for survival. Leave it out, or --event.", given))


def _not_for_auto(flag: str) -> ValueError:
    remedy = {"--trees": "--effort", "--block": "--groups", "--quantiles": "predict --interval"}
    return ValueError(
        f"{flag} is not for --model auto, which sets up its own parts. Leave it out"
        + (f" and try {remedy[flag]}" if flag in remedy else "")
        + ", or use --model forest."
    )


def _count_or_share(text: str | None, flag: str, largest_share: float) -> float | None:
    if text is None:
        return None
    if text.isdecimal() and int(text):
        return int(text)
    if 0 < as_number(text) <= largest_share:
        return float(text)
    raise ValueError(f"{flag} takes a count, or a share such as 0.5, not {text!r}.")
