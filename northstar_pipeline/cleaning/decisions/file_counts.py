"""Counting, for each file of a set, the cells that show how it writes dates and numbers."""

from collections.abc import Iterable

from northstar_pipeline.cleaning.scans import batches
from northstar_pipeline.model.cleaning import FileCounts, RawTable
from northstar_pipeline.model.loads import DECIMAL_COMMA_COLUMN, FILE_COLUMN
from northstar_pipeline.warehouses.protocol import Connection


def count_by_file(connection: Connection, raw: RawTable, counts: Iterable[str]) -> FileCounts:
    """The values of these aggregates, which must add up over rows. Each is worked out once for a table."""
    known = {} if raw.condition else raw.file_counts
    has_flag = any(column.name == DECIMAL_COMMA_COLUMN for column in raw.columns)
    semicolons = f"coalesce({DECIMAL_COMMA_COLUMN}, false)" if has_flag else "false"
    for batch in batches([count for count in dict.fromkeys(counts) if count not in known]):
        columns = ", ".join([FILE_COLUMN, semicolons, *batch])
        rows = connection.fetch(f"SELECT {columns} FROM {raw.relation} GROUP BY 1, 2").rows
        for place, count in enumerate(batch, 2):
            known[count] = {(row[0] or "", row[1]): int(row[place]) for row in rows if row[place]}
    return known
