"""Snowflake, through its own connector."""

import math
import os
import re
from collections.abc import Generator, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import snowflake.connector

from northstar_pipeline.model.database_url import CONNECT_SECONDS, DatabaseUrl
from northstar_pipeline.model.errors import SettingsError, TargetError
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.tables import Column
from northstar_pipeline.warehouses.remote.definitions import view_over
from northstar_pipeline.warehouses.remote.marks import OwnerMark
from northstar_pipeline.warehouses.remote.session import BATCH_ROWS, STAR, Relation, Row, View, WarehouseSession
from northstar_pipeline.warehouses.snowflake import columns, errors, rights

if TYPE_CHECKING:
    import pyarrow as pa

_LONGEST_NAME = 255
_NUMBER_OPTIONS = ("port", "login_timeout")
_ATTEMPTS = 3
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"[^"]*\"""", re.DOTALL)
_AS = re.compile(r"\bAS\b", re.IGNORECASE)
_POLICY = re.compile(r"\bWITH ((?:\w+ ){1,2}POLICY)\b", re.IGNORECASE)
_TAG = re.compile(r"\bTAG\s*\(", re.IGNORECASE)
_SECURE = re.compile(r"\bSECURE VIEW\b", re.IGNORECASE)


class SnowflakeSession(WarehouseSession):
    dialect = "snowflake"
    title = "Snowflake"
    driver_errors = (snowflake.connector.Error,)
    replica_types: ClassVar = {
        "BOOLEAN": "BOOLEAN",
        "INTEGER": "NUMBER(38,0)",
        "BIGINT": "NUMBER(38,0)",
        "DOUBLE": "FLOAT",
        "DECIMAL": "NUMBER({precision},{scale})",
        "VARCHAR": "VARCHAR",
        "UUID": "VARCHAR",
        "BLOB": "BINARY",
        "DATE": "DATE",
        "TIME": "TIME",
        "TIMESTAMP": "TIMESTAMP_NTZ",
        "TIMESTAMP WITH TIME ZONE": "TIMESTAMP_TZ",
    }

    label = errors.label
    missing_entry_rights = rights.to_enter
    missing_read_rights = rights.to_read
    missing_write_rights = rights.to_write

    @staticmethod
    def fold(name: str) -> str:
        """Put an ASCII name in capitals. Any other can only be written in quotes, so it stays as it is."""
        return name.upper() if name.isascii() else name

    @staticmethod
    def name_fault(name: str, is_column: bool) -> str | None:
        return None if 0 < len(name) <= _LONGEST_NAME else f"have 1 to {_LONGEST_NAME} characters"

    @staticmethod
    def disturbed(old: Sequence[Column], new: Sequence[Column]) -> set[str]:
        """Also count any new column or order, since a view's `*` is expanded at each reading and must stay the same."""
        return WarehouseSession.disturbed(old, new) | ({STAR} if old and list(old) != list(new) else set())

    def open(self) -> None:
        if self.address.database is None:
            raise SettingsError(
                f"The URL of {self.address.owner} names no database. "
                "Write snowflake://user@account/database?warehouse=name&private_key_file=/path/to/key.p8."
            )
        # Unless told, the connector probes clouds' metadata addresses and reports what it finds.
        os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
        parameters = {
            "TIMEZONE": "UTC",
            "STATEMENT_TIMEOUT_IN_SECONDS": math.ceil(self.seconds),
            "QUOTED_IDENTIFIERS_IGNORE_CASE": False,
            "ROWS_PER_RESULTSET": 0,
            "QUERY_TAG": "northstar",
        }
        # Left to itself, the connector sends a statement again, or waits for its result, for ever.
        limits = {"retry_max_attempts": _ATTEMPTS, "query_timeout": math.ceil(self.seconds) + 2 * CONNECT_SECONDS}
        self._driver = snowflake.connector.connect(**limits | login_arguments(self.address, **parameters))

    def close(self) -> None:
        self._driver.close()

    def run(self, sql: str) -> list[Row]:
        with self.labelled(), self._driver.cursor() as cursor:
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()]

    def show(self, objects: str) -> list[dict[str, Any]]:
        """By column name, since Snowflake adds columns in the middle."""
        with self.labelled(), self._driver.cursor(snowflake.connector.DictCursor) as cursor:
            cursor.execute(f"SHOW {objects}")
            return list(cursor.fetchall())

    def describe(self, sql: str) -> tuple[Column, ...]:
        with self.labelled(), self._driver.cursor() as cursor:
            return tuple(columns.of_field(field) for field in cursor.describe(sql) or ())

    def read(self, sql: str, enough: int | None = None) -> Generator[Sequence[Row], None, None]:
        with self.labelled(), self._driver.cursor() as cursor:
            cursor.execute(sql)
            while batch := cursor.fetchmany(min(enough or BATCH_ROWS, BATCH_ROWS)):
                yield [tuple(map(columns.in_utc, row)) for row in batch]

    def find(self, target: Target) -> Relation | None:
        found = self.run(
            "SELECT table_type = 'VIEW', comment FROM information_schema.tables "
            f"WHERE table_schema = {self.text(target.schema)} AND table_name = {self.text(target.table)}"
        )
        return Relation(*found[0]) if found else None

    def views_over(self, target: Target) -> list[View]:
        """Find the views by SHOW, since the information schema gives a definition only to its owner."""
        found = {Target(row["schema_name"], row["name"]): row for row in self.show("VIEWS IN DATABASE")}
        views = (
            view_over(target, view, row["text"], OwnerMark.read(row["comment"], view), self.dialect)
            for view, row in found.items()
            if target.table.upper() in (row["text"] or "").upper().replace('""', '"')
        )
        return [view for view in views if view]

    def create_table(self, table: Target, columns: Sequence[Column]) -> None:
        self.run(f"CREATE TRANSIENT TABLE {self.path(table)} ({self.definitions(columns)})")

    def create_table_as(self, table: Target, sql: str) -> None:
        """A transient table costs no fail-safe storage after it is dropped."""
        self.run(f"CREATE TRANSIENT TABLE {self.path(table)} {self._column_list(sql)} AS {sql}")

    def load(self, table: Target, batches: Iterable["pa.RecordBatch"]) -> None:
        from northstar_pipeline.warehouses.snowflake.loading import load

        load(self, table, batches)

    def swap(self, staging: Target, target: Target, mark: OwnerMark, replaces: bool) -> None:
        """Replace the target by a copy. SWAP WITH and CLONE would give it the staged table's grants, not its own."""
        kept = self._copied("TABLE", target, self.columns_of(staging)) if replaces else ""
        self._create(f"TABLE {self.path(target)}", f"SELECT * FROM {self.path(staging)}", mark, kept)

    def put_view(self, target: Target, sql: str, mark: OwnerMark) -> None:
        kept = self._copied("VIEW", target, self.describe(sql)) if self.find(target) else ""
        kind = "SECURE VIEW" if kept and _SECURE.search(self._declaration("VIEW", target)) else "VIEW"
        self._create(f"{kind} {self.path(target)} {self._column_list(sql)}", sql, mark, kept)

    def _copied(self, kind: str, target: Target, new: Sequence[Column]) -> str:
        """Return the clauses that keep its grants and tags, or refuse a replacement that would bare data."""
        declaration = self._declaration(kind, target)
        if found := _POLICY.search(declaration):
            raise TargetError(
                f"{target} has a {found[1].lower()}, which a rebuild would remove, so it keeps its last rows. "
                "Move the policy to a view of your own over it, and grant that view in its place."
            )
        if _TAG.search(declaration):
            tagged = self.run(
                "SELECT column_name FROM TABLE(information_schema.tag_references_all_columns("
                f"{self.text(self.path(target))}, 'table')) WHERE level = 'COLUMN'"
            )
            if lost := sorted({name for (name,) in tagged} - {column.name for column in new}):
                raise TargetError(
                    f"{target} would lose the column {lost[0]} and its tags, which may mask it, so it keeps its last "
                    "rows. Keep the column's name, or have its tags unset first."
                )
        # Snowflake documents COPY TAGS for tables, so a view gets it only where it has tags to lose.
        return "COPY GRANTS COPY TAGS" if kind == "TABLE" or _TAG.search(declaration) else "COPY GRANTS"

    def _declaration(self, kind: str, target: Target) -> str:
        """Return its DDL without the query and quoted text. That also shows policies which the role may not see."""
        [(definition,)] = self.run(f"SELECT GET_DDL('{kind}', {self.text(self.path(target))})")
        return _AS.split(_QUOTED.sub(" ", definition), maxsplit=1)[0]

    def _column_list(self, sql: str) -> str:
        """Write the query's column list, without which Snowflake refuses an expression that has no alias."""
        return f"({', '.join(self.name(column.name) for column in self.describe(sql))})"

    def _create(self, named: str, sql: str, mark: OwnerMark, kept: str) -> None:
        """`kept` is what a replacement copies. With COPY GRANTS, a new object would lack its schema's future grants."""
        create = f"CREATE OR REPLACE {named} {kept}" if kept else f"CREATE {named}"
        self.run(f"{create} COMMENT = {self.text(mark.comment())} AS {sql}")


def login_arguments(address: DatabaseUrl, **parameters: object) -> dict[str, Any]:
    """Return the connector's arguments. The URL's options are its own, such as `role` and `private_key_file`."""
    database, _, schema = (address.database or "").partition("/")
    given = {"account": address.host, "user": address.user, "password": address.password, "port": address.port}
    numbers = {name: address.number(name) for name in _NUMBER_OPTIONS if name in address.options}
    arguments: dict[str, Any] = given | {"database": database, "schema": schema} | address.options | numbers
    return {
        "login_timeout": CONNECT_SECONDS,
        # Only the primary role may create, and a view reads with its owner's rights alone.
        "secondary_roles": "NONE",
        "session_parameters": parameters | {"CLIENT_TELEMETRY_ENABLED": False},
        "enable_server_session_keep_alive_auto_detection": False,
        "client_out_of_band_telemetry_enabled": False,
    } | {name: value for name, value in arguments.items() if value}


SESSION = SnowflakeSession
