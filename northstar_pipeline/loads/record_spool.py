"""Writes JSON records to scratch files as columns of text. No digit is lost, and no type depends on the values."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, repeat
from pathlib import Path
from types import NoneType
from typing import Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from northstar_pipeline.loads.limits import MIB, check_width
from northstar_pipeline.loads.reading import NOTHING, Reading, path_literal, slot
from northstar_pipeline.loads.records import DECLARED, json_text
from northstar_pipeline.model.errors import SourceError

_JSON_TYPES = {str: "string", int: "number", Decimal: "number", bool: "boolean", dict: "object", list: "array"}
_GROUP_SIZE = 16 * MIB
_CELLS_AT_ONCE = 1_000_000
# A table with more keys than this must have a value in one cell of so many.
_FEW_KEYS = 1_000
_CELLS_PER_VALUE = 100


class RecordSpool:
    """One column for each key, in the order first seen. A key that comes late starts a new file."""

    def __init__(self, scratch: Path, first_slot: int = 0) -> None:
        self._scratch, self._first_slot = scratch, first_slot
        self._types: dict[Any, set[type]] = {}
        self._paths: list[Path] = []
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_size = self._values = self.rows = 0

    @property
    def keys(self) -> list[Any]:
        return list(self._types)

    @property
    def declared_types(self) -> tuple[str, ...]:
        names = ({_JSON_TYPES[kind] for kind in kinds - {NoneType}} for kinds in self._types.values())
        return tuple(" or ".join(sorted(found)) or "null" for found in names)

    def add(self, records: Sequence[Any], beside: pa.RecordBatch | None = None) -> None:
        """Write records. `beside` has other columns of the same rows, which are written under their own names."""
        if not records:
            return
        if set(map(type, records)) != {dict}:
            records = list(map(_members, records))
        present = dict.fromkeys(chain.from_iterable(records))
        self._types |= {key: set() for key in present if key not in self._types}
        if not self._types and beside is None:
            self._types["value"] = set()
        self.rows += len(records)
        self._values += sum(map(len, records))
        self._check_keys()
        step = _CELLS_AT_ONCE // (len(self._types) + 1)
        for start in range(0, len(records), step):
            part = records[start : start + step]
            empty = pa.nulls(len(part), pa.string())
            columns = {
                slot(place): _column(list(map(dict.get, part, repeat(key))), kinds) if key in present else empty
                for place, (key, kinds) in enumerate(self._types.items(), self._first_slot)
            }
            if beside is not None:
                columns |= zip(beside.schema.names, beside.slice(start, step).columns, strict=True)
            self._hold(pa.record_batch(columns))

    def relation(self) -> str:
        """End the writing, and return the files as something to select from. There must be a row."""
        self._close()
        paths = ", ".join(map(path_literal, self._paths))
        return f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"

    def reading(self) -> Reading:
        if not self.rows:
            return NOTHING
        sql = f"SELECT {', '.join(map(slot, range(len(self._types))))} FROM {self.relation()}"
        return Reading(sql, tuple(map(storable_text, self._types)), self.rows, self.declared_types)

    def arrow(self) -> pa.RecordBatchReader:
        self._close()
        schema = pa.schema(
            pa.field(storable_text(key), pa.string(), metadata={DECLARED: declared})
            for key, declared in zip(self._types, self.declared_types, strict=True)
        )
        return pa.RecordBatchReader.from_batches(schema, self._widened(schema))

    def _widened(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        for path in self._paths:
            with pq.ParquetFile(path) as file:
                for batch in chain.from_iterable(
                    file.iter_batches(row_groups=[group]) for group in range(file.num_row_groups)
                ):
                    late = [pa.nulls(batch.num_rows, pa.string())] * (len(schema) - batch.num_columns)
                    yield pa.record_batch([*batch.columns, *late], schema=schema)
            path.unlink()

    def _check_keys(self) -> None:
        keys = len(self._types)
        if keys > _FEW_KEYS and self.rows * keys > max(_CELLS_AT_ONCE, self._values * _CELLS_PER_VALUE):
            raise SourceError(
                f"its first {self.rows:,} records have {keys:,} different keys and share few of them, so nearly every "
                'cell would be empty. Keys that are data belong in values, as in {"name": "...", "value": 1}.'
            )
        check_width(keys)

    def _hold(self, batch: pa.RecordBatch) -> None:
        if self._writer is None or batch.num_columns != len(self._writer.schema):
            self._close()
            self._paths.append(self._scratch / f"{uuid4().hex}.parquet")
            self._writer = pq.ParquetWriter(
                self._paths[-1], batch.schema, compression="lz4", use_dictionary=False, write_statistics=False
            )
        self._waiting.append(batch)
        self._waiting_size += batch.nbytes
        if self._waiting_size >= _GROUP_SIZE:
            self._write()

    def _write(self) -> None:
        if self._writer and self._waiting:
            self._writer.write_table(pa.Table.from_batches(self._waiting))
        self._waiting, self._waiting_size = [], 0

    def _close(self) -> None:
        self._write()
        if self._writer:
            self._writer.close()
        self._writer = None


def storable_text(text: str) -> str:
    """Escape half of a surrogate pair, which JSON can hold and UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


def _members(record: object) -> dict[str, Any]:
    if isinstance(record, dict):
        return record
    if isinstance(record, list):
        return {f"column_{position}": value for position, value in enumerate(record, 1)}
    return {} if record is None else {"value": record}


def _column(values: list[Any], seen: set[type]) -> pa.Array:
    """Return the values as text, and add their types to `seen`. A column of one type is converted at once."""
    kinds = set(map(type, values)) - {NoneType}
    seen |= kinds
    if kinds in ({bool}, {int}):
        with suppress(OverflowError):
            return pa.array(values, pa.bool_() if bool in kinds else pa.int64()).cast(pa.string())
    if kinds and kinds <= {int, Decimal}:
        texts = pa.array(list(map(str, values)), pa.string())
        if not pc.any(pc.match_substring(texts, "E")).as_py():
            return pc.if_else(pc.equal(texts, str(None)), pa.scalar(None, pa.string()), texts)
    if not kinds <= {str}:
        values = [value if value is None or type(value) is str else json_text(value, 1) for value in values]
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        return pa.array([value and storable_text(value) for value in values], pa.string())
