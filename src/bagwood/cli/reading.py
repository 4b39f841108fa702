"""Reading tables for a command: as the user says, and as a fitted model expects."""

import shlex
from collections.abc import Collection
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..io.tables import Kind, Options, Reader, TableError, Wanted, names_like, suggestion
from . import console
from .arguments import Reading
from .models import remembered

_MARKS = ("missing", "not_missing")
_SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " "}
_KINDS: dict[str, Kind] = {"number": "number", "boolean": "boolean", "datetime": "date"}


class _Flags(Options):
    """Options whose remedies are spelt for the command line."""

    def spell(self, option: str, value: object) -> str:
        if isinstance(value, dict):
            option, value = "type", [f"{name}={kind}" for name, kind in value.items()]
        text = str(value[0] if isinstance(value, list) else value).replace("\t", "tab")
        quoted = f"'{text}'" if text in (".", ",") else shlex.quote(text)
        return f"--{option.replace('_', '-')} {quoted}"


def reading_facts(reading: Reading, conventions: dict[str, str]) -> dict[str, Any] | None:
    """How a training table wrote values, for a model to remember and read later tables alike."""
    facts = {name: getattr(reading, name) for name in _MARKS} | {"conventions": conventions}
    return {name: value for name, value in facts.items() if value} or None


def table_options(reading: Reading, model: Any = None) -> Options:
    """The options given, on top of those that the model was fitted with."""
    given = {name: value for name, value in vars(reading).items() if value is not None}
    facts = remembered(model, "reading") or {}
    given |= {name: [*facts.get(name, []), *given.get(name, [])] for name in _MARKS}
    given["precedent"] = facts.get("conventions", {})
    given["separator"] = _SEPARATORS.get(reading.separator or "", reading.separator)
    for pair in reading.types or []:
        if "=" not in pair:
            raise ValueError(
                f"--type takes a column and a type, as in {shlex.quote(pair + '=text')}."
            )
    given["types"] = dict(pair.rsplit("=", 1) for pair in reading.types or [])
    return _Flags(**given)


def model_inputs(model: Any, names: list[str]) -> list[Wanted]:
    """The columns that a model takes, with the types and labels that it was fitted on."""
    schema = model.fitted_.schema
    if schema.names is None and len(names) != len(schema.kinds):
        raise TableError(
            f"the model was fitted on {len(schema.kinds)} columns without names, and this table"
            f" has {len(names)}. Give it the same columns in the same order."
        )
    _check_present(schema.names or [], names)
    return [
        labelled(name, schema.levels[j]) if j in schema.levels else Wanted(name, _KINDS.get(kind))
        for j, (name, kind) in enumerate(zip(schema.names or names, schema.kinds, strict=True))
    ]


def _check_present(inputs: Collection[str], names: list[str]) -> None:
    """Each input needs a column of its own: T does not also stand in for a missing t."""
    needed, present = set(inputs), set(names)
    spare = dict.fromkeys(name for name in names if name not in needed)
    for name in inputs:
        if name in present:
            continue
        if len(alike := names_like(name, spare)) != 1:
            raise TableError(
                f"there is no column {name!r}, which the model needs.{suggestion(name, spare)}"
            )
        del spare[alike[0]]


def find_columns(reader: Reader, given: list[str] | None) -> list[str]:
    """The columns of a repeated option, which may also list them with commas between."""
    found = []
    for name in given or []:
        try:
            found.append(reader.find(name))
        except TableError:
            found += [reader.find(part.strip()) for part in name.split(",")]
    return found


def labelled(name: str, labels: Any) -> Wanted:
    """A column to read as these labels are typed."""
    if all(isinstance(label, str) for label in labels):
        return Wanted(name, "text", frozenset(labels))
    return Wanted(name, "boolean" if isinstance(labels[0], bool) else "number")


def with_target(table: pa.Table, target: str, source: str) -> pa.Table:
    """The rows whose target is known."""
    missing = pc.is_null(table[target], nan_is_null=True)
    count = pc.sum(missing).as_py()
    if count == len(table):
        raise ValueError(f"{source}: the target {target!r} has no values.")
    if pa.types.is_floating(table[target].type) and pc.any(pc.is_inf(table[target])).as_py():
        raise ValueError(
            f"{source}: {target!r} holds infinite values. Correct them, or give --missing inf."
        )
    if count:
        console.note(f"Dropped {console.counted(count, 'row')} of {source} with no {target!r}.")
    return table.filter(pc.invert(missing)) if count else table
