"""Reads a DuckDB file, without ever writing to it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import duckdb
import pyarrow as pa

from northstar_pipeline.loads.databases.address import sqlite_path
from northstar_pipeline.loads.databases.selection import SelectedColumn
from northstar_pipeline.loads.databases.table import DatabaseTable, OpenTable, ReadRequest
from northstar_pipeline.model.errors import PassingError, SourceError
from northstar_pipeline.model.loads import SourceTable
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.model.type_names import TypeKind, is_nested, kind_of

_TABLES = "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = 'source' ORDER BY ALL"
_PRIMARY_KEY = """
    SELECT unnest(constraint_column_names) FROM duckdb_constraints()
    WHERE constraint_type = 'PRIMARY KEY' AND schema_name || '.' || table_name = ?
"""
_VIEWS = "FROM duckdb_views() WHERE database_name = 'source' AND schema_name || '.' || view_name = ?"
_BATCH_ROWS = 65_536
# Arrow has no integer this wide, and the lake has no nanoseconds.
_AS_TEXT = ("HUGEINT", "UHUGEINT", "TIMESTAMP_NS")


def table_keys(url: str) -> list[SourceTable]:
    with _opened(url) as connection, _explained(url):
        tables = connection.execute(_TABLES).fetchall()
    return [
        SourceTable(f"{schema}.{name}", name if schema == "main" else f"{schema}_{name}") for schema, name in tables
    ]


@contextmanager
def snapshot(url: str) -> Iterator[OpenTable]:
    """Open the file. No program can write to it meanwhile, so all tables are of one moment."""
    with _opened(url) as connection:
        yield partial(_table, connection, url)


@contextmanager
def _table(connection: duckdb.DuckDBPyConnection, url: str, key: str) -> Iterator[DatabaseTable]:
    name = ".".join(["source", *map(quote_name, key.split(".", 1))])
    with _explained(url):
        declared = [row[:2] for row in connection.execute(f"DESCRIBE {name}").fetchall()]
        selected = [_selected(column, type_name) for column, type_name in declared]
        empty = connection.sql(f"SELECT {', '.join(selected)} FROM {name} LIMIT 0").to_arrow_reader().read_all()
        described = zip(declared, selected, empty.schema.types, strict=True)
        columns = (SelectedColumn(column, type_name, sql, kind) for (column, type_name), sql, kind in described)
        primary_key = tuple(column for (column,) in connection.execute(_PRIMARY_KEY, [key]).fetchall())
        is_view = bool(connection.execute(_VIEWS, [key]).fetchall())
        yield _Table(name, tuple(columns), primary_key, (), connection, is_view)


def _selected(column: str, type_name: str) -> str:
    name = quote_name(column)
    if is_nested(type_name):
        return f"CAST(to_json({name}) AS VARCHAR) AS {name}"
    is_text = (
        kind_of(type_name) in (TypeKind.TEXT, TypeKind.UUID, TypeKind.TIME, TypeKind.OTHER) or type_name in _AS_TEXT
    )
    return f"CAST({name} AS VARCHAR) AS {name}" if is_text and type_name != "BLOB" else name


@dataclass(frozen=True)
class _Table(DatabaseTable):
    connection: duckdb.DuckDBPyConnection = field(repr=False)
    is_view: bool
    dialect = "duckdb"

    @property
    def is_stored(self) -> bool:
        return not self.is_view

    @property
    def checksum(self) -> str:
        # `hash` takes some different values for equal, such as a month and 30 days, but not their texts.
        cells = ", ".join(f"CAST({quote_name(column.name)} AS VARCHAR)" for column in self.columns)
        return f"sum(md5_number_lower(CAST(to_json([{cells}]) AS VARCHAR)))"

    def position(self, name: str) -> str:
        column = next(column for column in self.columns if column.name == name)
        return quote_name(name) if pa.types.is_signed_integer(column.type) else ""

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(query).fetchall()

    @contextmanager
    def batches(self, condition: str, request: ReadRequest) -> Iterator[pa.RecordBatchReader]:
        query = f"SELECT {', '.join(column.expression for column in self.columns)} FROM {self.name} WHERE {condition}"
        yield self.connection.sql(query).to_arrow_reader(_BATCH_ROWS)


@contextmanager
def _opened(url: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open the file read-only, so that its views cannot reach other files."""
    path = sqlite_path(url).absolute()
    if not path.is_file():
        raise SourceError(f"There is no DuckDB file at {path}. Put it back, or correct the source's URL.")
    with closing(duckdb.connect(config={"autoinstall_known_extensions": False})) as connection:
        with _explained(url):
            connection.execute(f"ATTACH {quote_text(str(path))} AS source (TYPE duckdb, READ_ONLY); USE source")
            connection.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
        yield connection


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        path = sqlite_path(url)
        if "Could not set lock" in str(error):
            raise PassingError(f"{path} is locked by a program that writes to it. Run again when it is done.") from None
        raise SourceError(f"DuckDB could not read {path}: {error}. Put that right in the file and run again.") from None
