"""Arrow data in types that Iceberg holds exactly. What it cannot hold becomes text with every digit."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import types

from northstar_pipeline.loads.clock import clock_text
from northstar_pipeline.loads.reading import Reading, spool
from northstar_pipeline.loads.records import DECLARED, json_text

_MOST_DIGITS = 38
_FRACTION_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def read_batches(batches: pa.RecordBatchReader, scratch: Path) -> Reading:
    kinds = [storable(pa.nulls(0, field.type)).type for field in batches.schema]
    columns = ([storable(column) for column in batch.columns] for batch in batches)
    reading = spool(batches.schema.names, kinds, columns, scratch)
    return replace(reading, declared_types=tuple(map(_declared, batches.schema)))


def _declared(field: pa.Field) -> str:
    return (field.metadata or {}).get(DECLARED, b"").decode() or str(field.type)


def storable(array: pa.Array) -> pa.Array:
    """The type of the result depends only on the type of `array`."""
    kind = array.type
    if kind == pa.string():
        return array
    if types.is_dictionary(kind):
        return storable(array.dictionary_decode())
    if isinstance(kind, pa.BaseExtensionType):
        return _as_text(array, str) if kind == pa.uuid() else storable(array.storage)
    if types.is_nested(kind):
        text = (lambda value: json_text(_with_objects(value, kind))) if _has_map(kind) else json_text
        return _as_text(array.cast(_readable(kind)), text)
    if types.is_timestamp(kind):
        return _in_microseconds(array)
    if types.is_time(kind):
        return _clock_column(array.cast(pa.int32() if kind.bit_width == 32 else pa.int64()), kind.unit)
    if types.is_duration(kind):
        return _clock_column(array.cast(pa.int64()), kind.unit)
    if types.is_interval(kind):
        return _as_text(array, lambda span: f"{span.months} months {span.days} days {clock_text(span.nanoseconds, 9)}")
    if types.is_decimal(kind) and not 0 <= kind.scale <= kind.precision <= _MOST_DIGITS:
        return _as_text(array, lambda number: format(number, "f"))
    return array.cast(_plain_type(kind))


def _plain_type(kind: pa.DataType) -> pa.DataType:
    if types.is_decimal(kind):
        return pa.decimal128(kind.precision, kind.scale)
    if kind == pa.uint64():
        return pa.decimal128(20, 0)
    if types.is_integer(kind):
        return pa.int32() if kind.bit_width < 32 or kind == pa.int32() else pa.int64()
    if types.is_floating(kind):
        return pa.float64() if kind.bit_width == 64 else pa.float32()
    if types.is_date(kind):
        return pa.date32()
    if (
        types.is_binary(kind)
        or types.is_large_binary(kind)
        or types.is_fixed_size_binary(kind)
        or types.is_binary_view(kind)
    ):
        return pa.binary()
    return kind if types.is_boolean(kind) else pa.string()


def _in_microseconds(array: pa.Array) -> pa.Array:
    """Arrow stores zoned timestamps in UTC, so the zone is only a label. Only nanoseconds may be cut."""
    return array.cast(pa.timestamp("us", "UTC"), safe=array.type.unit != "ns")


def _as_text(array: pa.Array, text: Callable[[Any], str]) -> pa.Array:
    return pa.array([None if value is None else text(value) for value in array.to_pylist()], pa.string())


def _clock_column(ticks: pa.Array, unit: str) -> pa.Array:
    coded = ticks.dictionary_encode()
    return _as_text(coded.dictionary, lambda count: clock_text(count, _FRACTION_DIGITS[unit])).take(coded.indices)


def _readable(kind: pa.DataType) -> pa.DataType:
    """`kind` with text in place of the nanosecond values that Python's own types would cut."""
    if types.is_struct(kind):
        return pa.struct([field.with_type(_readable(field.type)) for field in kind])
    if types.is_map(kind):
        return pa.map_(_readable(kind.key_type), _readable(kind.item_type))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return pa.large_list(_readable(kind.value_type))
    return pa.string() if getattr(kind, "unit", None) == "ns" else kind


def _has_map(kind: pa.DataType) -> bool:
    return types.is_map(kind) or any(_has_map(kind.field(index).type) for index in range(kind.num_fields))


def _with_objects(value: Any, kind: pa.DataType) -> object:
    """Turn Arrow's maps, which come as lists of pairs, into objects, unless a key repeats."""
    if value is None or not types.is_nested(kind):
        return value
    if types.is_map(kind):
        pairs = [(key, _with_objects(item, kind.item_type)) for key, item in value]
        members = {str(key): item for key, item in pairs}
        return members if len(members) == len(pairs) else pairs
    if types.is_struct(kind):
        return {field.name: _with_objects(value[field.name], field.type) for field in kind}
    return [_with_objects(item, kind.value_type) for item in value] if isinstance(value, list) else value
