"""Parquet, with each column's exact type."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, BinaryIO

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import TypeKind, decimal_digits, kind_of
from northstar_pipeline.service.exporting.lines import cell_text
from northstar_pipeline.service.exporting.selection import Selection, spooled
from northstar_pipeline.warehouses import reading

if TYPE_CHECKING:
    import pyarrow as pa

_WIDEST_DECIMAL128 = 38


def write_parquet(selection: Selection, stream: BinaryIO) -> int:
    """Write Parquet, and return the count of rows. A type that Parquet lacks, such as an interval, becomes text."""
    import pyarrow as pa

    selection.require_distinct_names("Parquet")
    try:
        if not reading.is_duckdb(connection := selection.connection):
            return _write_warehouse_rows(selection, stream)
        reader = connection.arrow(selection.for_arrow())
        return _write(reader, reader.schema, stream)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise SqlError(f"Parquet cannot hold a value of the query: {error}. Cast its column to text.") from error


def _write(batches: Iterable["pa.RecordBatch"], schema: "pa.Schema", stream: BinaryIO) -> int:
    import pyarrow.parquet as pq

    count = 0
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch.cast(schema))
            count += batch.num_rows
    return count


def _write_warehouse_rows(selection: Selection, stream: BinaryIO) -> int:
    """Write a warehouse's rows. It need not declare a decimal's digits, so types are settled after the last row."""
    import pyarrow as pa

    columns = selection.columns
    schema = pa.schema([(column.name, _declared_type(column) or pa.null()) for column in columns])

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal schema
        for rows in filter(None, selection.batches()):
            arrays = [_array(values, column) for values, column in zip(zip(*rows, strict=True), columns, strict=True)]
            batch = pa.record_batch(arrays, names=schema.names)
            schema = pa.unify_schemas([schema, batch.schema], promote_options="permissive")
            yield batch

    with spooled(batches()) as again:
        unseen = {TypeKind.INTEGER: pa.int64(), TypeKind.TIMESTAMP: pa.timestamp("us"), TypeKind.DATE: pa.date32()}
        fields = (
            field.with_type(unseen.get(kind_of(column.type), pa.string())) if field.type == pa.null() else field
            for field, column in zip(schema, columns, strict=True)
        )
        return _write(again, pa.schema(fields), stream)


def _declared_type(column: Column) -> "pa.DataType | None":
    import pyarrow as pa

    if digits := decimal_digits(column.type):
        return pa.decimal128(*digits) if digits[0] <= _WIDEST_DECIMAL128 else pa.decimal256(*digits)
    return {TypeKind.FLOAT: pa.float64(), TypeKind.BOOLEAN: pa.bool_()}.get(kind_of(column.type))


def _array(values: Sequence[Any], column: Column) -> "pa.Array":
    import pyarrow as pa

    if kind_of(column.type) in (TypeKind.OTHER, TypeKind.UUID):
        values = [value if value is None or isinstance(value, bytes) else cell_text(value) for value in values]
    try:
        return pa.array(values, _declared_type(column))
    except OverflowError:
        # An unsigned or a 128-bit integer.
        return pa.array([None if value is None else Decimal(value) for value in values])
