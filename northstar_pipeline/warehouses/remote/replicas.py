"""A lake table's columns and rows, as a warehouse takes them."""

from collections.abc import Iterator, Sequence
from uuid import UUID

import pyarrow as pa

from northstar_pipeline.model.errors import PlatformError, TargetError
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import decimal_digits
from northstar_pipeline.warehouses.remote.session import WarehouseSession

# Each of DuckDB's types travels as one of a few that every adapter lists, and that holds all its values.
_WIDER = {
    "TINYINT": "INTEGER",
    "SMALLINT": "INTEGER",
    "UTINYINT": "INTEGER",
    "USMALLINT": "INTEGER",
    "UINTEGER": "BIGINT",
    "UBIGINT": "DECIMAL(20,0)",
    "FLOAT": "DOUBLE",
}
_ARROW_TYPES = {
    "BOOLEAN": pa.bool_(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.large_string(),
    "UUID": pa.large_string(),
    "BLOB": pa.large_binary(),
    "DATE": pa.date32(),
    "TIME": pa.time64("us"),
    "TIMESTAMP": pa.timestamp("us"),
    "TIMESTAMP WITH TIME ZONE": pa.timestamp("us", "UTC"),
}


def replica_columns(engine: type[WarehouseSession], columns: Sequence[Column]) -> tuple[Column, ...]:
    for column in columns:
        engine.check_name(column.name, is_column=True)
    return tuple(Column(engine.fold(column.name), _replica_type(engine, column)) for column in columns)


def replica_batches(
    engine: type[WarehouseSession], columns: Sequence[Column], batches: pa.RecordBatchReader
) -> Iterator[pa.RecordBatch]:
    """The batches with the warehouse's column names, and one Arrow type for each of DuckDB's."""
    schema = pa.schema([(engine.fold(column.name), _arrow_type(column)) for column in columns])
    try:
        for batch in batches:
            arrays = [_cast(array, field.type) for array, field in zip(batch.columns, schema, strict=True)]
            if batch.num_rows:
                yield pa.RecordBatch.from_arrays(arrays, schema=schema)
    except (pa.ArrowException, OSError) as error:
        raise PlatformError(f"The lake table could not be read for delivery: {error}. Run again.") from error


def _replica_type(engine: type[WarehouseSession], column: Column) -> str:
    kind = _WIDER.get(column.type, column.type)
    if digits := decimal_digits(kind):
        return engine.replica_types["DECIMAL"].format(precision=digits[0], scale=digits[1])
    if kind not in engine.replica_types:
        raise TargetError(
            f"{engine.title} has no type that holds column {column.name} ({column.type}) exactly. "
            "Cast the column to text in the lake, then replicate that table."
        )
    return engine.replica_types[kind]


def _arrow_type(column: Column) -> pa.DataType:
    kind = _WIDER.get(column.type, column.type)
    return pa.decimal128(*digits) if (digits := decimal_digits(kind)) else _ARROW_TYPES[kind]


def _cast(array: pa.Array, to: pa.DataType) -> pa.Array:
    if array.type in (pa.uuid(), pa.binary(16)) and to == pa.large_string():
        return pa.array([value and str(UUID(bytes=value)) for value in array.cast(pa.binary(16)).to_pylist()], to)
    return array.cast(to)
