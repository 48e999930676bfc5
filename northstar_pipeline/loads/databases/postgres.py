"""Reads PostgreSQL through COPY, which psycopg passes on without building a Python value for each cell."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import psycopg
import pyarrow as pa

from northstar_pipeline.loads.databases.address import server_address
from northstar_pipeline.loads.databases.selection import SelectedColumn
from northstar_pipeline.loads.databases.server_types import postgres_column
from northstar_pipeline.loads.databases.spool import spooled
from northstar_pipeline.loads.databases.table import DatabaseTable, OpenTable, ReadRequest
from northstar_pipeline.model.database_url import postgres_arguments
from northstar_pipeline.model.errors import NorthstarError, PassingError, SourceError
from northstar_pipeline.model.loads import ForeignKey, SourceTable
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.model.tls import tls_advice

_Connection = psycopg.Connection[tuple[Any, ...]]

# An account's own settings could otherwise change how values are written, or round floats.
_SESSION = """
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres';
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL quote_all_identifiers = off;
    SET LOCAL lock_timeout = '60s'; SET LOCAL idle_in_transaction_session_timeout = 0
"""
# Partitions are left out because their parent holds their rows, and so is what belongs to an extension.
_TABLES = """
    SELECT format('%I.%I', n.nspname, c.relname), n.nspname, c.relname
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
      AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
      AND NOT EXISTS (
        SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e'
      )
    ORDER BY n.nspname <> 'public', n.nspname, c.relname
"""
_QUOTED_NAME = """
    SELECT format('%%I.%%I', n.nspname, c.relname)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = %s::regclass
"""
_COLUMNS = """
    SELECT a.attname, quote_ident(a.attname), format_type(a.atttypid, a.atttypmod), t.typcategory IN ('A', 'C')
    FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
    WHERE a.attrelid = %s::regclass AND a.attnum > 0 AND NOT a.attisdropped
      AND has_column_privilege(a.attrelid, a.attnum, 'SELECT')
    ORDER BY a.attnum
"""
_KEYS = """
    SELECT
      ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey)
            ORDER BY array_position(k.conkey, attnum)),
      (SELECT format('%%I.%%I', n.nspname, c.relname)
       FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = k.confrelid),
      ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = k.confrelid AND attnum = ANY (k.confkey)
            ORDER BY array_position(k.confkey, attnum))
    FROM pg_constraint k
    WHERE k.conrelid = %s::regclass AND k.contype IN ('p', 'f') AND k.conparentid = 0
    ORDER BY k.conname
"""
# Lost connections, conflicts with a replica's recovery, locks, and a server that is shutting down.
_PASSING_STATES = ("08", "40", "55P03", "57P")
# A failure to connect comes with no state code.
_PASSING_REFUSALS = ("starting up", "shutting down", "recovery mode", "too many", "slots are reserved", "unexpectedly")


def table_keys(url: str) -> list[SourceTable]:
    chosen = [name for name in server_address(url).options.get("schema", "").split(",") if name]
    with _connected(url) as connection:
        for schema in chosen:
            if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = %s", [schema]).fetchone():
                raise SourceError(f"The database has no schema {schema}. Correct `schema=` in the source's URL.")
        tables = connection.execute(_TABLES).fetchall()
    home = chosen[0] if chosen else "public"
    return [
        SourceTable(key, name if schema == home else f"{schema}.{name}")
        for key, schema, name in tables
        if not chosen or schema in chosen
    ]


@contextmanager
def snapshot(url: str) -> Iterator[OpenTable]:
    with _connected(url) as connection:
        # The first query fixes the moment that the transaction sees.
        connection.execute("SELECT 1; SAVEPOINT between_tables")
        yield partial(_table, connection)


@contextmanager
def _table(connection: _Connection, key: str) -> Iterator[DatabaseTable]:
    try:
        [(name,)] = connection.execute(_QUOTED_NAME, [key])
        keys = connection.execute(_KEYS, [name]).fetchall()
        yield _Table(
            name,
            tuple(_columns(connection, name)),
            next((tuple(names) for names, parent, _ in keys if parent is None), ()),
            tuple(ForeignKey(tuple(own), parent, tuple(other)) for own, parent, other in keys if parent),
            connection,
        )
    except psycopg.Error as error:
        raise _failure(error, connection) from None
    finally:
        # This frees the table's locks, and clears an error. If the connection is lost, the next table finds out.
        with suppress(psycopg.Error):
            connection.execute("ROLLBACK TO SAVEPOINT between_tables")


@dataclass(frozen=True)
class _Table(DatabaseTable):
    connection: _Connection
    dialect = "postgres"

    @property
    def checksum(self) -> str:
        return f"sum(hashtextextended(ROW({self._selected})::text, 0))"

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(query.encode()).fetchall()

    @contextmanager
    def batches(self, condition: str, request: ReadRequest) -> Iterator[pa.RecordBatchReader]:
        query = f"SELECT {self._selected} FROM {self.name} WHERE {condition}"
        with closing(_lines(self.connection, query)) as lines, spooled(lines, self.columns, request) as batches:
            yield batches

    @property
    def _selected(self) -> str:
        return ", ".join(column.expression for column in self.columns)


def _lines(connection: _Connection, query: str) -> Generator[bytes | bytearray | memoryview, None, None]:
    with connection.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT csv)".encode()) as rows:
        yield from rows


def _columns(connection: _Connection, table: str) -> list[SelectedColumn]:
    declared = connection.execute(_COLUMNS, [table]).fetchall()
    if not declared:
        raise SourceError(f"{table} has no column that the account may read. Grant it SELECT, or leave the table out.")
    # A result's description gives the type underneath a domain, and reading it locks the table against ALTER.
    empty = f"SELECT {', '.join(quoted for _, quoted, _, _ in declared)} FROM {table} LIMIT 0"
    described = connection.execute(empty.encode()).description or ()
    columns = []
    for (name, _, declared_type, is_nested), found in zip(declared, described, strict=True):
        known = psycopg.postgres.types.get(found.type_code)
        base = "nested" if is_nested else known.name if known else "text"
        if base == "timestamp" and not declared_type.startswith("timestamp"):
            # A domain's name would hide that its values have no zone.
            declared_type = "timestamp without time zone"
        columns.append(postgres_column(name, declared_type, base, found.precision, found.scale))
    return columns


@contextmanager
def _connected(url: str) -> Iterator[_Connection]:
    with closing(_connect(url)) as connection:
        try:
            connection.execute(_SESSION)
            yield connection
        except psycopg.Error as error:
            raise _failure(error, connection) from None


def _connect(url: str) -> _Connection:
    settings = postgres_arguments(server_address(url))
    settings.pop("schema", None)
    try:
        return psycopg.connect(psycopg.conninfo.make_conninfo(**settings))
    except psycopg.Error as error:
        if advice := tls_advice("postgresql", error):
            raise SourceError(f"Could not connect to PostgreSQL. {advice}") from None
        kind = PassingError if any(sign in str(error) for sign in _PASSING_REFUSALS) else SourceError
        raise kind(
            f"Could not connect to PostgreSQL: {_cause(error)}. Check that the server is up, and the source's URL."
        ) from None


def _failure(error: psycopg.Error, connection: _Connection) -> NorthstarError:
    if connection.broken or (error.sqlstate or "").startswith(_PASSING_STATES):
        return PassingError(f"PostgreSQL broke off the read: {_cause(error)}. Run again.")
    return SourceError(f"PostgreSQL refused the read: {_cause(error)}. Put that right in the database and run again.")


def _cause(error: psycopg.Error) -> str:
    return redact(error.diag.message_primary or str(error).strip().partition("\n")[0]).rstrip(".")
