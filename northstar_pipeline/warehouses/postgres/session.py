"""PostgreSQL, through psycopg."""

import json
import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

import psycopg
from psycopg import generators
from psycopg.errors import Diagnostic, error_from_result
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from northstar_pipeline.model.database_url import postgres_arguments
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.tables import Column
from northstar_pipeline.warehouses.postgres import errors, functions, rights, tables, values, views
from northstar_pipeline.warehouses.postgres.patching import PatchedInPlace
from northstar_pipeline.warehouses.remote.marks import OwnerMark
from northstar_pipeline.warehouses.remote.session import BATCH_ROWS, Relation, Row, WarehouseSession

if TYPE_CHECKING:
    import pyarrow as pa

    from northstar_pipeline.warehouses.remote.patching import Patch

_LONGEST_NAME = 63
_NAME_WAS_CUT = "42622"
# Readers queue behind a change of columns that waits for a lock, so it soon gives up, and is tried again.
_LOCK_SECONDS = 30
_READABLE_KINDS = "('r', 'p', 'v', 'm', 'f')"


class PostgresSession(WarehouseSession):
    dialect = "postgres"
    title = "PostgreSQL"
    driver_errors = (psycopg.Error,)
    views_follow_renames = True
    # IS NOT DISTINCT FROM cannot be hashed, so it would compare every pair of rows.
    null_safe_equality = "ARRAY[{}] = ARRAY[{}]"
    replica_types: ClassVar = {
        "BOOLEAN": "boolean",
        "INTEGER": "integer",
        "BIGINT": "bigint",
        "DOUBLE": "double precision",
        "DECIMAL": "numeric({precision},{scale})",
        "VARCHAR": "text",
        "UUID": "uuid",
        "BLOB": "bytea",
        "DATE": "date",
        "TIME": "time",
        "TIMESTAMP": "timestamp",
        "TIMESTAMP WITH TIME ZONE": "timestamptz",
    }

    label = errors.label
    views_over = views.views_over
    missing_read_rights = rights.to_read
    missing_write_rights = rights.to_write
    put_view = views.put_view
    detach = views.detach

    @staticmethod
    def fold(name: str) -> str:
        return name.encode().lower().decode()

    @staticmethod
    def name_fault(name: str, is_column: bool) -> str | None:
        return None if 0 < len(name.encode()) <= _LONGEST_NAME else f"have 1 to {_LONGEST_NAME} bytes"

    @staticmethod
    def stored_type(described: str) -> str | None:
        return None if described in ("record", "record[]", "void", "cstring") else described

    def open(self) -> None:
        conninfo = psycopg.conninfo.make_conninfo(**postgres_arguments(self.address))
        self._driver = psycopg.connect(conninfo, autocommit=True, prepare_threshold=None)
        self._cut_names: list[str] = []
        self._parse_trees: list[str] = []
        self._driver.add_notice_handler(self._notice)
        values.read_exactly(self._driver)
        self.run(
            "SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'iso_8601'; SET extra_float_digits = 3; "
            "SET standard_conforming_strings = on; SET client_min_messages = notice; "
            f"SET statement_timeout = {math.ceil(self.seconds * 1000)}; SET lock_timeout = '{_LOCK_SECONDS}s'"
        )

    def close(self) -> None:
        self._driver.close()

    def run(self, sql: str) -> list[Row]:
        with self.labelled():
            cursor = self._driver.execute(sql.encode())
            return cursor.fetchall() if cursor.description else []

    def describe(self, sql: str) -> tuple[Column, ...]:
        suspects = functions.suspects(self, sql)
        # The transaction keeps the locks, so that no column changes between the two steps.
        with self.labelled(), self._driver.transaction(force_rollback=True):
            if suspects:
                self.run(functions.SHOW_PARSE_TREES)
            self._cut_names.clear()
            self._parse_trees.clear()
            self._driver.pgconn.send_prepare(b"", sql.encode())
            self._reply()
            self._driver.pgconn.send_describe_prepared(b"")
            result = self._reply()
            trees = list(self._parse_trees)
        functions.refuse_calls(suspects, trees)
        if self._cut_names:
            raise SqlError(f"PostgreSQL would cut a name to {_LONGEST_NAME} bytes: {self._cut_names[0]}. Shorten it.")
        fields = range(result.nfields)
        if not fields:
            raise SqlError("The query has no columns. Select at least one.")
        spellings = ", ".join(f"format_type({result.ftype(field)}, {result.fmod(field)})" for field in fields)
        types = self.run(f"SELECT {spellings}")[0]
        return tuple(Column((result.fname(field) or b"").decode(), types[field]) for field in fields)

    def read(self, sql: str, enough: int | None = None) -> Generator[Sequence[Row], None, None]:
        limited = sql if enough is None else f"SELECT * FROM ({sql}\n) AS limited LIMIT {enough}"
        chunk = BATCH_ROWS if psycopg.capabilities.has_stream_chunked() else 1
        with self.labelled(), self._driver.transaction(force_rollback=True):
            self._driver.execute("SET TRANSACTION READ ONLY")
            with closing(self._driver.cursor().stream(limited.encode(), size=chunk)) as rows:  # type: ignore[type-var]
                while batch := list(islice(rows, BATCH_ROWS)):
                    yield batch

    def has_schema(self, schema: str) -> bool:
        return bool(self.run(f"SELECT 1 FROM pg_namespace WHERE nspname = {self.text(schema)}::text"))

    def tables_in(self, schema: str) -> list[str]:
        found = self.run(
            "SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
            f"WHERE nspname = {self.text(schema)}::text AND relkind IN {_READABLE_KINDS} AND NOT relispartition"
        )
        return [name for (name,) in found]

    def find(self, target: Target) -> Relation | None:
        found = self.run(
            "SELECT relkind = 'v', obj_description(oid, 'pg_class'), oid::text "
            f"FROM pg_class WHERE oid = {tables.oid(target)}"
        )
        return Relation(*found[0]) if found else None

    def unique_keys(self, table: Target) -> list[list[str]]:
        found = self.run(
            "SELECT array_to_json(ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = indrelid "
            f"AND attnum = ANY (indkey)))::text FROM pg_index WHERE indrelid = {tables.oid(table)} "
            "AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL"
        )
        return [json.loads(columns) for (columns,) in found]

    def create_table(self, table: Target, columns: Sequence[Column]) -> None:
        """Stage unlogged, so that no publication sends subscribers the rows of a table that they lack."""
        self.run(f"CREATE UNLOGGED TABLE {self.path(table)} ({self.definitions(columns)})")

    def create_table_as(self, table: Target, sql: str) -> None:
        """The server finishes a dead build's statement, which on its own would commit after the next run's sweep."""
        with self.atomically():
            self.run(f"CREATE UNLOGGED TABLE {self.path(table)} AS {sql}")

    def load(self, table: Target, batches: Iterable["pa.RecordBatch"]) -> None:
        from northstar_pipeline.warehouses.postgres.copying import as_csv

        statement = f"COPY {self.path(table)} FROM STDIN (FORMAT csv)".encode()
        with self.labelled(), self._driver.cursor().copy(statement) as copy:
            for batch in batches:
                copy.write(as_csv(batch))

    def swap(self, staging: Target, target: Target, mark: OwnerMark, replaces: bool) -> None:
        if replaces:
            tables.refill(self, staging, target)
        else:
            self.run(f"ALTER TABLE {self.path(staging)} SET LOGGED")
            self.run(f"ALTER TABLE {self.path(staging)} RENAME TO {self.name(target.table)}")
        self.put_mark(target, mark)
        self.run(f"ANALYZE {self.path(target)}")

    def patched(self, patch: "Patch") -> PatchedInPlace:
        return PatchedInPlace(patch)

    @contextmanager
    def atomically(self) -> Iterator[None]:
        with self.labelled(), self._driver.transaction():
            yield

    def _reply(self) -> PGresult:
        """Wait for the server's reply. libpq's blocking calls would hold up every other thread meanwhile."""
        result: PGresult = self._driver.wait(generators.execute(self._driver.pgconn))[0]
        if result.status != ExecStatus.COMMAND_OK:
            raise error_from_result(result)
        return result

    def _notice(self, notice: Diagnostic) -> None:
        if notice.sqlstate == _NAME_WAS_CUT:
            self._cut_names.append(notice.message_primary or "")
        elif (notice.message_detail or "").lstrip().startswith("{QUERY"):
            self._parse_trees.append(notice.message_detail or "")


SESSION = PostgresSession
