"""Each column's NULLs, range and distinct values, from all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from northstar_pipeline.model.profiles import ColumnProfile
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.profiling.fields import Field, shown
from northstar_pipeline.profiling.scans import Scan, count_if

# An estimate under this share of the rows is too far off to come from a unique column.
LOWEST_UNIQUE_ESTIMATE = 0.4
_MOST_LISTED_ROWS = 50_000
_FEWEST_BITMAP_ROWS = 500_000
_WIDEST_BITMAP_PER_ROW = 16


@dataclass(frozen=True)
class ColumnStats:
    field: Field
    filled: int
    minimum: Any = None
    maximum: Any = None
    distinct: int = 0
    unique: bool = False
    has_case_variants: bool = False

    @property
    def span(self) -> int | None:
        """How many whole numbers lie in the column's range."""
        if self.field.kind is not TypeKind.INTEGER or self.minimum is None:
            return None
        return int(self.maximum) - int(self.minimum) + 1

    def profile(self, rows: int) -> ColumnProfile:
        low, high = (None if value is None else shown(value) for value in (self.minimum, self.maximum))
        nulls = rows - self.filled
        return ColumnProfile(self.field.name, self.field.type, nulls, self.distinct, self.unique, low, high)


def measure_columns(scan: Scan, fields: Sequence[Field]) -> list[ColumnStats]:
    if not scan.is_small:
        return _measure_large(scan, fields)
    values = scan.aggregate(
        (sql for field in fields for sql in _range_sql(field)),
        holding=(sql for field in fields for sql in _distinct_sql(scan, field)),
    )
    return [_with_distinct(scan, _with_range(field, values), values) for field in fields]


def measure_ranges(scan: Scan, fields: Sequence[Field]) -> list[ColumnStats]:
    values = scan.aggregate(sql for field in fields for sql in _range_sql(field))
    return [_with_range(field, values) for field in fields]


def _range_sql(field: Field) -> list[str]:
    bounds = [f"min({field.ordered})", f"max({field.ordered})"] if field.ordered else []
    return [f"count({field.sql})", *bounds]


def _with_range(field: Field, values: dict[str, Any]) -> ColumnStats:
    filled, *bounds = (values[sql] for sql in _range_sql(field))
    return ColumnStats(field, int(filled), *(bounds if filled else ()))


def _distinct_sql(scan: Scan, field: Field) -> list[str]:
    """The count of distinct values and, for text, that count without regard to case."""
    operands = [field.exact, field.lowered] if field.kind is TypeKind.TEXT else [field.exact]
    if field.dialect != "duckdb" or scan.rows > _MOST_LISTED_ROWS:
        return [f"count(DISTINCT {operand})" for operand in operands]
    # DuckDB spends 3 ms and 8 MB on setting up each count(DISTINCT). A list costs neither, but cannot spill to disk.
    if field.kind in (TypeKind.TEXT, TypeKind.OTHER):
        operands = [f"CASE WHEN length({text}) > 100 THEN md5({text}) ELSE {text} END" for text in operands]
    return [f"array_length(list_distinct(array_agg({operand})))" for operand in operands]


def _with_distinct(scan: Scan, column: ColumnStats, values: dict[str, Any]) -> ColumnStats:
    counts = [int(values[sql] or 0) for sql in _distinct_sql(scan, column.field)]
    return replace(_with_count(column, counts[0]), has_case_variants=counts[-1] < counts[0])


def _with_count(column: ColumnStats, distinct: int) -> ColumnStats:
    return replace(column, distinct=distinct, unique=0 < distinct == column.filled)


def _measure_large(scan: Scan, fields: Sequence[Field]) -> list[ColumnStats]:
    """Estimates first, then exact counts for the few columns that may be unique or hold case variants."""
    heads = measure_columns(scan.sample(), fields)
    values = scan.aggregate(sql for field in fields for sql in (*_range_sql(field), *_estimate_sql(field)))
    columns = [_with_estimate(_with_range(head.field, values), head, values) for head in heads]
    cased = {field for field in fields if field.kind is TypeKind.TEXT and values[_estimate_sql(field)[1]]}
    doubtful = [c for c, head in zip(columns, heads, strict=True) if c.field not in cased and _may_be_unique(c, head)]
    proven = [*_count_cases(scan, [c for c in columns if c.field in cased]), *_count_exactly(scan, doubtful)]
    exact = {column.field: column for column in proven}
    return [exact.get(column.field, column) for column in columns]


def _estimate_sql(field: Field) -> list[str]:
    capitals = [count_if(f"{field.exact} <> {field.lowered}")] if field.kind is TypeKind.TEXT else []
    return [field.spelling.estimated_distinct.format(field.exact), *capitals]


def _with_estimate(column: ColumnStats, head: ColumnStats, values: dict[str, Any]) -> ColumnStats:
    estimate = max(int(values[_estimate_sql(column.field)[0]] or 0), head.distinct)
    known_repeats = head.filled - head.distinct
    return replace(column, distinct=min(estimate, column.filled - known_repeats, column.span or column.filled))


def _may_be_unique(column: ColumnStats, head: ColumnStats) -> bool:
    return (
        head.distinct == head.filled
        and column.distinct >= LOWEST_UNIQUE_ESTIMATE * column.filled > 0
        and (column.span or column.filled) >= column.filled
    )


def _count_cases(scan: Scan, columns: Sequence[ColumnStats]) -> list[ColumnStats]:
    """A column that is unique even without regard to case needs no second count."""
    wanted = {column: _distinct_sql(scan, column.field) for column in columns}
    values = scan.aggregate(holding=(caseless for _, caseless in wanted.values()))
    values |= {
        cased: column.filled for column, (cased, caseless) in wanted.items() if values[caseless] == column.filled
    }
    values |= scan.aggregate(holding=(cased for cased, _ in wanted.values() if cased not in values))
    return [_with_distinct(scan, column, values) for column in columns]


def _count_exactly(scan: Scan, columns: Sequence[ColumnStats]) -> list[ColumnStats]:
    packed = {column.field: _count_in_bitmap(scan, column.field) for column in columns if _suits_bitmap(scan, column)}
    wanted = {column.field: _distinct_sql(scan, column.field)[0] for column in columns if column.field not in packed}
    values = scan.aggregate(holding=wanted.values())
    counts = packed | {field: int(values[sql]) for field, sql in wanted.items()}
    return [_with_count(column, counts[column.field]) for column in columns]


def _suits_bitmap(scan: Scan, column: ColumnStats) -> bool:
    return (
        column.field.dialect == "duckdb"
        and column.field.type in ("INTEGER", "BIGINT")
        and scan.rows >= _FEWEST_BITMAP_ROWS
        and (column.span or 0) <= _WIDEST_BITMAP_PER_ROW * column.filled
    )


def _count_in_bitmap(scan: Scan, field: Field) -> int:
    """Count distinct close-set integers 32 to a group, in a fraction of the time and memory of one group each."""
    [(distinct,)] = scan.fetch(
        f"SELECT sum(bit_count(bits)) FROM (SELECT bit_or(CAST(1 AS BIGINT) << ({field.sql} & 31)) AS bits "
        f"FROM {scan.relation} GROUP BY {field.sql} >> 5) AS b"
    )
    return int(distinct)
