"""Tables in DuckDB files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from .names import find_name
from .options import Options, TableError

OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


@contextmanager
def open_database(path: Path, options: Options) -> Iterator[pa.RecordBatchReader]:
    """The chosen table or query. The file is opened read-only, and nothing else can be reached."""
    config = {**OFFLINE, "enable_external_access": False}
    try:
        with duckdb.connect(path.absolute(), read_only=True, config=config) as connection:
            relation = connection.sql(options.query or _select_table(connection, options))
            if relation is None:
                raise TableError("the query returns no table. It should begin with SELECT.")
            yield pa.RecordBatchReader.from_stream(relation)
    except duckdb.Error as error:
        raise TableError(str(error)) from None


def _select_table(connection: duckdb.DuckDBPyConnection, options: Options) -> str:
    listing = "SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL"
    tables = {
        name if schema == "main" else f"{schema}.{name}": (schema, name)
        for schema, name in connection.sql(listing).fetchall()
    }
    if not tables:
        raise TableError("the database holds no tables.")
    if options.table is None and len(tables) > 1:
        raise TableError(
            f"the database holds the tables {', '.join(map(repr, tables))}."
            f" Choose one, as in {options.spell('table', next(iter(tables)))}."
        )
    chosen = find_name(options.table or next(iter(tables)), tables, "table")
    return "FROM " + ".".join('"' + part.replace('"', '""') + '"' for part in tables[chosen])
