"""The bars of a small chart for each column: ranges of numbers and dates, and the most frequent of other values."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

from northstar_pipeline.model.profiles import Bar
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.profiling.bins import Bin, moment_bins, number_bins
from northstar_pipeline.profiling.column_stats import ColumnStats, measure_ranges
from northstar_pipeline.profiling.fields import fields_of, shown
from northstar_pipeline.profiling.scans import Scan, count_if
from northstar_pipeline.warehouses.protocol import Connection

OTHER_VALUES = "(other)"
NOT_FINITE = "(not finite)"
_FREQUENT_VALUES = 10


@dataclass(frozen=True)
class _Histogram:
    column: ColumnStats
    bins: list[Bin]

    @property
    def running_counts(self) -> list[str]:
        """Write the count below each edge. Comparing is exact on every engine, which dividing by a width is not."""
        value = self.column.field.ordered
        return [*(count_if(f"{value} < {following.start}") for following in self.bins[1:]), f"count({value})"]

    def bars(self, values: dict[str, Any]) -> tuple[Bar, ...]:
        totals = [0, *(int(values[sql]) for sql in self.running_counts)]
        bars = [Bar(bin.label, upto - below) for bin, (below, upto) in zip(self.bins, pairwise(totals), strict=True)]
        return _with_rest(bars, self.column, NOT_FINITE)


def distributions(connection: Connection, relation: str, columns: Sequence[Column]) -> dict[str, tuple[Bar, ...]]:
    """A column's bars add up to its values that are not NULL. Nested and binary columns have none."""
    [(rows,)] = connection.fetch(f"SELECT count(*) FROM {relation}").rows
    scan = Scan(connection, relation, int(rows))
    fields = fields_of(columns, connection.dialect)
    charted = [c for c in measure_ranges(scan, [f for f in fields if f.kind is not TypeKind.OTHER]) if c.filled]
    histograms = [_Histogram(column, bins) for column in charted if (bins := _bins(column))]
    values = scan.aggregate(sql for histogram in histograms for sql in histogram.running_counts)
    bars = {histogram.column.field.name: histogram.bars(values) for histogram in histograms}
    bars |= {column.field.name: _frequent(scan, column) for column in charted if column.field.name not in bars}
    return {field.name: bars.get(field.name, ()) for field in fields}


def _bins(column: ColumnStats) -> list[Bin]:
    if column.field.kind.is_number and column.minimum is not None:
        return number_bins(column.minimum, column.maximum, whole=column.field.kind is TypeKind.INTEGER)
    if isinstance(column.minimum, date) and isinstance(column.maximum, date):
        return moment_bins(column.minimum, column.maximum)
    return []


def _frequent(scan: Scan, column: ColumnStats) -> tuple[Bar, ...]:
    field = column.field
    value = field.exact if field.kind in (TypeKind.TEXT, TypeKind.BOOLEAN) else field.text
    rows = scan.fetch(
        f"SELECT _ns_value, count(*) AS _ns_rows FROM (SELECT {value} AS _ns_value FROM {scan.relation} "
        f"WHERE {field.sql} IS NOT NULL) AS v GROUP BY _ns_value ORDER BY 2 DESC, 1 LIMIT {_FREQUENT_VALUES}"
    )
    return _with_rest([Bar(shown(label), int(count)) for label, count in rows], column, OTHER_VALUES)


def _with_rest(bars: list[Bar], column: ColumnStats, label: str) -> tuple[Bar, ...]:
    rest = column.filled - sum(bar.count for bar in bars)
    return (*bars, Bar(label, rest)) if rest > 0 else tuple(bars)
