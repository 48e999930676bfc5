"""Fitting a source's rows to the columns of a table that keeps its earlier rows."""

from collections.abc import Sequence

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.named_table import NamedTable
from northstar_pipeline.loads.protections import how_to_reload
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import RefusedLoadError, WayOut
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import Column

_EXACT = ("INTEGER", "BIGINT", "DECIMAL")
_WIDENINGS = (("INTEGER", "BIGINT"), ("FLOAT", "DOUBLE"))


def conformed(table: NamedTable, columns: Sequence[Column], dataset: Dataset, connection: LakeConnection) -> str:
    """The source's rows as the table's `columns`, followed by any new ones."""
    given = {column.name: column for column in connection.describe(table.sql)} if table.columns else {}
    values = {}
    for stored in columns:
        name = quote_name(stored.name)
        if (column := given.pop(stored.name, None)) is None:
            if table.reading.rows and not (table.reading.sparse or stored.is_bookkeeping):
                raise _incompatible(table, dataset, f"no longer has the column {stored.name}")
            values[name] = f"CAST(NULL AS {stored.type})"
        elif kind := _common_type(column, stored, table.sql, connection):
            values[name] = f"CAST({name} AS {kind})"
        else:
            raise _incompatible(table, dataset, f"now has {stored.name} as {column.type}, not {stored.type}")
    new = [quote_name(name) for name in given] if table.reading.rows else []
    return f"SELECT {', '.join([*(f'{value} AS {name}' for name, value in values.items()), *new])} FROM ({table.sql})"


def as_columns(rows: str, present: Sequence[Column], wanted: Sequence[Column]) -> str:
    """`rows`, which have the columns `present`, with the names and types of `wanted`. What they lack is NULL.

    So is a value that does not fit, which can only happen where a type gets narrower.
    """
    names = {column.name for column in present}
    values = (
        f"TRY_CAST({quote_name(c.name) if c.name in names else 'NULL'} AS {c.type}) AS {quote_name(c.name)}"
        for c in wanted
    )
    return f"SELECT {', '.join(values)} FROM ({rows})"


def _common_type(column: Column, stored: Column, sql: str, connection: LakeConnection) -> str | None:
    """The stored type if every value survives the cast to it, or else a wider one that Iceberg can change to."""
    if stored.type in (column.type, "VARCHAR"):
        return stored.type
    name = quote_name(column.name)
    kinds = {column.type, stored.type}
    lost = f"{name} IS NOT NULL"
    if all(kind.startswith(_EXACT) for kind in kinds) or kinds == {"FLOAT", "DOUBLE"}:
        lost = f"TRY_CAST(TRY_CAST({name} AS {stored.type}) AS {column.type}) IS DISTINCT FROM {name}"
    if not connection.fetch(f"SELECT 1 FROM ({sql}) WHERE {lost} LIMIT 1").rows:
        return stored.type
    same_scale = "," in stored.type and stored.type.partition(",")[2] == column.type.partition(",")[2]
    return column.type if same_scale or (stored.type, column.type) in _WIDENINGS else None


def _incompatible(table: NamedTable, dataset: Dataset, change: str) -> RefusedLoadError:
    return RefusedLoadError(
        f"{table.title} {change}, so its rows cannot be merged into {dataset.name}, which keeps its data. "
        "Undo the change in the source. " + how_to_reload(dataset),
        WayOut.RELOAD,
    )
