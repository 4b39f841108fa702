"""Saving and loading estimators."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ... import __version__, estimators
from ..._records import Record
from ...blending import Blend
from ...fitting import Fitted, fitted_state
from ...persistence.migrations import VERSION
from ...persistence.plain import OutsideCodeError, from_plain, to_plain
from ...persistence.state import newer_version, read_state, store_state
from ..atomic import atomic_write
from . import container
from .signature import SIGNATURE

_KINDS = {  # By name, so that only the class in use is imported.
    "forest classifier": "RandomForestClassifier",
    "forest regressor": "RandomForestRegressor",
    "auto forest classifier": "AutoForestClassifier",
    "auto forest regressor": "AutoForestRegressor",
    "survival forest": "RandomSurvivalForest",
    "extra trees classifier": "ExtraTreesClassifier",
    "extra trees regressor": "ExtraTreesRegressor",
    "tree classifier": "DecisionTreeClassifier",
    "tree regressor": "DecisionTreeRegressor",
    "extra tree classifier": "ExtraTreeClassifier",
    "extra tree regressor": "ExtraTreeRegressor",
    "isolation forest": "IsolationForest",
    "embedding": "RandomTreesEmbedding",
    "bagging classifier": "BaggingClassifier",
    "bagging regressor": "BaggingRegressor",
}
_KIND_OF = {name: kind for kind, name in _KINDS.items()}

# What the constructors of labels, schemas and samplers raise for arguments of the wrong sort.
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True, eq=False)
class StoredModel:
    """A model as its file has it. Its state can predict, with no wait for scikit-learn to load."""

    source: str  # The file's name, for messages.
    kind: str
    parameters: dict[str, Any]
    learner: StoredModel | None
    metadata_: Any
    fitted_: Fitted | None

    @cached_property
    def estimator(self) -> Any:
        """The same as a scikit-learn estimator."""
        learner = {"estimator": self.learner.estimator} if self.learner else {}
        with _naming_damage(self.source):
            model = getattr(estimators, _KINDS[self.kind])(**self.parameters | learner)
        for name in "metadata_", "fitted_":
            if (value := getattr(self, name)) is not None:
                setattr(model, name, value)
        return model


def save(model: Any, path: str | os.PathLike[str], *, per_row: bool = False) -> None:
    """Write a fitted forest, tree or bag of trees to one file of plain arrays and JSON.

    The file holds no code and no input table, and opens in every later release. It is not
    anonymous: names, levels, thresholds and leaf values come from the data. An existing file is
    replaced only once the new one is whole.

    Parameters
    ----------
    model : estimator
        If it has an attribute ``metadata_`` of plain values, that is kept too.
    path : str or path
    per_row : bool, default False
        Whether to keep each training row's out-of-bag prediction, weight and group.

    Raises
    ------
    TypeError
        If the model holds outside code: another library's learner, or a function or class of
        your own. Use ``pickle`` or ``joblib.dump`` for such a model.

    Examples
    --------
    >>> import bagwood as bw, tempfile
    >>> forest = bw.RandomForestClassifier(random_state=0).fit([[1], [2], [8], [9]], list("aabb"))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bw.save(forest, f"{folder}/letters.bagwood")
    ...     bw.load(f"{folder}/letters.bagwood").predict([[0], [10]]).tolist()
    ['a', 'b']
    """
    if isinstance(model, str | os.PathLike):
        raise TypeError("save takes the model first, and then the path.")
    if hasattr(model, "named_steps"):
        raise TypeError(
            "A model file cannot hold a Pipeline, whose steps are outside code. Store it whole "
            "with joblib.dump, or save its last step, pipeline[-1], which needs rows that the "
            "others have transformed. If those only encode, impute or scale, fit without them."
        )
    try:
        if _kind_of(model):
            fitted_state(model)
        document = {"written_by": __version__, "model": _store_model(model, per_row)}
    except OutsideCodeError as error:
        raise TypeError(
            f"A model file holds only bagwood's own models and plain data, and {error} is outside "
            "code. Store this model with pickle or joblib.dump instead, and open such files only "
            "from people you trust."
        ) from None
    with atomic_write(Path(path).expanduser()) as file:
        container.write(file, VERSION, document)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that `save` wrote. The model predicts the same bits as the one saved.

    No code in the file is run, and its checksum, sizes and indices are checked first.

    Raises
    ------
    ValueError
        If the file is not a model file, is damaged, or comes from a newer bagwood.

    Examples
    --------
    >>> import bagwood as bw, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bw.save(bw.DecisionTreeRegressor().fit([[1], [2]], [10, 20]), f"{folder}/t.bagwood")
    ...     bw.load(f"{folder}/t.bagwood")
    DecisionTreeRegressor()
    """
    return open_file(path)[0].estimator


def open_file(path: str | os.PathLike[str]) -> tuple[StoredModel, int, str]:
    """The model in a file, the version of its format, and the release that wrote it."""
    name = f"'{os.fspath(path)}'"
    with Path(path).expanduser().open("rb") as file:
        start = file.peek(8)[:8]  # A large table is refused without being read.
        if not start:
            raise ValueError(f"{name} is empty. Copy or save the model again.")
        if not SIGNATURE.startswith(start):
            remedy = "Give a file that bagwood.save or 'bagwood fit -o' wrote."
            if start.startswith(b"\x80"):
                remedy = "It looks like a pickle: if you trust it, open it with joblib.load."
            raise ValueError(f"{name} is not a bagwood model file. {remedy}")
        data = file.read()
    with _naming_damage(name):
        version, body = container.verify(data)
        if version <= VERSION:
            document = Record(container.read(body), "file")
            del data, body
            model = _read_model(document["model"], name, version, fitted=True)
            return model, version, document.typed("written_by", str)
    raise newer_version(version, name)


@contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (*_FAULTS, struct.error) as error:
        if str(error).startswith(verdict := f"{name} is damaged"):  # Said of a bagged learner.
            raise
        raise ValueError(f"{verdict}: {error}. Copy or save the model again.") from None


def _kind_of(model: Any) -> str | None:
    """None for all but bagwood's own classes: a subclass has code of its own."""
    name = type(model).__name__
    return _KIND_OF[name] if name in _KIND_OF and type(model) is getattr(estimators, name) else None


def _store_model(model: Any, per_row: bool) -> dict[str, Any]:
    if not (kind := _kind_of(model)):
        raise OutsideCodeError(model)
    store = partial(_store_model, per_row=per_row)
    parameters, state = model.get_params(deep=False), getattr(model, "fitted_", None)
    learner = parameters.pop("estimator", None)
    if isinstance(parameters["random_state"], np.random.RandomState | np.random.Generator):
        parameters["random_state"] = state and state.training.seed  # It repeats the fit.
    return {
        "kind": kind,
        "parameters": {name: to_plain(value) for name, value in parameters.items()},
        "learner": None if learner is None else store(learner),
        "metadata": to_plain(getattr(model, "metadata_", None)),
        "state": state and store_state(state, store, portable=True, per_row=per_row),
    }


def _read_model(fields: Any, source: str, version: int, fitted: bool) -> StoredModel:
    stored = Record(fields, "model")
    parameters = {name: from_plain(each) for name, each in stored.typed("parameters", dict).items()}
    learner, state = None, None
    if stored["learner"] is not None:
        learner = _read_model(stored["learner"], source, version, fitted=False)
    kind = stored.choice("kind", _KINDS)
    if fitted or stored["state"] is not None:
        state = stored.part(
            "state",
            read_state,
            version,
            lambda member: _read_model(member, source, version, fitted=True).estimator,
        )
        learners = state.members.learners
        suits = (
            bool(state.task.classes) == kind.endswith("classifier")
            and (state.task.name == "survival") == kind.startswith("survival")
            and isinstance(state.members, Blend) == kind.startswith("auto")
            and (state.offset is None) != kind.startswith("isolation")
            and not (state.task.has_target and kind == "embedding")
            and (kind.startswith("bagging") or not learners)
            and (len(state.members) == 1 or "tree" not in kind.split())
        )
        stored.check(suits, "state", f"is not that of a {kind}")
        for member in learners if state.task.classes else ():
            known = np.isin(member.estimator.classes_, np.arange(len(state.task.classes[0])))
            stored.check(known.all(), "state", "has a learner of other classes")
    return StoredModel(source, kind, parameters, learner, from_plain(stored["metadata"]), state)
