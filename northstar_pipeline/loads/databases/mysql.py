"""Reads MySQL. The server joins each row into one CSV line, because PyMySQL spends its time on each field."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import pyarrow as pa
import pymysql
from pymysql.cursors import SSCursor

from northstar_pipeline.loads.databases.address import server_address
from northstar_pipeline.loads.databases.selection import SelectedColumn
from northstar_pipeline.loads.databases.server_types import mysql_column
from northstar_pipeline.loads.databases.spool import spooled
from northstar_pipeline.loads.databases.table import DatabaseTable, OpenTable, ReadRequest
from northstar_pipeline.model.database_url import mysql_arguments
from northstar_pipeline.model.errors import PassingError, SourceError
from northstar_pipeline.model.loads import ForeignKey, SourceTable
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tls import tls_advice

_SESSION = (
    # A server's own `sql_select_limit` would cut every table short without a word.
    "SET time_zone = '+00:00', sql_mode = '', sql_select_limit = 18446744073709551615, "
    "net_write_timeout = 600, lock_wait_timeout = 60, wait_timeout = 86400",
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
)
_TABLES = "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() ORDER BY 1"
_COLUMNS = """
    SELECT column_name, column_type, data_type, numeric_precision, numeric_scale FROM information_schema.columns
    WHERE table_schema = DATABASE() AND table_name = %s AND FIND_IN_SET('select', privileges) ORDER BY ordinal_position
"""
_KEYS = """
    SELECT constraint_name, column_name, referenced_table_name, referenced_column_name
    FROM information_schema.key_column_usage
    WHERE table_schema = DATABASE() AND table_name = %s
      AND (constraint_name = 'PRIMARY' OR referenced_table_schema = table_schema)
    ORDER BY constraint_name, ordinal_position
"""
_SILENT_SECONDS = 3600
# Too many connections, shutdown, locks, a killed or lost connection, and a table that was altered meanwhile.
_PASSING_CODES = (1040, 1053, 1205, 1213, 1317, 1412, 1927, 2006, 2013, 2055, 4031)


class _Lines(SSCursor):
    """An unbuffered cursor that can be dropped midway. PyMySQL's own would first read the rest of the table."""

    _result: Any

    def abandon(self) -> bool:
        """Whether rows were left unread, after which the connection is of no more use."""
        is_midway = self._result is not None and bool(self._result.unbuffered_active)
        if is_midway:
            self._result.unbuffered_active = False
        return is_midway


def table_keys(url: str) -> list[SourceTable]:
    with _connected(url) as cursor:
        return [SourceTable(name, name) for (name,) in _rows(cursor, _TABLES)]


@contextmanager
def snapshot(url: str) -> Iterator[OpenTable]:
    with _connected(url) as cursor:
        cursor.execute("SAVEPOINT between_tables")
        yield partial(_table, cursor)


@contextmanager
def _table(cursor: _Lines, key: str) -> Iterator[DatabaseTable]:
    name = quote_name(key, "mysql")
    try:
        # This locks the table against ALTER, and says why if it is missing or a broken view.
        _rows(cursor, f"SELECT 1 FROM {name} LIMIT 0")
        columns = tuple(mysql_column(*row) for row in _rows(cursor, _COLUMNS, key))
        keys = _rows(cursor, _KEYS, key)
        primary_key = tuple(column for _, column, parent, _ in keys if parent is None)
        yield _Table(name, columns, primary_key, tuple(_foreign_keys(keys)), cursor)
    except pymysql.Error as error:
        raise _failure(error, "MySQL did not finish the read", "Put that right and run again") from None
    finally:
        # This frees the table's lock. If the connection is closed or lost, the next table finds out.
        with suppress(pymysql.Error):
            if cursor.abandon():
                cursor.connection.close()
            cursor.execute("ROLLBACK TO SAVEPOINT between_tables")


@dataclass(frozen=True)
class _Table(DatabaseTable):
    cursor: SSCursor
    dialect = "mysql"

    @property
    def checksum(self) -> str:
        return f"sum(CAST(CONV(LEFT(SHA2({_csv_line(self.columns)}, 256), 16), 16, 10) AS UNSIGNED))"

    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        return _rows(self.cursor, query)

    def batches(self, condition: str, request: ReadRequest) -> AbstractContextManager[pa.RecordBatchReader]:
        self.cursor.execute(f"SELECT {_csv_line(self.columns)} FROM {self.name} WHERE {condition}")
        return spooled(_lines(self.cursor, self.name), self.columns, request)


def _rows(cursor: SSCursor, query: str, *values: str) -> list[tuple[Any, ...]]:
    cursor.execute(query, values or None)
    return [tuple(v.decode() if isinstance(v, bytes) else v for v in row) for row in cursor.fetchall()]


def _csv_line(columns: Sequence[SelectedColumn]) -> str:
    # IFNULL and CONCAT_WS would hide the NULL that a function returns when its result is too long.
    # IS NULL can be true of a zero date.
    fields = []
    for column in columns:
        value = column.expression
        if pa.types.is_string(column.type) or pa.types.is_binary(column.type):
            value = f"""'"', REPLACE({value}, '"', '""'), '"'"""
        fields.append(f"IF({quote_name(column.name, 'mysql')} <=> NULL, '', CONCAT({value}))")
    return "CAST(CONCAT({}, '\\n') AS BINARY)".format(", ',', ".join(fields))


def _lines(cursor: SSCursor, table: str) -> Iterator[bytes]:
    for (line,) in cursor.fetchall_unbuffered():
        if line is None:
            raise SourceError(
                f"A row of {table} is longer, as text, than the server's max_allowed_packet. Raise that setting."
            )
        yield line


def _foreign_keys(keys: Sequence[tuple[Any, ...]]) -> Iterator[ForeignKey]:
    for (_, parent), parts in groupby(keys, lambda row: (row[0], row[2])):
        if parent is not None:
            _, columns, _, parent_columns = zip(*parts, strict=True)
            yield ForeignKey(columns, parent, parent_columns)


@contextmanager
def _connected(url: str) -> Iterator[_Lines]:
    try:
        connection = pymysql.connect(**_settings(url))
    except (pymysql.Error, OSError) as error:
        if advice := tls_advice("mysql", error):
            raise SourceError(f"Could not connect to MySQL. {advice}") from None
        raise _failure(error, "Could not connect to MySQL", "Check that the server is up, and the URL") from None
    cursor = _Lines(connection)
    try:
        for statement in _SESSION:
            cursor.execute(statement)
        yield cursor
    except pymysql.Error as error:
        raise _failure(error, "MySQL did not finish the read", "Put that right and run again") from None
    finally:
        cursor.abandon()
        if connection.open:
            connection.close()


def _settings(url: str) -> dict[str, Any]:
    address = server_address(url)
    if address.database is None:
        raise SourceError("The MySQL URL names no database. End it with one, as in mysql://user@host/shop.")
    return mysql_arguments(address) | {"read_timeout": _SILENT_SECONDS}


def _failure(error: Exception, what: str, next_step: str) -> PassingError | SourceError:
    code, cause = error.args if len(error.args) == 2 else (None, error)
    if code in _PASSING_CODES or isinstance(error, pymysql.InterfaceError):
        return PassingError(redact(f"{what}: {cause}. Run again."))
    return SourceError(redact(f"{what}: {cause}. {next_step}."))
