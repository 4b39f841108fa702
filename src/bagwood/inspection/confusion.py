"""The confusion matrix, and the statistics that R's caret prints with it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from .._results import Result, Table

if TYPE_CHECKING:
    import pandas as pd

MAX_CLASSES = 5000  # the matrix then takes 200 MB
MAX_CLASSES_PRINTED = 30
CLASS_STATISTICS = (
    "sensitivity",
    "specificity",
    "positive_predictive_value",
    "negative_predictive_value",
    "prevalence",
    "detection_rate",
    "detection_prevalence",
    "balanced_accuracy",
)


@dataclass(frozen=True, repr=False, eq=False)
class Confusion(Result):
    """A confusion matrix and its statistics. A ratio 0/0 is NaN.

    The statistics of one class against the rest (``sensitivity`` and so on) are
    numbers for the positive class, or arrays in the order of ``labels`` when
    there is none.

    Attributes
    ----------
    matrix : ndarray of shape (n_classes, n_classes)
        Counts. As in caret, **rows are predicted** classes and columns are true
        ones: the transpose of scikit-learn's and of randomForest's matrix.
    labels : tuple
        The classes, in the order of both axes.
    positive : label or None
        The class that counts as a finding.
    """

    matrix: NDArray[Any]
    labels: tuple[Any, ...]
    positive: Any = None

    @property
    def n_rows(self) -> int:
        """The number of rows counted."""
        return int(self.matrix.sum())

    @property
    def accuracy(self) -> float:
        """The share of rows predicted rightly."""
        return self._n_right / self.n_rows

    @property
    def error(self) -> float:
        """The share of rows predicted wrongly."""
        return (self.n_rows - self._n_right) / self.n_rows

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """The exact (Clopper-Pearson) 95% confidence interval of the accuracy."""
        right, wrong = self._n_right, self.n_rows - self._n_right
        low = special.betaincinv(right, wrong + 1, 0.025) if right else 0.0
        high = special.betaincinv(right + 1, wrong, 0.975) if wrong else 1.0
        return float(low), float(high)

    @property
    def no_information_rate(self) -> float:
        """The accuracy of always naming the commonest true class."""
        return float(self._true.max() / self.n_rows)

    @property
    def p_value(self) -> float:
        """One-sided binomial test that the accuracy exceeds the no-information rate."""
        return float(10.0**self.log10_p_value)

    @property
    def log10_p_value(self) -> float:
        """The logarithm of ``p_value``, which itself is often too small for a float."""
        n, rate = self.n_rows, self.no_information_rate
        right = np.arange(self._n_right, n + 1)
        log_ways = -math.log(n + 1) - special.betaln(right + 1, n - right + 1)
        log_chances = log_ways + special.xlogy(right, rate) + special.xlog1py(n - right, -rate)
        return min(float(special.logsumexp(log_chances)) / math.log(10), 0.0)

    @property
    def kappa(self) -> float:
        """Cohen's kappa: agreement beyond chance, as a share of the most possible."""
        chance = (self._true / self.n_rows) @ (self._predicted / self.n_rows)
        return float(_ratio(self.accuracy - chance, 1 - chance))

    @property
    def mcnemar_p_value(self) -> float:
        """McNemar's test (Bowker's for many classes) that errors go both ways equally.

        As in R, it is NaN when some pair of classes is never confused.
        """
        upper = np.triu_indices(len(self.labels), 1)
        one_way, other_way = self.matrix[upper], self.matrix.T[upper]
        gap = np.abs(one_way - other_way).astype(float)
        if len(self.labels) == 2:
            gap = np.maximum(gap - 1, 0)  # the continuity correction
        statistic = _ratio(gap**2, one_way + other_way).sum()
        return float(special.chdtrc(len(gap), statistic)) if len(gap) else math.nan

    @property
    def sensitivity(self) -> Any:
        """The share of a class's rows that are found (recall)."""
        return self._of_positive(self._hits, self._true)

    @property
    def specificity(self) -> Any:
        """The share of the other classes' rows that are not put in a class."""
        return self._of_positive(self._rejections, self.n_rows - self._true)

    @property
    def positive_predictive_value(self) -> Any:
        """The share of the rows put in a class that belong there (precision)."""
        return self._of_positive(self._hits, self._predicted)

    @property
    def negative_predictive_value(self) -> Any:
        """The share of the rows not put in a class that do not belong there."""
        return self._of_positive(self._rejections, self.n_rows - self._predicted)

    @property
    def prevalence(self) -> Any:
        """The share of all rows that are in a class."""
        return self._of_positive(self._true, self.n_rows)

    @property
    def detection_rate(self) -> Any:
        """The share of all rows that are rightly put in a class."""
        return self._of_positive(self._hits, self.n_rows)

    @property
    def detection_prevalence(self) -> Any:
        """The share of all rows that are put in a class."""
        return self._of_positive(self._predicted, self.n_rows)

    @property
    def balanced_accuracy(self) -> Any:
        """The mean of sensitivity and specificity."""
        return (self.sensitivity + self.specificity) / 2

    @property
    def class_error(self) -> NDArray[np.float64]:
        """For each true class, the share of its rows predicted wrongly."""
        return _ratio(self._true - self._hits, self._true)

    @property
    def _hits(self) -> NDArray[Any]:
        return self.matrix.diagonal()

    @property
    def _true(self) -> NDArray[Any]:
        return np.asarray(self.matrix.sum(axis=0))

    @property
    def _predicted(self) -> NDArray[Any]:
        return np.asarray(self.matrix.sum(axis=1))

    @property
    def _rejections(self) -> NDArray[Any]:
        return np.asarray(self.n_rows - self._true - self._predicted + self._hits)

    @property
    def _n_right(self) -> int:
        return int(self._hits.sum())

    def _of_positive(self, part: ArrayLike, whole: ArrayLike) -> Any:
        shares = _ratio(part, whole)
        return shares if self.positive is None else float(shares[self.labels.index(self.positive)])

    def _by_class(self) -> dict[str, NDArray[np.float64]]:
        every_class = Confusion(self.matrix, self.labels)
        return {name: getattr(every_class, name) for name in CLASS_STATISTICS}

    def to_frame(self) -> pd.DataFrame:
        """The statistics of each class against the rest, one row per class."""
        import pandas as pd

        return pd.DataFrame(self._by_class(), index=pd.Index(self.labels, name="class"))

    def blocks(self) -> list[str | Table]:
        """The matrix, the overall statistics, and those of the classes."""
        names = [str(label) for label in self.labels]
        matrix: str | Table = f"{len(names)} classes: the counts are in the attribute `matrix`."
        if len(names) <= MAX_CLASSES_PRINTED:
            rows = [[name, *map(str, row)] for name, row in zip(names, self.matrix, strict=True)]
            matrix = Table(["Predicted \\ True", *names], rows)
        overall = [
            ("Accuracy", f"{self.accuracy:.4f}"),
            ("95% interval", "({:.4f}, {:.4f})".format(*self.accuracy_interval)),
            ("No-information rate", f"{self.no_information_rate:.4f}"),
            ("P-value, accuracy above that rate", _format_p_value(self.p_value)),
            ("Kappa", f"{self.kappa:.4f}"),
            ("P-value, McNemar's test", _format_p_value(self.mcnemar_p_value)),
        ]
        if self.positive is not None:
            overall.append(("Positive class", str(self.positive)))
            overall += [
                (name.replace("_", " ").capitalize(), f"{getattr(self, name):.4f}")
                for name in CLASS_STATISTICS
            ]
            return [matrix, Table([], overall)]
        header = ["Sensitivity", "Specificity", "PPV", "NPV", "Prevalence"]
        header += ["Det. rate", "Det. prev.", "Bal. accuracy"]
        by_class = [
            [name, *(f"{share:.4f}" for share in shares)]
            for name, *shares in zip(names, *self._by_class().values(), strict=True)
        ]
        return [matrix, Table([], overall), Table(["Class", *header], by_class)]


def confusion(y_true: ArrayLike, y_pred: ArrayLike, positive: Any = None) -> Confusion:
    """Count predictions against the truth, with the statistics of R's caret.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted classes.
    positive : label, optional
        The class that sensitivity and the like refer to. With two classes the
        default is the first in sorted order, as in caret (so 0, not 1). With
        more, the default gives them for every class.

    Returns
    -------
    Confusion

    Examples
    --------
    >>> import bagwood as bw
    >>> result = bw.confusion(["ill", "ill", "well", "well"], ["ill", "well", "well", "well"])
    >>> result.matrix  # rows are predicted
    array([[1, 0],
           [1, 2]])
    >>> result.accuracy, result.sensitivity
    (0.75, 0.5)
    """
    import pandas as pd

    truth, predicted = _read_labels(y_true, "y_true"), _read_labels(y_pred, "y_pred")
    if len(truth) != len(predicted):
        raise ValueError(
            f"y_true has {len(truth)} rows but y_pred has {len(predicted)}: "
            "pass one prediction for each row."
        )
    if truth.dtype != predicted.dtype:  # or NumPy would turn 1 into "1" to join them
        truth, predicted = truth.astype(object), predicted.astype(object)
    codes, found = pd.factorize(np.concatenate([truth, predicted]))
    if len({isinstance(label, str) for label in found}) > 1:
        raise ValueError("The labels mix text and numbers: give y_true and y_pred the same type.")
    if len(found) > MAX_CLASSES or any(isinstance(v, float) and v % 1 for v in found.tolist()):
        raise ValueError(
            f"The labels are fractions, or have over {MAX_CLASSES:,} values, so they do not look "
            "like classes. Pass predicted classes, not probabilities or amounts."
        )
    order = np.argsort(found)
    labels, codes = tuple(found[order].tolist()), np.argsort(order)[codes]
    if positive is None and len(labels) == 2:
        positive = labels[0]
    if positive is not None and positive not in labels:
        raise ValueError(f"positive={positive!r} is not a class. Choose from {list(labels)}.")
    cells = codes[len(truth) :] * len(labels) + codes[: len(truth)]
    matrix = np.bincount(cells, minlength=len(labels) ** 2).reshape(len(labels), -1)
    return Confusion(matrix, labels, positive)


def _read_labels(values: ArrayLike, name: str) -> NDArray[Any]:
    import pandas as pd

    labels = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1 or not len(labels):
        raise ValueError(f"{name} must be one column of classes, but has shape {labels.shape}.")
    if (missing := pd.isna(labels)).any():
        raise ValueError(f"{name} is missing in row {missing.argmax()}: leave such rows out.")
    return labels


def _ratio(part: ArrayLike, whole: ArrayLike) -> NDArray[np.float64]:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(part, whole))


def _format_p_value(p: float) -> str:
    return "< 2.2e-16" if p < 2.2e-16 else f"{p:.4g}"
