"""ClickHouse, through clickhouse-connect: a server over HTTP, or the embedded chdb."""

from collections.abc import Generator, Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar

from clickhouse_connect.driver.exceptions import ClickHouseError
from urllib3.exceptions import HTTPError

from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import split_type
from northstar_pipeline.warehouses.clickhouse import errors, indexes, rights
from northstar_pipeline.warehouses.clickhouse.driver import EXACT, connect, is_cloud, python_rows
from northstar_pipeline.warehouses.remote.definitions import view_over
from northstar_pipeline.warehouses.remote.marks import OwnerMark
from northstar_pipeline.warehouses.remote.session import Relation, Row, View, WarehouseSession

if TYPE_CHECKING:
    import pyarrow as pa

# A table's name becomes a file's, in which any other character takes three bytes for each of its own.
_LONGEST_NAME = 100
# ClickHouse Cloud makes this a SharedMergeTree.
_ENGINE = "ENGINE = MergeTree ORDER BY tuple()"


class ClickhouseSession(WarehouseSession):
    dialect = "clickhouse"
    title = "ClickHouse"
    driver_errors = (ClickHouseError, HTTPError, ValueError, OverflowError)
    failing_condition = "throwIf(materialize(1), {message})"
    replica_types: ClassVar = {
        "BOOLEAN": "Nullable(Bool)",
        "INTEGER": "Nullable(Int32)",
        "BIGINT": "Nullable(Int64)",
        "DOUBLE": "Nullable(Float64)",
        "DECIMAL": "Nullable(Decimal({precision}, {scale}))",
        "VARCHAR": "Nullable(String)",
        "UUID": "Nullable(UUID)",
        "BLOB": "Nullable(String)",
        "DATE": "Nullable(Date32)",
        "TIME": "Nullable(Time64(6))",
        # Without a zone, each reader would see the time moved into the server's.
        "TIMESTAMP": "Nullable(DateTime64(6, 'UTC'))",
        "TIMESTAMP WITH TIME ZONE": "Nullable(DateTime64(6, 'UTC'))",
    }

    label = errors.label
    missing_read_rights = rights.to_read

    @staticmethod
    def name_fault(name: str, is_column: bool) -> str | None:
        return None if name and (is_column or len(name) <= _LONGEST_NAME) else f"have 1 to {_LONGEST_NAME} characters"

    @staticmethod
    def stored_type(described: str) -> str | None:
        unstorable = "(Nothing)" in described or split_type(described)[0].startswith("interval")
        return None if unstorable else described

    def open(self) -> None:
        self._driver = connect(self.address, self.seconds, self.writes)

    def close(self) -> None:
        self._driver.close()

    def run(self, sql: str) -> list[Row]:
        with self.labelled():
            if sql.startswith(("SELECT", "DESCRIBE")):
                return [tuple(row) for row in self._driver.query(sql).result_rows]
            return [(self._driver.command(sql),)]

    def describe(self, sql: str) -> tuple[Column, ...]:
        return tuple(Column(name, kind) for name, kind, *_ in self.run(f"DESCRIBE ({sql}\n)"))

    def read(self, sql: str, enough: int | None = None) -> Generator[Sequence[Row], None, None]:
        with (
            self.labelled(),
            self._driver.query_column_block_stream(f"{sql}\n", query_formats={"FixedString": "string"}) as blocks,
        ):
            for block in blocks:
                yield python_rows(block)

    def has_schema(self, schema: str) -> bool:
        return bool(self.run(f"SELECT 1 FROM system.databases WHERE name = {self.text(schema)}"))

    def tables_in(self, schema: str) -> list[str]:
        found = self.run(f"SELECT name FROM system.tables WHERE database = {self.text(schema)}")
        return [name for (name,) in found if not name.startswith(".inner")]

    def find(self, target: Target) -> Relation | None:
        found = self.run(
            "SELECT engine, comment FROM system.tables "
            f"WHERE database = {self.text(target.schema)} AND name = {self.text(target.table)}"
        )
        return Relation(found[0][0] == "View", found[0][1]) if found else None

    def views_over(self, target: Target) -> list[View]:
        found = self.run(
            "SELECT database, name, as_select, comment FROM system.tables "
            f"WHERE engine LIKE '%View' AND position(as_select, {self.text(target.table)}) > 0"
        )
        views = (
            view_over(target, Target(schema, name), sql, OwnerMark.read(comment, Target(schema, name)), self.dialect)
            for schema, name, sql, comment in found
        )
        return [view for view in views if view]

    def missing_write_rights(self, target: Target, view: bool) -> list[Problem]:
        return rights.to_write(self, target, view, is_cloud(self._driver))

    def create_schema(self, schema: str) -> None:
        self.run(f"CREATE DATABASE IF NOT EXISTS {self.name(schema)}")

    def create_table(self, table: Target, columns: Sequence[Column]) -> None:
        self.run(f"CREATE TABLE {self.path(table)} ({self.definitions(columns)}) {_ENGINE}")

    def create_table_as(self, table: Target, sql: str) -> None:
        self.create_table(table, self.describe(sql))
        self.run(f"INSERT INTO {self.path(table)} SELECT * FROM ({sql}\n)")

    def load(self, table: Target, batches: Iterable["pa.RecordBatch"]) -> None:
        from northstar_pipeline.warehouses.clickhouse.loading import load

        with self.labelled():
            load(self, self._driver, table, batches)

    def swap(self, staging: Target, target: Target, mark: OwnerMark, replaces: bool) -> None:
        new, current = self.path(staging), self.path(target)
        if replaces:
            indexes.copy_additions(self, target, staging)
        self.put_mark(staging, mark)
        self.run(f"EXCHANGE TABLES {new} AND {current}" if replaces else f"RENAME TABLE {new} TO {current}")

    def put_mark(self, table: Target, mark: OwnerMark) -> None:
        self.run(f"ALTER TABLE {self.path(table)} MODIFY COMMENT {self.text(mark.comment())}")

    def put_view(self, target: Target, sql: str, mark: OwnerMark) -> None:
        # A view runs under its reader's settings, unless it has its own.
        settings = ", ".join(f"{name} = {self.text(value)}" for name, value in EXACT.items())
        self.run(
            f"CREATE OR REPLACE VIEW {self.path(target)} AS (SELECT * FROM ({sql}\n) SETTINGS {settings}) "
            f"COMMENT {self.text(mark.comment())}"
        )


SESSION = ClickhouseSession
