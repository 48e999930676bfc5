"""MySQL, through PyMySQL."""

import json
import math
from collections.abc import Generator, Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar

import pymysql

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.tables import BOOKKEEPING_PREFIX, Column
from northstar_pipeline.warehouses.mysql import columns, errors, indexes, rights, views
from northstar_pipeline.warehouses.mysql.driver import connect, stop_query, time_limit, unbuffered
from northstar_pipeline.warehouses.remote.marks import OwnerMark
from northstar_pipeline.warehouses.remote.session import (
    BATCH_ROWS,
    STAR,
    Relation,
    Row,
    WarehouseSession,
    blocked_by_foreign_key,
)

if TYPE_CHECKING:
    import pyarrow as pa

_LONGEST_NAME = 64
_LONGEST_COMMENT = 2048
_ALL_ROWS = 2**64 - 1
# Readers queue behind a rename that waits for a lock, so it soon gives up, and is tried again.
_LOCK_SECONDS = 30
# For a server that refuses tables without a key. `SELECT *` and `INSERT` pass over an invisible column.
_HIDDEN_KEY = f"{BOOKKEEPING_PREFIX}row_id bigint unsigned AUTO_INCREMENT PRIMARY KEY INVISIBLE"
_STRICT = "ONLY_FULL_GROUP_BY,STRICT_ALL_TABLES,NO_ZERO_IN_DATE,NO_ZERO_DATE,ERROR_FOR_DIVISION_BY_ZERO"


class MysqlSession(WarehouseSession):
    dialect = "mysql"
    title = "MySQL"
    driver_errors = (pymysql.Error, OSError)
    failing_condition = "UUID_TO_BIN(CONCAT({message}, LEFT(RAND(), 0))) IS NULL"
    null_safe_equality = "{} <=> {}"
    replica_types: ClassVar = {
        "BOOLEAN": "tinyint(1)",
        "INTEGER": "int",
        "BIGINT": "bigint",
        "DOUBLE": "double",
        "DECIMAL": "decimal({precision},{scale})",
        # The default collation would join and group 'a' with 'A' and 'á', which the lake keeps apart.
        "VARCHAR": "longtext COLLATE utf8mb4_0900_bin",
        "UUID": "char(36)",
        "BLOB": "longblob",
        "DATE": "date",
        "TIME": "time(6)",
        "TIMESTAMP": "datetime(6)",
        # MySQL's own timestamp holds only the years 1970 to 2038.
        "TIMESTAMP WITH TIME ZONE": "datetime(6)",
    }

    label = errors.label
    views_over = views.views_over
    missing_read_rights = rights.to_read
    missing_write_rights = rights.to_write

    @staticmethod
    def name_fault(name: str, is_column: bool) -> str | None:
        if 0 < len(name) <= _LONGEST_NAME and not name.endswith(" ") and max(name) <= "\uffff":
            return None
        return f"have 1 to {_LONGEST_NAME} characters, no emoji and no space at the end"

    @staticmethod
    def stored_type(described: str) -> str | None:
        return columns.stored_type(described)

    @staticmethod
    def disturbed(old: Sequence[Column], new: Sequence[Column]) -> set[str]:
        """Return only the removed columns, since a view takes its types afresh at each reading."""
        removed = {column.name for column in old} - {column.name for column in new}
        return removed | {STAR} if removed else removed

    def open(self) -> None:
        self._driver = connect(self.address)
        self.run(
            f"SET time_zone = '+00:00', sql_mode = '{_STRICT}', transaction_isolation = 'READ-COMMITTED', "
            f"max_execution_time = {math.ceil(self.seconds * 1000)}, lock_wait_timeout = {_LOCK_SECONDS}, "
            f"group_concat_max_len = {2**30}, sql_select_limit = {_ALL_ROWS}, net_write_timeout = 600"
        )

    def close(self) -> None:
        if self._driver.open:
            self._driver.close()

    def run(self, sql: str) -> list[Row]:
        with self.labelled(), self._driver.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def describe(self, sql: str) -> tuple[Column, ...]:
        return tuple(column for column, _ in self._columns_with_collations(sql))

    def read(self, sql: str, enough: int | None = None) -> Generator[Sequence[Row], None, None]:
        self.run(f"SET sql_select_limit = {enough or _ALL_ROWS}")
        self.run("START TRANSACTION READ ONLY")
        try:
            with self.labelled(), unbuffered(self._driver, drain=enough is not None) as cursor:
                cursor.execute(sql)
                while len(batch := cursor.fetchmany(BATCH_ROWS)) == BATCH_ROWS:
                    yield batch
            self._refuse_changed_values()
            if batch:
                yield batch
        finally:
            if self._driver.open:
                self.run("ROLLBACK")
                self.run(f"SET sql_select_limit = {_ALL_ROWS}")

    def find(self, target: Target) -> Relation | None:
        named = f"table_schema = {self.text(target.schema)} AND table_name = {self.text(target.table)}"
        if view := self.run(f"SELECT view_definition FROM information_schema.views WHERE {named}"):
            return Relation(True, views.comment_in(view[0][0]))
        table = self.run(f"SELECT table_comment FROM information_schema.tables WHERE {named}")
        return Relation(False, table[0][0]) if table else None

    def unique_keys(self, table: Target) -> list[list[str]]:
        found = self.run(
            "SELECT json_arrayagg(coalesce(column_name, '')) FROM information_schema.statistics WHERE non_unique = 0 "
            f"AND table_schema = {self.text(table.schema)} AND table_name = {self.text(table.table)} "
            "GROUP BY index_name"
        )
        return [json.loads(columns) for (columns,) in found]

    def create_table(self, table: Target, columns: Sequence[Column]) -> None:
        required = self.run("SHOW VARIABLES LIKE 'sql_require_primary_key'") == [("sql_require_primary_key", "ON")]
        definitions = self.definitions(columns) + (f", {_HIDDEN_KEY}" if required else "")
        self.run(f"CREATE TABLE {self.path(table)} ({definitions}) ENGINE = InnoDB CHARSET = utf8mb4")

    def create_table_as(self, table: Target, sql: str) -> None:
        """CREATE TABLE AS would choose other types than the query has, and add NOT NULL and defaults."""
        stored = [
            Column(column.name, columns.stored_type(column.type) + (f" COLLATE {collation}" if collation else ""))
            for column, collation in self._columns_with_collations(sql)
        ]
        self.create_table(table, stored)
        self.insert(table, stored, sql)

    def insert(self, table: Target, columns: Sequence[Column], sql: str) -> None:
        with time_limit(self):
            super().insert(table, columns, sql)

    def drop_leftover(self, table: Target) -> None:
        """Stop a dead build's statement, which the server goes on with, and then drop its table."""
        writing = self.text(f"INSERT INTO {self.path(table)} ")
        for (id_,) in self.run(f"SELECT id FROM information_schema.processlist WHERE instr(info, {writing}) = 1"):
            with self.labelled():
                stop_query(self._driver, id_)
        self.drop(table)

    def load(self, table: Target, batches: Iterable["pa.RecordBatch"]) -> None:
        """Many rows to a statement. LOAD DATA LOCAL is off by default, and cuts values even in strict mode."""
        from northstar_pipeline.warehouses.mysql.inserts import insert_statements

        with self.labelled():
            self._driver.begin()
            for batch in batches:
                for statement in insert_statements(self.path(table), batch):
                    self.run(statement)
            self._driver.commit()

    def swap(self, staging: Target, target: Target, mark: OwnerMark, replaces: bool) -> None:
        new, current = self.path(staging), self.path(target)
        self.put_mark(staging, mark)
        if replaces:
            self._refuse_foreign_keys(target)
            indexes.copy_additions(self, target, staging)
            aside = self.path(Target(staging.schema, f"{staging.table}_old"))
            self.run(f"RENAME TABLE {current} TO {aside}, {new} TO {current}, {aside} TO {new}")
        else:
            self.run(f"RENAME TABLE {new} TO {current}")

    def put_mark(self, table: Target, mark: OwnerMark) -> None:
        self.run(f"ALTER TABLE {self.path(table)} COMMENT = {self.text(mark.comment(_LONGEST_COMMENT))}")

    def put_view(self, target: Target, sql: str, mark: OwnerMark) -> None:
        """A replacement would otherwise lend the account's rights to readers who had to have their own."""
        named = f"table_schema = {self.text(target.schema)} AND table_name = {self.text(target.table)}"
        found = self.run(f"SELECT security_type FROM information_schema.views WHERE {named}")
        security = "INVOKER" if found == [("INVOKER",)] else "DEFINER"
        self.run(f"CREATE OR REPLACE SQL SECURITY {security} VIEW {self.path(target)} AS {views.marked(sql, mark)}")

    def _columns_with_collations(self, sql: str) -> list[tuple[Column, str | None]]:
        # Otherwise every text is reported in the connection's collation.
        self.run("SET character_set_results = NULL")
        try:
            with self.labelled(), self._driver.cursor() as cursor:
                cursor.execute(f"SELECT * FROM ({sql}\n) AS described LIMIT 0")
                # The public description leaves out the flags and the collation.
                fields = cursor._result.fields
        finally:
            if self._driver.open:
                self.run("SET character_set_results = utf8mb4")
        return columns.of_fields(self, fields)

    def _refuse_foreign_keys(self, target: Target) -> None:
        """Refuse a table that a foreign key refers to, since the key would follow the old rows through the rename."""
        found = self.run(
            "SELECT table_schema, table_name FROM information_schema.key_column_usage "
            f"WHERE referenced_table_schema = {self.text(target.schema)} "
            f"AND referenced_table_name = {self.text(target.table)}"
        )
        if found:
            raise blocked_by_foreign_key(str(Target(*found[0])), target)

    def _refuse_changed_values(self) -> None:
        """A SELECT only warns where it made up a value, such as 0 for 'abc'. A build would fail there."""
        for _, code, message in self.run("SHOW WARNINGS"):
            if code in errors.CHANGED_VALUES:
                raise self.failure(SqlError, message)


SESSION = MysqlSession
