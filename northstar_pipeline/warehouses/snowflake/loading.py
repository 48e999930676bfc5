"""Loading Arrow batches as Parquet files, through the table's own stage, which needs no further right."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from northstar_pipeline.model.errors import PlatformError
from northstar_pipeline.model.names import Target
from northstar_pipeline.warehouses.remote.session import WarehouseSession

_FILE_BYTES = 128 * 2**20


def load(session: WarehouseSession, table: Target, batches: Iterable[pa.RecordBatch]) -> None:
    stage = f"@{session.name(table.schema)}.%{table.table}"
    # Snowflake asks for single quotes around a stage whose name has spaces or signs.
    stage = stage if table.schema.isidentifier() else session.text(stage)
    sent = False
    for file in _parquet_files(iter(batches)):
        session.run(f"PUT {session.text(f'file://{file.as_posix()}')} {stage} AUTO_COMPRESS = FALSE OVERWRITE = TRUE")
        sent = True
    if sent:
        session.run(
            f"COPY INTO {session.path(table)} FROM {stage} "
            "FILE_FORMAT = (TYPE = PARQUET USE_LOGICAL_TYPE = TRUE BINARY_AS_TEXT = FALSE NULL_IF = ()) "
            "MATCH_BY_COLUMN_NAME = CASE_SENSITIVE ON_ERROR = ABORT_STATEMENT PURGE = TRUE"
        )


def _parquet_files(batches: Iterator[pa.RecordBatch]) -> Iterator[Path]:
    """One file exists at a time."""
    try:
        with tempfile.TemporaryDirectory(prefix="northstar-") as folder:
            for number, first in enumerate(batches):
                file = Path(folder, f"{number}.parquet")
                with pq.ParquetWriter(file, first.schema) as writer:
                    writer.write_batch(first)
                    while file.stat().st_size < _FILE_BYTES and (batch := next(batches, None)) is not None:
                        writer.write_batch(batch)
                yield file
                file.unlink()
    except OSError as error:
        raise PlatformError(f"A file for Snowflake could not be written: {error}. Free some disk space.") from error
