"""Working out each imported dataset's columns on empty tables, to learn at once what could not be built."""

from collections.abc import Sequence

import duckdb

from northstar_pipeline.lake.types import refuse_repeats, stored_columns
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.rules import tables_named
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import Column
from northstar_pipeline.service.importing.manifest import NotCarriedError
from northstar_pipeline.warehouses.reading import as_relation


class Schemas:
    """The imported datasets' columns. A database's are unknown before its first load, as are those of its readers."""

    def __init__(self, engine: duckdb.DuckDBPyConnection) -> None:
        self._engine = engine
        self._known: set[Ref] = set()
        self._has_wide_integers = False
        engine.execute("SET enable_external_access = false; CREATE SCHEMA processed; CREATE SCHEMA results")

    def add(self, ref: Ref, columns: Sequence[Column], *, is_stored: bool) -> None:
        if columns:
            kept = stored_columns(columns) if is_stored else columns
            listed = ", ".join(f"CAST(NULL AS {column.type}) AS {quote_name(column.name)}" for column in kept)
            self._engine.execute(f"CREATE VIEW {ref.sql()} AS SELECT {listed}")
            self._known.add(ref)
            self._has_wide_integers |= is_stored and any(column.type == "HUGEINT" for column in columns)

    def may_read_wide_integers(self, sql: str) -> bool:
        """Whether a query may meet a DECIMAL where dbt's DuckDB kept a HUGEINT, which Iceberg lacks."""
        refs = tables_named(sql)
        return bool(refs) and (self._has_wide_integers or not self._known.issuperset(refs))

    def columns_of(self, sql: str) -> list[Column]:
        """The columns of a query that has passed the guard, or none where they cannot be known yet."""
        if not self._known.issuperset(tables_named(sql)):
            return []
        try:
            described = self._engine.execute(f"DESCRIBE FROM {as_relation(sql)}").fetchall()
        except duckdb.Error as error:
            raise NotCarriedError(f"Its SQL does not run here. {str(error).splitlines()[0]}") from error
        columns = [Column(row[0], row[1]) for row in described]
        refuse_repeats(columns)
        return columns


def why_unstorable(columns: Sequence[Column]) -> str | None:
    try:
        stored_columns(columns)
    except SqlError as error:
        return str(error)
    return None
