"""Writing a query's rows as Parquet files with a layout's field ids. Nothing here touches a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection
from pyiceberg import types as ice

from northstar_pipeline.lake.layout import DATED, Layout, month_of
from northstar_pipeline.lake.scans import scan_sql
from northstar_pipeline.lake.snapshots import Contents, TableFile
from northstar_pipeline.lake.types import children, duckdb_type
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.model.tables import Column

_PARTITION = "_ns_partition"
# As fast to write as snappy at half the size. Bloom filters would cost a seventh of the time.
_FORMAT = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, WRITE_BLOOM_FILTER false"
# A column of ids fills its dictionary before that is given up, and the default's is three times as large.
_DICTIONARY_ENTRIES = 8192
# DuckDB reserves each column's whole dictionary in advance, so the columns of a wide table share these.
_ALL_DICTIONARY_ENTRIES = 128 * _DICTIONARY_ENTRIES
ROW_GROUP_ROWS = 122_880
# A change to one row rewrites its whole file, so a file holds few groups.
_ROW_GROUPS = f"ROW_GROUP_SIZE {ROW_GROUP_ROWS}, ROW_GROUPS_PER_FILE 4"
# Every thread holds a whole row group in memory, so wide or long rows need a limit in bytes too. Each column of each
# group has a fixed cost to write and to read, so a wide table's limit is higher.
_GROUP_BYTES, _GROUP_BYTES_PER_COLUMN, _MOST_GROUP_BYTES = 32 << 20, 128 << 10, 128 << 20

_Statistics = dict[str, dict[str, str]]


def conformed_sql(source: str, columns: Sequence[Column], layout: Layout) -> str:
    """A query for the rows of `source`, a subquery with these columns, in the layout's columns and types."""
    given = {column.name: column.type for column in columns}
    values = (f"{_value(column, given.get(column.name))} AS {quote_name(column.name)}" for column in layout.columns)
    return f"SELECT {', '.join(values)} FROM {source}"


def write_files(engine: DuckDBPyConnection, query: str, layout: Layout, folder: Path) -> tuple[TableFile, ...]:
    """Write a query that has the layout's columns. Its rows keep their order, unless they are partitioned."""
    folder.mkdir()
    dated = layout.partition_source
    if dated is not None and not layout.is_by_load_date:
        return _copy_partitioned(engine, query, layout, dated, folder)
    files = write_in_order(engine, query, layout, folder / "rows")
    if dated is None or not files:
        return files
    by_month = tuple(replace(file, partition=_only_month(file, dated)) for file in files)
    if all(file.partition is not None for file in by_month):
        return by_month
    return _copy_partitioned(engine, scan_sql(Contents(layout, files)), layout, dated, folder)


def write_in_order(engine: DuckDBPyConnection, query: str, layout: Layout, folder: Path) -> tuple[TableFile, ...]:
    """Write files of bounded size, which hold the rows in their order, without regard to partitions."""
    files = _copy(engine, query, layout, folder, ", PRESERVE_ORDER true")
    return tuple(sorted(files, key=lambda file: (len(file.path), file.path)))


def _only_month(file: TableFile, dated: ice.NestedField) -> int | None:
    if file.nulls[dated.field_id]:
        return None
    first, last = map(month_of, file.bounds[dated.field_id])
    return first if first == last else None


def _copy_partitioned(
    engine: DuckDBPyConnection, query: str, layout: Layout, dated: ice.NestedField, folder: Path
) -> tuple[TableFile, ...]:
    keyed = f"SELECT *, {_partition_sql(dated)} AS {_PARTITION} FROM ({query})"
    files = _copy(engine, keyed, layout, folder / "partitions", f", PARTITION_BY ({_PARTITION})")
    return tuple(sorted(files, key=lambda file: (file.partition is None, file.partition, len(file.path), file.path)))


def _copy(engine: DuckDBPyConnection, query: str, layout: Layout, to: Path, more: str = "") -> tuple[TableFile, ...]:
    ids = _field_ids(layout.schema.fields)
    entries = min(_DICTIONARY_ENTRIES, _ALL_DICTIONARY_ENTRIES // len(layout.columns))
    size = min(max(_GROUP_BYTES, _GROUP_BYTES_PER_COLUMN * len(layout.columns)), _MOST_GROUP_BYTES)
    options = (
        f"{_FORMAT}, DICTIONARY_SIZE_LIMIT {entries}, {_ROW_GROUPS}, ROW_GROUP_SIZE_BYTES {size}, "
        f"FIELD_IDS {{{ids}}}, RETURN_STATS{more}"
    )
    written = engine.execute(f"COPY ({query}) TO {quote_text(str(to))} ({options})").fetchall()
    return tuple(_described(engine, layout, row) for row in written if row[1])


def _value(column: Column, given: str | None) -> str:
    name = quote_name(column.name)
    if given in ("HUGEINT", "UHUGEINT") and column.type == "DECIMAL(38,0)":
        refusal = f"The column {name} holds a number of 39 digits, and Iceberg holds 38. Use CAST({name} AS VARCHAR)."
        fitted = f"TRY_CAST({name} AS {column.type})"
        return f"CASE WHEN {name} IS NOT NULL THEN coalesce({fitted}, error({quote_text(refusal)})) END"
    return name if given == column.type else f"CAST({name if given else 'NULL'} AS {column.type})"


def _partition_sql(field: ice.NestedField) -> str:
    moment = quote_name(field.name)
    if isinstance(field.field_type, ice.TimestamptzType):
        # The calendar of zoned timestamps is many times slower, and UTC needs none of it.
        moment = f"CASE WHEN isfinite({moment}) THEN make_timestamp(epoch_us({moment})) END"
    return f"(year({moment}) - 1970) * 12 + month({moment}) - 1"


def _field_ids(fields: Sequence[ice.NestedField]) -> str:
    def ids(field: ice.NestedField) -> str:
        inner = children(field.field_type)
        return f"{{__duckdb_field_id: {field.field_id}, {_field_ids(inner)}}}" if inner else str(field.field_id)

    return ", ".join(f"{quote_text(field.name)}: {ids(field)}" for field in fields)


def _described(engine: DuckDBPyConnection, layout: Layout, written: tuple[Any, ...]) -> TableFile:
    path, rows, size, _, statistics, keys = written[:6]
    fields = layout.schema.fields
    for field in fields:
        _refuse_unbounded(field, statistics)
    nulls = {field.field_id: int(statistics[quote_name(field.name)]["null_count"]) for field in fields}
    key = keys[_PARTITION] if keys else None
    partition = int(key) if key and key.lstrip("-").isdigit() else None
    return TableFile(path, rows, size, nulls, _bounds(engine, fields, statistics), partition)


def _bounds(
    engine: DuckDBPyConnection, fields: Sequence[ice.NestedField], statistics: _Statistics
) -> dict[int, tuple[int, int]]:
    pairs = {}
    for field in fields:
        found = statistics[quote_name(field.name)]
        if isinstance(field.field_type, DATED) and "min" in found and "max" in found:
            pairs[field.field_id] = f"({_since_1970(found['min'], field)}, {_since_1970(found['max'], field)})"
    if not pairs:
        return {}
    return dict(zip(pairs, engine.execute(f"SELECT {', '.join(pairs.values())}").fetchall()[0], strict=True))


def _since_1970(text: str, field: ice.NestedField) -> str:
    moment = f"CAST({quote_text(text)} AS {duckdb_type(field.field_type)})"
    return f"{moment} - DATE '1970-01-01'" if isinstance(field.field_type, ice.DateType) else f"epoch_us({moment})"


def _refuse_unbounded(column: ice.NestedField, statistics: _Statistics) -> None:
    name = quote_name(column.name)
    for path, kind in _leaves(name, column.field_type):
        ends = {statistics.get(path, {}).get(end) for end in ("min", "max")}
        if isinstance(kind, DATED) and ends & {"infinity", "-infinity"}:
            raise SqlError(
                f"The column {name} holds an infinite date, which an Iceberg table cannot hold. Make it NULL with "
                f"CASE WHEN isfinite({name}) THEN {name} END, or keep it with CAST({name} AS VARCHAR)."
            )
        if isinstance(kind, ice.TimeType) and "24:00:00" in ends:
            raise SqlError(
                f"The column {name} holds the time 24:00:00, which an Iceberg table cannot hold. "
                f"Keep it with CAST({name} AS VARCHAR)."
            )


def _leaves(path: str, kind: ice.IcebergType) -> Iterator[tuple[str, ice.IcebergType]]:
    if not children(kind):
        yield path, kind
    for child in children(kind):
        yield from _leaves(f"{path}.{quote_name(child.name)}", child.field_type)
