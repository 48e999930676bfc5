"""The Parquet files that executors wrote, described from their footers alone."""

from collections.abc import Sequence
from typing import IO

import pyarrow.parquet as pq

from northstar_pipeline.lake.layout import DATED, Layout
from northstar_pipeline.lake.snapshots import TableFile
from northstar_pipeline.lake.storage import FileStore
from northstar_pipeline.model.errors import PlatformError
from northstar_pipeline.warehouses.spark.exchange import Written


def table_files(store: FileStore, written: Sequence[Written], layout: Layout) -> tuple[TableFile, ...]:
    """The files that hold rows, by partition."""
    files = []
    for path, partition in sorted(written, key=lambda file: (file[1] is None, file[1])):
        with store.open(path, "rb") as opened:
            rows, nulls, bounds = _statistics(opened, layout)
        if rows:
            files.append(TableFile(path, rows, store.size(path), nulls, bounds, partition))
    return tuple(files)


def _statistics(file: IO[bytes], layout: Layout) -> tuple[int, dict[int, int], dict[int, tuple[int, int]]]:
    """A file's number of rows, and its NULL counts and bounds by field id."""
    footer = pq.read_metadata(file)
    ids = [(field.metadata or {}).get(b"PARQUET:field_id") for field in footer.schema.to_arrow_schema()]
    if ids != [b"%d" % field.field_id for field in layout.schema.fields]:
        raise PlatformError("Spark wrote its columns without Iceberg's field ids. Check [spark.conf], and run again.")
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    nulls, bounds = {}, {}
    for place, field in enumerate(layout.schema.fields):
        statistics = [group.column(place).statistics for group in groups]
        if all(found is not None and found.has_null_count for found in statistics):
            nulls[field.field_id] = sum(found.null_count for found in statistics)
        else:
            # Spark leaves out the statistics of very long values.
            batches = pq.ParquetFile(file).iter_batches(columns=[field.name])
            nulls[field.field_id] = sum(batch.column(0).null_count for batch in batches)
        if isinstance(field.field_type, DATED) and (filled := [found for found in statistics if found.has_min_max]):
            bounds[field.field_id] = (min(found.min_raw for found in filled), max(found.max_raw for found in filled))
    return footer.num_rows, nulls, bounds
