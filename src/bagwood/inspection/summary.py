"""What a fitted model is and how well it predicts, after the printouts of R's forests and trees."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from .._results import Result, Table
from .._wording import format_list, format_number
from ..blending import Parts
from ..estimators.judged import Judged
from ..fitting import supervised_state
from ..tasks.scores import Scores
from .confusion import MAX_CLASSES_PRINTED
from .held_out import predict_test_rows
from .identifiers import RepeatedIdentifier
from .notes import model_notes
from .pipelines import last_step
from .settings import describe_ensemble
from .tree_facts import TreeFacts

if TYPE_CHECKING:
    import pandas as pd

_FIGURES = {
    "error": ("Mean squared error", format_number),
    "rmse": ("Root mean squared error", format_number),
    "mae": ("Mean absolute error", format_number),
    "variance_explained": ("Variance explained", "{:.2%}".format),
    "log_loss": ("Log loss", "{:.4f}".format),
    "auc": ("AUC", "{:.4f}".format),
    "average_precision": ("Average precision of {}", "{:.4f}".format),
    "recall": ("Recall of {}", "{:.2%}".format),
    "precision": ("Precision of {}", "{:.2%}".format),
    "concordance": ("Concordance", "{:.4f}".format),
    "integrated_brier_score": ("Integrated Brier score", "{:.4f}".format),
    "baseline_brier_score": ("The same without inputs", "{:.4f}".format),
    "rows": ("Rows", "{:,}".format),
}


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Result):
    """What `summary` returns. Whatever does not apply to a model is None.

    Attributes
    ----------
    model : str
        Its kind, such as "Random forest".
    task : {"classification", "regression", "survival"}
    target : str or None
    rows, features : int
        The size of the training table.
    settings : dict
        Such as ``trees`` and ``inputs_per_split``.
    classes : tuple
        The model's classes, then any that only the test rows hold.
    oob, test : Scores or None
        With ``error``; then ``confusion`` (rows are true classes), ``log_loss``, ``auc``,
        ``average_precision``, ``recall`` and ``precision``, or ``variance_explained`` and ``mae``,
        or ``concordance``, ``integrated_brier_score`` and ``baseline_brier_score``.
    tree : TreeFacts or None
        For a single tree: ``inputs_used``, ``leaves``, ``residual_mean_deviance``,
        ``training_error`` and ``rules``.
    notes : list of str
        Reasons to doubt the figures, or to fit again.
    positive : label or None
        The class that average precision, recall and precision are for.
    identifier : RepeatedIdentifier or None
        Set by ``bagwood fit``, which has the training rows to find one in.
    parts : Parts or None
        Those of a blended forest.
    """

    model: str
    task: str
    target: str | None
    rows: int
    features: int
    settings: dict[str, Any]
    classes: tuple[Any, ...]
    oob: Scores | None
    test: Scores | None
    tree: TreeFacts | None
    notes: list[str]
    positive: Any = None
    identifier: RepeatedIdentifier | None = None
    parts: Parts | None = None

    @property
    def oob_error(self) -> float | None:
        """The out-of-bag misclassified share, mean squared error, or 1 less the concordance."""
        return None if self.oob is None else self.oob.error

    @property
    def test_error(self) -> float | None:
        """The same on the test rows."""
        return None if self.test is None else self.test.error

    @property
    def scores(self) -> dict[str, Scores]:
        """The scores that there are, by their heading."""
        both = {"Out of bag": self.oob, "Test": self.test}
        return {heading: scores for heading, scores in both.items() if scores is not None}

    def to_dict(self) -> dict[str, Any]:
        """Everything as plain values for JSON. Scores start with ``oob_`` or ``test_``."""
        result = {name: getattr(self, name) for name in ("model", "task", "target", "rows")}
        result |= {"features": self.features, **self.settings, "oob_error": None}
        if self.classes:
            result["classes"] = list(map(_json_label, self.classes))
            result["positive"] = _json_label(self.positive)
        for prefix, scores in (("oob", self.oob), ("test", self.test)):
            if scores is not None:
                result |= {f"{prefix}_{name}": value for name, value in _figures(scores).items()}
                if scores.confusion is not None:
                    result[f"{prefix}_confusion"] = scores.confusion.tolist()
        if self.parts:
            records = self.parts.to_frame().reset_index().to_dict("records")
            result["parts"] = [*map(_with_nulls, records)]
        if self.identifier:
            result["repeated_identifier"] = self.identifier.to_dict()
        result |= (asdict(self.tree) if self.tree else {}) | {"notes": list(map(str, self.notes))}
        return _with_nulls(result)

    def to_frame(self) -> pd.DataFrame:
        """The scores: a row for the out-of-bag rows, and one for the test rows."""
        import pandas as pd

        return pd.DataFrame(map(_figures, self.scores.values()), index=list(self.scores))

    def scores_table(self) -> Table:
        """The scores side by side."""
        columns = [_figures(scores) for scores in self.scores.values()]
        shown = dict(_FIGURES)
        if self.task == "classification":
            shown["error"] = ("Error rate", "{:.2%}".format)
        elif self.task == "survival":
            del shown["error"]  # The concordance says the same.
        rows = [
            [
                caption.format(self.positive),
                *(show(each[name]) if name in each else "" for each in columns),
            ]
            for name, (caption, show) in shown.items()
            if any(name in each for each in columns)
        ]
        return Table(["", *self.scores], rows)

    def blocks(self) -> list[str | Table]:
        """The model, its scores, their confusion matrices, and the notes."""
        facts = {"training_rows": self.rows, "inputs": self.features, **self.settings}
        rows = [
            (name.replace("_", " ").capitalize(), f"{value:,}" if type(value) is int else value)
            for name, value in facts.items()
        ]
        link = ", measured by" if self.task == "survival" else " of"
        of = f"{link} {self.target}" if self.target else ""
        blocks: list[str | Table] = [f"{self.model}: {self.task}{of}", Table([], rows)]
        if makeup := self.tree or self.parts:
            blocks += makeup.blocks()
        if self.scores:
            blocks.append(self.scores_table())
        for heading, scores in self.scores.items():
            if scores.confusion is not None and len(scores.confusion) <= MAX_CLASSES_PRINTED:
                blocks += [f"{heading}: confusion matrix", self._confusion_table(scores.confusion)]
        return blocks + [f"Note: {note}" for note in self.notes]

    def _confusion_table(self, matrix: Any) -> Table:
        names = [str(label) for label in self.classes[: len(matrix)]]
        show = "{:,}".format if matrix.dtype.kind == "i" else format_number
        rows = [
            [name, *map(show, row), f"{1 - row[k] / row.sum():.2%}" if row.any() else ""]
            for k, (name, row) in enumerate(zip(names, matrix, strict=True))
        ]
        return Table(["True \\ Predicted", *names, "Class error"], rows)


def summary(
    model: Any, X: Any = None, y: Any = None, *, sample_weight: Any = None, positive: Any = None
) -> Summary:
    """Describe a fitted model, with its out-of-bag scores and those on a test set.

    Parameters
    ----------
    model : estimator
        Any of bagwood's, fitted or loaded; or a Pipeline that ends in one.
    X, y : array-like or data frame, optional
        Test rows. A class that the model never saw counts as an error.
    sample_weight : array-like, optional
        The weights of the test rows.
    positive : label, optional
        The class whose average precision, recall and precision to give. By default, the rarest
        among the out-of-bag rows, or else among the test rows; in a tie, the last.

    Returns
    -------
    Summary

    Examples
    --------
    >>> import bagwood as bw
    >>> from sklearn.datasets import load_wine
    >>> forest = bw.RandomForestClassifier(random_state=0).fit(*load_wine(return_X_y=True))
    >>> print(bw.summary(forest))
    Random forest: classification
    <BLANKLINE>
    Training rows     178
    Inputs             13
    Trees             500
    Inputs per split    3
    ...
    """
    model, X = last_step(model, X, y)
    state = supervised_state(model)
    if (X is None) != (y is None):
        raise ValueError("Pass both X and y of the test rows, or neither.")
    known = tuple(state.task.classes[0].tolist()) if len(state.task.classes) == 1 else ()
    oob = state.oob_summary.scores if state.oob_summary else None
    test, unseen, notes = None, (), list(model_notes(model))
    if X is not None:
        task, target, outputs, weights = predict_test_rows(model, X, y, sample_weight)
        test = task.score(target, outputs, weights)
        unseen = tuple(task.classes[0][len(known) :]) if known else ()
    number = _positive_number(positive, known, oob, test)
    oob, test = (scores and replace(scores, positive=number) for scores in (oob, test))
    if unseen:
        notes.append(
            f"The test rows hold classes that the model never saw ({format_list(unseen)}). "
            "They count as errors."
        )
    if test is not None and state.recognises(X):
        notes.append("The test rows are the training rows, so the test figures are far too good.")
    is_tree = not isinstance(model, Judged)
    kind, settings = ("Decision tree", {}) if is_tree else describe_ensemble(model, state)
    return Summary(
        kind,
        state.task.name,
        state.training.target_name,
        state.training.fingerprint.n_rows,
        len(state.schema.kinds),
        settings,
        known + unseen,
        oob if oob is not None and oob.n_rows else None,
        test,
        TreeFacts.of(model) if is_tree else None,
        notes,
        None if number is None else known[number],
        parts=getattr(model, "parts_", None),
    )


def _positive_number(label: Any, classes: tuple[Any, ...], *scores: Scores | None) -> int | None:
    """The position of the class that is named, or else of the rarest that the scores show."""
    if label is None:
        rarest = (each.rarest(len(classes)) for each in scores if each)
        return next((number for number in rarest if number is not None), None)
    if not classes:
        raise ValueError("A positive class is for a model of one column of classes. Leave it out.")
    if label not in classes:
        raise ValueError(
            f"The positive class {label!r} is not one of the model's. Choose from "
            f"{format_list([*map(repr, classes)], 20)}."
        )
    return classes.index(label)


def _with_nulls(fields: dict[Any, Any]) -> dict[str, Any]:
    """None in place of the numbers that JSON lacks."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in fields.items()
    }


def _json_label(label: Any) -> Any:
    return label if isinstance(label, int | float | None) else str(label)


def _figures(scores: Scores) -> dict[str, Any]:
    found = {name: getattr(scores, "n_rows" if name == "rows" else name) for name in _FIGURES}
    return {name: value for name, value in found.items() if value is not None}
