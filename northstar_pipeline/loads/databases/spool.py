"""Gives types to the rows that a server sends as CSV lines.

A declared type does not say whether every value fits it in the lake: dates can be infinite or zero, and decimals NaN.
So the text goes to a scratch file while each column is tried against its type, and is converted on the way back.
A column with a value that does not fit stays text. The server is read once, and never waits for the lake.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from northstar_pipeline.loads.databases.selection import MOST_DIGITS, OPEN_DECIMAL, SelectedColumn
from northstar_pipeline.loads.databases.table import ReadRequest
from northstar_pipeline.model.errors import PlatformError, SourceError

_BATCH_BYTES = 4 << 20
# A table with a cursor cannot change its scale later, so it starts with room to spare.
_SPARE_SCALE = 9
_FIRST_DAY = date.min.toordinal() - date(1970, 1, 1).toordinal()


@dataclass
class _Fit:
    """What the values seen so far say about one column's type."""

    wanted: pa.DataType
    holds: bool = True
    whole_digits: int = 0
    written_scale: int = 0
    needed_scale: int = 0

    def see(self, texts: pa.Array) -> None:
        if not self.holds or texts.null_count == len(texts):
            return
        if self.wanted == OPEN_DECIMAL:
            self._measure(texts)
        elif not pa.types.is_binary(self.wanted):
            self.holds = _converts(texts, self.wanted)

    def settled(self, least_scale: int) -> pa.DataType:
        room = MOST_DIGITS - self.whole_digits
        if not self.holds or self.needed_scale > room:
            return pa.string()
        if self.wanted != OPEN_DECIMAL:
            return self.wanted
        scale = max(self.written_scale, least_scale)
        return pa.decimal128(MOST_DIGITS, scale if scale <= room else max(self.needed_scale, min(least_scale, room)))

    def _measure(self, texts: pa.Array) -> None:
        parts = pc.extract_regex(texts.drop_null(), r"^-?0*(?P<whole>\d*)\.?(?P<fraction>\d*)$")
        if parts.null_count:
            self.holds = False
            return
        fraction = parts.field("fraction")
        self.whole_digits = max(self.whole_digits, _longest(parts.field("whole")))
        self.written_scale = max(self.written_scale, _longest(fraction))
        self.needed_scale = max(self.needed_scale, _longest(pc.ascii_rtrim(fraction, "0")))


@contextmanager
def spooled(
    lines: Iterable[bytes | bytearray | memoryview], columns: Sequence[SelectedColumn], request: ReadRequest
) -> Iterator[pa.RecordBatchReader]:
    """Reads all of `lines` on entry. In them, NULL is an empty field and the empty text is `""`."""
    fits = [_Fit(column.type, holds=column.name not in request.text_columns) for column in columns]
    texts = pa.schema([(column.name, pa.string()) for column in columns])
    request.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=request.scratch) as folder:
        path = str(Path(folder, "rows.arrows"))
        _write(_parsed(lines, texts), texts, fits, path)
        types = [fit.settled(_SPARE_SCALE if request.has_cursor else 0) for fit in fits]
        schema = pa.schema(zip(texts.names, types, strict=True))
        with pa.OSFile(path) as file:
            typed = (_typed(batch, fits, schema) for batch in pa.ipc.open_stream(file))
            yield pa.RecordBatchReader.from_batches(schema, typed)


def _write(batches: Iterable[pa.RecordBatch], schema: pa.Schema, fits: Sequence[_Fit], path: str) -> None:
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    try:
        with pa.OSFile(path, "wb") as file, pa.ipc.new_stream(file, schema, options=options) as writer:
            for batch in batches:
                for fit, texts in zip(fits, batch.columns, strict=True):
                    fit.see(texts)
                writer.write_batch(batch)
    except OSError as error:
        raise PlatformError(f"Could not write the scratch file {path}: {error}. Free some disk space.") from error


def _parsed(lines: Iterable[bytes | bytearray | memoryview], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    # Each chunk opens with a line to skip, or Arrow would take a leading U+FEFF in its first value for a BOM.
    chunk = bytearray(b"\n")
    for line in lines:
        chunk += line
        if len(chunk) >= _BATCH_BYTES:
            yield from _parse(chunk, schema)
            chunk = bytearray(b"\n")
    if len(chunk) > 1:
        yield from _parse(chunk, schema)


def _parse(chunk: bytearray, schema: pa.Schema) -> list[pa.RecordBatch]:
    try:
        table = csv.read_csv(
            pa.BufferReader(chunk),
            csv.ReadOptions(column_names=schema.names, skip_rows=1, block_size=len(chunk) + 1, use_threads=False),
            csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=schema, null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False
            ),
        )
    except pa.ArrowInvalid as error:
        raise SourceError(f"The database sent text that cannot be read: {error}. Repair it in the source.") from error
    return list(table.to_batches())


def _converts(texts: pa.Array, kind: pa.DataType) -> bool:
    try:
        values = texts.cast(kind)
    except pa.ArrowInvalid:
        return False
    if pa.types.is_temporal(kind):
        # Arrow has a year 0, which MySQL can store and most readers cannot.
        return bool(pc.min(values).cast(pa.date32()).value >= _FIRST_DAY)
    return True


def _typed(batch: pa.RecordBatch, fits: Sequence[_Fit], schema: pa.Schema) -> pa.RecordBatch:
    columns = zip(batch.columns, fits, schema.types, strict=True)
    return pa.record_batch([_converted(texts, fit, kind) for texts, fit, kind in columns], schema=schema)


def _converted(texts: pa.Array, fit: _Fit, kind: pa.DataType) -> pa.Array:
    if pa.types.is_binary(kind):
        return pa.array([None if text is None else bytes.fromhex(text) for text in texts.to_pylist()], kind)
    if pa.types.is_decimal(kind) and fit.written_scale > kind.scale:
        texts = pc.replace_substring_regex(texts, r"(\.\d*[1-9])0+$|\.0+$", r"\1")
    return texts.cast(kind)


def _longest(texts: pa.Array) -> int:
    return int(pc.max(pc.binary_length(texts)).as_py())
