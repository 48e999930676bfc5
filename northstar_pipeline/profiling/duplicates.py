"""Rows that repeat another row in every column."""

from collections.abc import Sequence

from northstar_pipeline.model.profiles import Finding, FindingKind
from northstar_pipeline.model.wording import counted
from northstar_pipeline.profiling.column_stats import ColumnStats
from northstar_pipeline.profiling.scans import Scan

_TRIED_FIRST = 16


def find_duplicates(scan: Scan, columns: Sequence[ColumnStats]) -> list[Finding]:
    if any(column.unique and column.filled == scan.rows for column in columns):
        return []
    # Rows that differ in some columns differ, and in a wide table a few varied columns nearly always show it.
    varied = sorted(columns, key=lambda column: -column.distinct)[:_TRIED_FIRST]
    if len(columns) > 2 * _TRIED_FIRST and not _extra_rows(scan, varied):
        return []
    if not (extra := _extra_rows(scan, columns)):
        return []
    message = f"The table has {counted(extra, 'duplicate row')}, equal to an earlier row in every column."
    return [Finding(FindingKind.DUPLICATES, (), message)]


def _extra_rows(scan: Scan, columns: Sequence[ColumnStats]) -> int:
    values = [column.field.exact for column in columns]
    [(extra,)] = scan.fetch(f"SELECT sum(_ns_rows - 1) FROM {scan.repeats(values, _suspects(scan, values))}")
    return int(extra or 0)


def _suspects(scan: Scan, values: Sequence[str]) -> str | None:
    """Only rows whose hash repeats are compared in full, so that a large table is never held in memory."""
    if scan.is_small or scan.connection.dialect != "duckdb":
        return None
    digest = f"hash({', '.join(values)})"
    return f"{digest} IN (SELECT _ns_0 FROM {scan.repeats([digest])})"
