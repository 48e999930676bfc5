"""Reads a SQLite file, without ever writing to it."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from itertools import groupby
from typing import Any

import pyarrow as pa

from northstar_pipeline.loads.databases.address import sqlite_path
from northstar_pipeline.loads.databases.selection import SelectedColumn
from northstar_pipeline.loads.databases.sqlite_types import fitting_type, survey, to_array
from northstar_pipeline.loads.databases.table import DatabaseTable, OpenTable, ReadRequest
from northstar_pipeline.model.errors import PassingError, SourceError
from northstar_pipeline.model.loads import ForeignKey, SourceTable
from northstar_pipeline.model.sqltext import quote_name

_TABLES = r"""
    SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
    ORDER BY name
"""
# A hidden value of 1 marks a virtual table's inner columns; 2 and 3 mark generated ones, which are data.
_COLUMNS = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid"
_IS_VIEW = "SELECT count(*) FROM sqlite_master WHERE type = 'view' AND name = ? COLLATE NOCASE"
_PRIMARY_KEY = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
# A key may spell its parent in another letter case, and may leave out the parent's columns.
_FOREIGN_KEYS = """
    SELECT k.id, k."from", parent.name, target.name
    FROM pragma_foreign_key_list(?) k
    JOIN sqlite_master parent ON parent.type = 'table' AND parent.name = k."table" COLLATE NOCASE
    JOIN pragma_table_xinfo(parent.name) target
      ON coalesce(target.name = k."to" COLLATE NOCASE, target.pk = k.seq + 1)
    ORDER BY k.id DESC, k.seq
"""
_LOCK_SECONDS = 15
_BATCH_BYTES = 4 << 20
_BATCH_CELLS = 200_000
_FIRST_BATCH_ROWS = 16
_MOST_ARGUMENTS = 100


def table_keys(url: str) -> list[SourceTable]:
    with _opened(url) as connection, _explained(url):
        # A full-text or spatial index keeps its insides in shadow tables. SQLite before 3.37 lists none here.
        shadows = {row[1] for row in connection.execute("PRAGMA table_list") if row[2] == "shadow"}
        return [SourceTable(name, name) for (name,) in connection.execute(_TABLES) if name not in shadows]


@contextmanager
def snapshot(url: str) -> Iterator[OpenTable]:
    """Open the file at one moment. Without a write-ahead log it is copied first, so that writers are not blocked."""
    with ExitStack() as stack:
        connection = stack.enter_context(_opened(url))
        with _explained(url):
            connection.execute("BEGIN")
            # The first read fixes the moment that the transaction sees.
            connection.execute(_TABLES).fetchall()
            if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                # With no name, SQLite makes a private file that is gone when it is closed.
                copy = stack.enter_context(closing(sqlite3.connect("", check_same_thread=False)))
                connection.backup(copy)
                connection.close()
                connection = copy
        connection.create_aggregate("checksum", 1, _Checksum)  # type: ignore[arg-type]
        yield partial(_table, connection, url)


@contextmanager
def _table(connection: sqlite3.Connection, url: str, key: str) -> Iterator[DatabaseTable]:
    with _explained(url):
        columns = tuple(_surveyed(connection, key))
        primary_key = tuple(name for (name,) in connection.execute(_PRIMARY_KEY, [key]))
        [(is_view,)] = connection.execute(_IS_VIEW, [key])
        yield _Table(
            quote_name(key), columns, primary_key, tuple(_foreign_keys(connection, key)), connection, url, is_view
        )


class _Checksum:
    """An aggregate that does not depend on the order of the rows."""

    def __init__(self) -> None:
        self.total = 0

    def step(self, row: bytes) -> None:
        self.total += int.from_bytes(blake2b(row, digest_size=8).digest())

    def finalize(self) -> int:
        return self.total % (1 << 63)


@dataclass(frozen=True)
class _Table(DatabaseTable):
    connection: sqlite3.Connection
    url: str = field(repr=False)
    is_view: bool
    dialect = "sqlite"

    @property
    def is_stored(self) -> bool:
        return not self.is_view

    @property
    def checksum(self) -> str:
        return f"checksum(CAST({_json_array(list(map(_exact_json, self.columns)))} AS BLOB))"

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(query).fetchall()

    def batches(self, condition: str, request: ReadRequest) -> AbstractContextManager[pa.RecordBatchReader]:
        query = f"SELECT {', '.join(column.expression for column in self.columns)} FROM {self.name} WHERE {condition}"
        schema = pa.schema([(column.name, column.type) for column in self.columns])
        return nullcontext(
            pa.RecordBatchReader.from_batches(schema, _batches(self.connection, self.url, query, schema))
        )


def _exact_json(column: SelectedColumn) -> str:
    """JSON would round a double and refuse a blob, while `quote` would end a text at its first NUL."""
    name = column.expression
    if column.type == pa.int64():
        return name
    return f"CASE typeof({name}) WHEN 'text' THEN {name} ELSE json_array(quote({name})) END"


def _json_array(values: Sequence[str]) -> str:
    """Nested by halves, since SQLite limits how many arguments a function takes."""
    if len(values) > _MOST_ARGUMENTS:
        half = len(values) // 2
        values = [_json_array(values[:half]), _json_array(values[half:])]
    return f"json_array({', '.join(values)})"


def _surveyed(connection: sqlite3.Connection, table: str) -> list[SelectedColumn]:
    declared = connection.execute(_COLUMNS, [table]).fetchall()
    if not declared:
        raise SourceError(f"The SQLite database no longer has the table {table}. Restore it, or drop the dataset.")
    surveys = ", ".join(survey(quote_name(name), declared_type) for name, declared_type in declared)
    found = connection.execute(f"SELECT {surveys} FROM {quote_name(table)}").fetchone()
    return [
        SelectedColumn(name, declared_type, quote_name(name), fitting_type(declared_type, kinds))
        for (name, declared_type), kinds in zip(declared, found, strict=True)
    ]


def _batches(connection: sqlite3.Connection, url: str, query: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    with _explained(url):
        cursor = connection.execute(query)
        size = _FIRST_BATCH_ROWS
        while rows := cursor.fetchmany(size):
            columns = zip(zip(*rows, strict=True), schema.types, strict=True)
            batch = pa.record_batch([to_array(values, kind) for values, kind in columns], schema=schema)
            yield batch
            # Batches grow only as far as the width of the rows allows, since one cell can hold a large file.
            size = max(1, min(size * 4, _BATCH_CELLS // len(schema), len(rows) * _BATCH_BYTES // batch.nbytes))


def _foreign_keys(connection: sqlite3.Connection, table: str) -> Iterator[ForeignKey]:
    for _, parts in groupby(connection.execute(_FOREIGN_KEYS, [table]), lambda row: row[0]):
        _, columns, parents, parent_columns = zip(*parts, strict=True)
        yield ForeignKey(columns, parents[0], parent_columns)


def _opened(url: str) -> closing[sqlite3.Connection]:
    path = sqlite_path(url).absolute()
    if not path.is_file():
        raise SourceError(f"There is no SQLite file at {path}. Put it back, or correct the source's URL.")
    with _explained(url):
        # DuckDB pulls the batches from a thread of its own.
        uri = f"{path.as_uri()}?mode=ro"
        return closing(sqlite3.connect(uri, uri=True, timeout=_LOCK_SECONDS, check_same_thread=False))


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        path = sqlite_path(url)
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise PassingError(f"{path} is locked by a program that writes to it. Run again when it is done.") from None
        raise SourceError(f"SQLite could not read {path}: {error}. Put that right in the file and run again.") from None
