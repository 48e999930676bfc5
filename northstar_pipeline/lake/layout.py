"""The schema and the partitions that a table's next files are written with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from pyiceberg import types as ice
from pyiceberg.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.transforms import MonthTransform, Transform
from pyiceberg.utils import datetime

from northstar_pipeline.lake.types import duckdb_type, iceberg_type, refuse_repeats, stored_columns
from northstar_pipeline.model.errors import SourceError, SqlError
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import Column

LOAD_DATE = "_ns_load_date"
DATED = (ice.DateType, ice.TimestampType, ice.TimestamptzType)
_MONTH = MonthTransform[object]()


@dataclass(frozen=True)
class Layout:
    schema: Schema
    spec: PartitionSpec

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(Column(field.name, duckdb_type(field.field_type)) for field in self.schema.fields)

    @cached_property
    def leaves(self) -> dict[int, ice.IcebergType]:
        """The type of each column that is not nested, by field id."""
        return {field.field_id: field.field_type for field in self.schema.fields if field.field_type.is_primitive}

    @property
    def partition_source(self) -> ice.NestedField | None:
        return self.schema.find_field(self.spec.fields[0].source_id) if self.spec.fields else None

    @property
    def is_by_load_date(self) -> bool:
        """Whether rows arrive in the order of their partitions, so that the table can keep their order."""
        source = self.partition_source
        return source is not None and source.name == LOAD_DATE and isinstance(source.field_type, ice.DateType)


def month_of(day: int) -> int:
    """The partition of a date. Both count from 1970."""
    return datetime.days_to_months(day)


def plan_layout(
    columns: Sequence[Column], current: TableMetadata | None, *, append: bool = False, partition_by: str | None = None
) -> Layout:
    """Plan the next layout. Columns keep their field ids by name, unless Iceberg does not allow their new type."""
    known = {field.name: field for field in current.schema().fields} if current else {}
    ids = count(current.last_column_id + 1 if current else 1)
    stored = stored_columns(columns)
    if append:
        untyped = {column.name for column in columns if column.type == '"NULL"'}
        fields = known | {
            column.name: _appended(column, known.get(column.name), ids)
            for column in stored
            if column.name not in untyped or column.name not in known
        }
    else:
        fields = {column.name: _carried(column, known.get(column.name)) or _new(column, ids) for column in stored}
    schema = _numbered(tuple(fields.values()), current)
    layout = Layout(schema, _spec(schema, partition_by, current))
    refuse_repeats(layout.columns)
    return layout


def renumbered(layout: Layout, current: TableMetadata | None) -> Layout:
    """The same fields and partitions, under schema and spec ids that are right for the table as it is now."""
    schema, source = _numbered(layout.schema.fields, current), layout.partition_source
    if source is None:
        return Layout(schema, _spec(schema, None, current))
    return Layout(schema, _spec(schema, source.name, current, layout.spec.fields[0].transform))


def _new(column: Column, ids: Iterator[int]) -> ice.NestedField:
    return ice.NestedField(next(ids), column.name, iceberg_type(column, ids))


def _carried(column: Column, old: ice.NestedField | None) -> ice.NestedField | None:
    if old is None or duckdb_type(old.field_type) == column.type:
        return old
    kind = iceberg_type(column, count(1))
    return ice.NestedField(old.field_id, column.name, kind) if _promotes(old.field_type, kind) else None


def _appended(column: Column, old: ice.NestedField | None, ids: Iterator[int]) -> ice.NestedField:
    if old is None:
        return _new(column, ids)
    if carried := _carried(column, old):
        return carried
    if _fits(iceberg_type(column, count(1)), old.field_type):
        return old
    raise SourceError(
        f"The column {quote_name(column.name)} was {duckdb_type(old.field_type)} and is now {column.type}, so the new "
        "rows cannot be appended. Restore its type in the source, or load the table in full to replace it."
    )


def _promotes(old: ice.IcebergType, new: ice.IcebergType) -> bool:
    if isinstance(old, ice.DecimalType) and isinstance(new, ice.DecimalType):
        return old.scale == new.scale and old.precision <= new.precision
    return (type(old), type(new)) in ((ice.IntegerType, ice.LongType), (ice.FloatType, ice.DoubleType))


def _fits(new: ice.IcebergType, old: ice.IcebergType) -> bool:
    if isinstance(old, ice.DecimalType) and isinstance(new, ice.DecimalType):
        return new.scale <= old.scale and new.precision - new.scale <= old.precision - old.scale
    return _promotes(new, old)


def _numbered(fields: tuple[ice.NestedField, ...], current: TableMetadata | None) -> Schema:
    schemas = current.schemas if current else []
    same = next((schema for schema in schemas if schema.fields == fields), None)
    return same or Schema(*fields, schema_id=max((schema.schema_id for schema in schemas), default=-1) + 1)


def _spec(
    schema: Schema, partition_by: str | None, current: TableMetadata | None, transform: Transform[Any, Any] = _MONTH
) -> PartitionSpec:
    specs = current.partition_specs if current else []
    fields = () if partition_by is None else (_partition_field(schema, partition_by, current, transform),)
    for spec in specs:
        if spec.fields == fields:
            return spec
    return PartitionSpec(*fields, spec_id=max((spec.spec_id for spec in specs), default=-1) + 1)


def _partition_field(
    schema: Schema, column: str, current: TableMetadata | None, transform: Transform[Any, Any]
) -> PartitionField:
    source = next((field for field in schema.fields if field.name == column), None)
    if source is None or not isinstance(source.field_type, DATED):
        raise SqlError(f"The table cannot be partitioned by {quote_name(column)}. Name a DATE or TIMESTAMP column.")
    for spec in current.partition_specs if current else []:
        if (used := spec.fields_by_source_id(source.field_id)) and used[0].transform == transform:
            return used[0]
    field_id = max((current.last_partition_id or 0) + 1 if current else 0, PARTITION_FIELD_ID_START)
    # Avro allows only ASCII in this name, and it must differ from every column's.
    return PartitionField(source.field_id, field_id, transform, f"_ns_{transform}_{source.field_id}")
