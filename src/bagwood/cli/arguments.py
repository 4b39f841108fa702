"""Arguments and options that several commands share."""

import dataclasses
import functools
import inspect
import math
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def option(text: str, *names: str, panel: str | None = None, **settings: Any) -> Any:
    """A Typer option, with its help text under the heading `panel`."""
    return typer.Option(*names, help=text, rich_help_panel=panel, **settings)


def as_number(text: str) -> float:
    """The number that an option was given, or else NaN, which lies in no range."""
    try:
        return float(text)
    except ValueError:
        return math.nan


TableArgument = Annotated[
    str,
    typer.Argument(
        metavar="TABLE",
        help="CSV, xlsx, Parquet, DuckDB, Stata, SAS, SPSS, R and more; - for standard input.",
    ),
]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from fit -o.")]
JsonFlag = Annotated[bool, option("Print the result as JSON.", "--json")]
SeedOption = Annotated[int, option("Seed of the random draws.", min=0, metavar="N")]

_reading = functools.partial(option, panel="Reading the table")


@dataclasses.dataclass(frozen=True)
class Reading:
    """The options of `read_table`, as a command takes them."""

    table: Annotated[
        str | None,
        _reading("Sheet of a workbook, or table of a DuckDB, RData or zip file.", metavar="NAME"),
    ] = None
    query: Annotated[str | None, _reading("SELECT to run on a DuckDB file.", metavar="SQL")] = None
    types: Annotated[
        list[str] | None,
        _reading("Read as number, text, date or boolean.", "--type", metavar="COLUMN=TYPE"),
    ] = None
    missing: Annotated[
        list[str] | None, _reading("Another mark of a missing value, such as -999.", metavar="MARK")
    ] = None
    not_missing: Annotated[
        list[str] | None, _reading("A mark, such as NA, that is a real value.", metavar="MARK")
    ] = None
    separator: Annotated[
        str | None, _reading("Character between cells, 'tab' or 'space'.", metavar="CHAR")
    ] = None
    decimal: Annotated[str | None, _reading("Decimal mark: '.' or ','.", metavar="CHAR")] = None
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, _reading("Whether day, month or year comes first.")
    ] = None
    header_line: Annotated[
        int | None, _reading("Line of the column names; 0 if none.", min=0, metavar="N")
    ] = None
    encoding: Annotated[
        str | None, _reading("If not UTF-8, UTF-16 or Windows-1252.", metavar="NAME")
    ] = None


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a dataclass parameter as an option, and gather them again."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flat += inspect.signature(groups[name]).parameters.values()
        else:
            flat.append(parameter)

    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(*(values.pop(field.name) for field in dataclasses.fields(group)))
        command(**values)

    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return run


def check_files(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse at once a missing input, or an output that cannot be written or would replace one."""
    from ..io.tables import matching_files

    names = [os.path.expanduser(name) for name in inputs if name]  # noqa: PTH111
    read = [path.stat() for name in names if name != "-" for path in matching_files(name)]
    if "-" in names:
        with suppress(OSError):  # Reading will report it.
            read.append(os.fstat(sys.stdin.fileno()))
    written = [path for path in outputs if path is not None]
    for path in written:
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name a file in it.")
        if not path.parent.is_dir():
            raise ValueError(f"There is no folder {path.parent} to write {path.name} in.")
        if path.is_file() and any(os.path.samestat(path.stat(), stat) for stat in read):
            raise ValueError(f"{path} is an input of this command. Give the output another name.")
    if len({path.resolve() for path in written}) < len(written):
        raise ValueError(f"Two outputs are both {written[0]}. Give them different names.")
