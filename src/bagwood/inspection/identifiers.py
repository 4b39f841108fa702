"""Columns that name who a row is about, such as a patient with several visits.

Out of bag, such a row is predicted by members that saw the same patient's other rows. The error is
then that for known patients, and may be far below that for new ones.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._messages import message
from .._wording import format_number
from ..data import Schema, number_labels, read_any
from ..data.columns import as_labels
from ..data.reading import read_column
from ..data.sparse import as_dense, dense_column
from ..estimators.auto_forests import AutoForestModel
from ..fitting import Fitted, fitted_state
from ..members.tables import aligned, take
from ..tasks.scores import Scores
from .notes import has_counts, takes_rows_as_independent

_ID = re.compile(r"(?i:(.*[ _.-])?(id|uuid)|id[ _.-].*)|.*[a-z](Id|ID)")
_SUBJECT = re.compile(
    r"(?i)(subj(ect)?|patient|participant|respondent|person|individual|customer|client|user|account"
    r"|household|family|child|student|employee|player|speaker|donor|animal|litter|device)"
    r"[ _.-]?(id|no\.?|nr|num(ber)?|code|key|name)?|[ps]id"
)
_FEWEST_NAMED, _FEWEST_UNNAMED = 10, 30  # Groups. Fewer are the levels of an ordinary category.
_LARGEST_UNNAMED = 50  # Rows in the average group.
_ROWS_SEARCHED, _COLUMNS_SEARCHED = 5_000, 100
_MOST_PAIRS = 200  # Of rows with the same value, compared for each column.
_LEAST_SURPRISE = 15  # The pairs that would differ by chance in an input that is fixed.
_MOST_REFITS = 3
_ENOUGH_MEMBERS, _ROWS_PER_REFIT = 100, 1_000_000  # A large table gets fewer members.


@dataclass(frozen=True, eq=False)
class RepeatedIdentifier:
    """A column whose repeats flatter the out-of-bag figures.

    Attributes
    ----------
    column : str
    n_groups : int
        Its distinct values.
    known, new : Scores
        The model's own out-of-bag scores, and those with each group's rows held out together.
    """

    column: str
    n_groups: int
    known: Scores
    new: Scores

    @property
    def note(self) -> str:
        """Both figures, and what each is for."""
        name = repr(self.column)
        figures = (
            f"{name} looks like an identifier that repeats ({self.n_groups:,} values). The "
            f"out-of-bag {_figures(self.known)} is for more rows of the same {name} values. For "
            f"new ones, expect {_figures(self.new)}, found by holding each one's rows out "
            "together."
        )
        return message("{} If the model is meant for new ones, fit with {groups}.", figures)

    def to_dict(self) -> dict[str, Any]:
        """The column, and the error for new groups, as plain values."""
        return {"column": self.column, "groups": self.n_groups, "oob_error": self.new.error}


def is_named_like_identifier(name: str) -> bool:
    """Whether a column has a name such as ``id``, ``visit_id`` or ``Subject``."""
    return bool(_ID.fullmatch(name) or _SUBJECT.fullmatch(name))


def find_repeated_identifier(
    model: Any, X: Any, y: Any, sample_weight: Any = None
) -> RepeatedIdentifier | None:
    """The column of a model's training rows, if any, whose repeats flatter its out-of-bag error.

    A column is suspect by its name, or because it fixes several other inputs, as a patient fixes
    sex and age. The model is fitted again with that column as groups, and the column is reported
    if that is clearly worse. X may hold named identifiers that are not among the model's inputs.

    Examples
    --------
    >>> import bagwood as bw, pandas as pd
    >>> X = pd.DataFrame({"patient": np.arange(200) // 5, "visit": np.arange(200) % 5})
    >>> y = np.random.default_rng(0).normal(size=40).repeat(5)
    >>> forest = bw.RandomForestRegressor(50, random_state=0).fit(X, y)
    >>> find_repeated_identifier(forest, X, y).column
    'patient'
    """
    state = fitted_state(model)
    at_risk = takes_rows_as_independent(state)
    if not (at_risk and state.oob_summary and state.training.repeatable):
        return None
    known, found = state.oob_summary.scores, []
    if sample_weight is None and state.resampling and not getattr(model, "class_weight", None):
        sample_weight = state.resampling.weights
    with warnings.catch_warnings(action="ignore"):  # The model's own fit has given them.
        for name, groups in islice(_suspects(state, X, has_counts(model)), _MOST_REFITS):
            new = _grouped_scores(model, X, y, sample_weight, name, groups)
            if new is not None and _clearly_worse(new, known):
                found.append(RepeatedIdentifier(name, int(groups.max()) + 1, known, new))
    return max(found, key=lambda each: each.new.error, default=None)


def _suspects(state: Fitted, X: Any, counted: bool) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Columns that may be repeated identifiers, each with its rows' group numbers."""
    table = read_any(X)
    for j, name in enumerate(table.names or ()):
        if is_named_like_identifier(name):
            groups = _number_groups(table.column(j))
            if _FEWEST_NAMED <= groups.max() + 1 <= 0.9 * len(groups):
                yield name, groups
    if counted:
        return  # The cases of one row agree in every input, so any column would seem to fix others.
    if "category" in state.schema.kinds and not state.schema.levels:
        return  # Only the outside learner knows how to read this table.
    yield from _unnamed_suspects(state.schema, state.schema.encode(X))


def _unnamed_suspects(schema: Schema, matrix: Any) -> Iterator[tuple[str, NDArray[np.intp]]]:
    """Inputs of whole numbers or levels that fix others, and form many small groups."""
    head = as_dense(matrix[:_ROWS_SEARCHED, :_COLUMNS_SEARCHED])
    shuffled = head[np.random.default_rng(0).permutation(len(head))]
    chance_to_differ = (abs(head - shuffled) > 0).mean(axis=0)
    for j in np.flatnonzero(~(head % 1 > 0).any(axis=0)).tolist():
        name = schema.labels[j]
        unnamed = schema.kinds[j] in ("number", "category") and not is_named_like_identifier(name)
        if unnamed and _count_fixed_inputs(head, j, chance_to_differ) >= 2:
            groups = _number_groups(dense_column(matrix, j))
            n_groups = groups.max() + 1
            if n_groups >= _FEWEST_UNNAMED and 2 <= len(groups) / n_groups <= _LARGEST_UNNAMED:
                yield name, groups


def _count_fixed_inputs(matrix: NDArray[Any], j: int, chance_to_differ: NDArray[Any]) -> int:
    """How many inputs stay the same wherever input j does, and do not merely rescale it."""
    order = np.argsort(matrix[:, j])
    pairs = np.flatnonzero(np.diff(matrix[order, j]) == 0)
    pairs = pairs[:: 1 + len(pairs) // _MOST_PAIRS]
    fixed = ~(abs(matrix[order[pairs]] - matrix[order[pairs + 1]]) > 0).any(axis=0)
    if fixed.all():
        return 0  # Its rows are copies, which the summary points out.
    fixed &= chance_to_differ * len(pairs) >= _LEAST_SURPRISE
    steps = np.diff(matrix[:, fixed][order], axis=0)
    return int(np.count_nonzero((steps > 0).any(axis=0) & (steps < 0).any(axis=0)))


def _number_groups(column: Any) -> NDArray[np.intp]:
    """Labels as numbers from 0. A row without one is a group of its own."""
    codes = as_labels(read_column(column)).codes
    filled = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    return number_labels(filled, len(codes), "groups")


def _grouped_scores(
    model: Any, X: Any, y: Any, sample_weight: Any, column: str, groups: NDArray[np.intp]
) -> Scores | None:
    """The scores with a column as groups and, if the settings allow, no longer as an input."""
    twin = _cheaper_twin(model, len(groups))
    schema = fitted_state(model).schema
    tables = [aligned(schema, X)]  # X may hold more than the inputs.
    # Categories that are given by position would move if a column went.
    if column in (schema.names or ()) and isinstance(twin.categorical_features, str):
        tables.insert(0, take(tables[0], columns=np.flatnonzero(np.array(schema.names) != column)))
    for table in tables:
        with suppress(ValueError):  # The settings need that input, or cannot draw groups.
            summary = fitted_state(twin.fit(table, y, sample_weight, groups=groups)).oob_summary
            return summary.scores if summary and summary.scores.n_rows else None
    return None


def _cheaper_twin(model: Any, n_rows: int) -> Any:
    """An unfitted copy that can draw groups, and has no more members than the figures need."""
    if isinstance(model, AutoForestModel):
        return clone(model).set_params(effort=min(model.effort, 1))
    n_members = min(len(model), max(_ENOUGH_MEMBERS, _ROWS_PER_REFIT // n_rows))
    twin = clone(model).set_params(n_estimators=n_members, verbose=0)
    if isinstance(twin.max_samples, Integral):  # A count of rows would become one of groups.
        twin.max_samples /= n_rows
    return twin


def _clearly_worse(new: Scores, known: Scores) -> bool:
    if known.variance_explained is not None:
        return new.error > 1.15 * known.error
    # The error rate of a rare class hardly moves, but the AUC does.
    if new.auc is not None and known.auc is not None and known.auc - new.auc > 0.05:
        return True
    noise = np.sqrt(new.error * (1 - new.error) / new.n_rows)
    return bool(new.error > max(1.1 * known.error, known.error + 2 * noise))


def _figures(scores: Scores) -> str:
    if scores.variance_explained is not None:
        explained = f"{scores.variance_explained:.1%} of variance explained"
        return f"mean squared error {format_number(scores.error)} ({explained})"
    if scores.concordance is not None:
        return f"concordance {scores.concordance:.3f}"
    return f"error {scores.error:.1%}" + ("" if scores.auc is None else f" (AUC {scores.auc:.3f})")
