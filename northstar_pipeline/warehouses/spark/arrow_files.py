"""How executors read and write Parquet files on S3. Spark ships no connector for it, so they use pyarrow.

This module is sent to the executors with each job, so it imports nothing from Northstar.
"""

import json
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.fs import S3FileSystem
from pyspark import TaskContext
from pyspark.sql.datasource import (
    DataSource,
    DataSourceArrowWriter,
    DataSourceReader,
    InputPartition,
    WriterCommitMessage,
)
from pyspark.sql.types import StructType

_FIELD_ID = b"PARQUET:field_id"
_GROUP_ROWS = 122_880
_GROUP_BYTES = 32 * 2**20
_GROUPS_PER_FILE = 4


@dataclass
class ParquetReader(DataSourceReader):
    """Reads one file in each task. `ids` are the field ids of the columns of `schema`."""

    s3: dict[str, Any] = field(repr=False)
    paths: Sequence[str]
    schema: pa.Schema
    ids: Sequence[int]

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(path) for path in self.paths] or [InputPartition(None)]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        if partition.value is None:
            return
        with pq.ParquetFile(_key(partition.value), filesystem=S3FileSystem(**self.s3), pre_buffer=True) as file:
            names = {int(column.metadata[_FIELD_ID]): column.name for column in file.schema_arrow}
            for batch in file.iter_batches(columns=[names[key] for key in self.ids if key in names]):
                columns = [
                    batch[names[key]].cast(kind) if key in names else pa.nulls(batch.num_rows, kind)
                    for key, kind in zip(self.ids, self.schema.types, strict=True)
                ]
                yield pa.RecordBatch.from_arrays(columns, schema=self.schema)


@dataclass
class _Written(WriterCommitMessage):
    task: int
    files: list[tuple[str, int | None]]


@dataclass
class ParquetWriter(DataSourceArrowWriter):
    """Writes files into `folder`, and lists those of the tasks that succeeded in `index`, each with its partition.

    `fields` are the names and field ids of the columns. A further column holds the partition, and is sorted.
    """

    s3: dict[str, Any] = field(repr=False)
    folder: str
    index: str
    fields: Sequence[tuple[str, int]]

    def write(self, iterator: Iterator[pa.RecordBatch]) -> _Written:
        store, files = S3FileSystem(**self.s3), []
        for partition, parts in groupby(self._by_partition(iterator), itemgetter(0)):
            groups = enumerate(_row_groups(batch for _, batch in parts))
            for _, in_file in groupby(groups, lambda group: group[0] // _GROUPS_PER_FILE):
                path = f"{self.folder}/{uuid.uuid4().hex}.parquet"
                _write_file(store, path, (group for _, group in in_file))
                files.append((path, partition))
        context = TaskContext.get()
        assert context is not None
        return _Written(context.partitionId(), files)

    def commit(self, messages: list[Any]) -> None:
        files = [file for message in sorted(messages, key=lambda message: message.task) for file in message.files]
        with S3FileSystem(**self.s3).open_output_stream(_key(self.index)) as output:
            output.write(json.dumps(files).encode())

    def _by_partition(self, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int | None, pa.RecordBatch]]:
        width = len(self.fields)
        for batch in batches:
            typed = zip(self.fields, batch.schema.types[:width], strict=True)
            schema = pa.schema(pa.field(name, kind, metadata={_FIELD_ID: str(key)}) for (name, key), kind in typed)
            rows, start = pa.RecordBatch.from_arrays(batch.columns[:width], schema=schema), 0
            if batch.num_columns == width:
                yield None, rows
                continue
            for run in batch.column(width).value_counts().to_pylist():
                yield run["values"], rows.slice(start, run["counts"])
                start += run["counts"]


def data_source(name: str, end: ParquetReader | ParquetWriter) -> type[DataSource]:
    """A Spark format of this name. Its settings are no options of the format, since Spark would log those."""

    class Files(DataSource):
        @classmethod
        def name(cls) -> str:
            return name

        def reader(self, schema: StructType) -> ParquetReader:
            assert isinstance(end, ParquetReader)
            return end

        def writer(self, schema: StructType, overwrite: bool) -> ParquetWriter:
            assert isinstance(end, ParquetWriter)
            return end

    return Files


def _row_groups(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    for batch in batches:
        held.append(batch)
        if sum(map(len, held)) >= _GROUP_ROWS or sum(part.nbytes for part in held) >= _GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held = []
    if held:
        yield pa.Table.from_batches(held)


def _write_file(store: S3FileSystem, path: str, groups: Iterator[pa.Table]) -> None:
    first = next(groups)
    options = {"compression": "zstd", "store_decimal_as_integer": True}
    with pq.ParquetWriter(_key(path), first.schema, filesystem=store, **options) as writer:
        writer.write_table(first)
        for group in groups:
            writer.write_table(group)


def _key(location: str) -> str:
    return location.partition("://")[2]
