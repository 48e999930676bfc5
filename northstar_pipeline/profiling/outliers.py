"""Values far outside the range that holds most of a column."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from math import isfinite

from northstar_pipeline.model.profiles import Finding, FindingKind
from northstar_pipeline.model.wording import counted
from northstar_pipeline.profiling import vocabulary
from northstar_pipeline.profiling.column_stats import ColumnStats
from northstar_pipeline.profiling.fields import shown
from northstar_pipeline.profiling.scans import Scan, count_if
from northstar_pipeline.profiling.words import read_name

_FEWEST_VALUES = 10
_TAIL = 0.1
# In widths of the middle 80%. For a normal distribution, far is nine standard deviations from the mean.
_NEAR, _FAR, _EXTREME = 1.5, 3.0, 30.0
_NARROWEST_YEARS = 10.0
# More than this are a second population, not stray values.
_LARGEST_SHARE = 0.05
_EXACT_QUANTILE_ROWS = 500_000


@dataclass(frozen=True)
class _Scale:
    """A column as numbers: its own, or the years of its dates."""

    column: ColumnStats
    sql: str
    minimum: float
    maximum: float


@dataclass(frozen=True)
class _Middle:
    """The range of a column's middle 80%, whose `width` is the unit of distance."""

    scale: _Scale
    low: float
    high: float
    width: float

    def crossings(self, reach: float) -> list[tuple[str, object]]:
        """For each side on which some value lies beyond `reach`, the condition and the farthest value."""
        scale, low, high = self.scale, self.low - reach * self.width, self.high + reach * self.width
        below = [(f"{scale.sql} < {low!r}", scale.column.minimum)] if scale.minimum < low else []
        above = [(f"{scale.sql} > {high!r}", scale.column.maximum)] if scale.maximum > high else []
        return below + above

    @property
    def counts_sql(self) -> dict[float, str]:
        conditions = {reach: [sql for sql, _ in self.crossings(reach)] for reach in (_NEAR, _FAR, _EXTREME)}
        return {reach: count_if(" OR ".join(sides)) for reach, sides in conditions.items() if sides}


def find_outliers(scan: Scan, columns: Sequence[ColumnStats]) -> list[Finding]:
    return [finding for middle, beyond in _crossed(scan, columns) if (finding := _finding(middle, beyond))]


def outlier_condition(scan: Scan, column: ColumnStats) -> str | None:
    """Return SQL that is true in the rows that the column's finding counts. None if it has no such finding."""
    for middle, beyond in _crossed(scan, [column]):
        if _finding(middle, beyond):
            return " OR ".join(sql for sql, _ in middle.crossings(_reach(beyond)))
    return None


def _crossed(scan: Scan, columns: Sequence[ColumnStats]) -> list[tuple[_Middle, dict[float, int]]]:
    """Each column that has far values, with their count beyond each reach."""
    scales = [scale for column in columns if (scale := _scale(column))]
    if not scan.is_small:
        # When the whole column's extremes are ordinary even among its first rows, its quantiles are not needed.
        ordinary = {middle.scale.sql for middle in _middles(scan.sample(), scales) if not middle.crossings(_NEAR)}
        scales = [scale for scale in scales if scale.sql not in ordinary]
    crossed = [middle for middle in _middles(scan, scales) if middle.crossings(_FAR)]
    values = scan.aggregate(sql for middle in crossed for sql in middle.counts_sql.values())
    return [(middle, {reach: int(values[sql]) for reach, sql in middle.counts_sql.items()}) for middle in crossed]


def _scale(column: ColumnStats) -> _Scale | None:
    field, name = column.field, read_name(column.field.name)
    if column.filled < _FEWEST_VALUES or column.distinct < 2 or column.minimum is None or not field.ordered:
        return None
    if isinstance(column.minimum, date) and isinstance(column.maximum, date):
        return _Scale(column, field.spelling.year.format(field.ordered), column.minimum.year, column.maximum.year)
    if not field.kind.is_number or name.is_identifier or name.mentions(vocabulary.LABELS):
        return None
    return _Scale(column, field.ordered, float(column.minimum), float(column.maximum))


def _middles(scan: Scan, scales: Sequence[_Scale]) -> list[_Middle]:
    found = []
    for scale, (low, high) in zip(scales, _quantiles(scan, scales), strict=True):
        if low is None or high is None:
            continue
        width = high - low
        # A column that is nearly constant has no width, so its size stands in.
        width = max(width, _NARROWEST_YEARS) if scale.column.field.kind.is_moment else width or _FAR * abs(high)
        if width > 0 and isfinite(width):
            found.append(_Middle(scale, low, high, width))
    return found


def _quantiles(scan: Scan, scales: Sequence[_Scale]) -> list[list[float | None]]:
    if not scales:
        return []
    spelling = scales[0].column.field.spelling
    if spelling.quantile is None:
        return [_quantiles_by_sorting(scan, scale) for scale in scales]
    estimate = spelling.estimated_quantile if scan.rows > _EXACT_QUANTILE_ROWS else None
    wanted = [[(estimate or spelling.quantile).format(s.sql, share) for share in (_TAIL, 1 - _TAIL)] for s in scales]
    flat = [sql for pair in wanted for sql in pair]
    values = scan.aggregate(flat) if estimate else scan.aggregate(holding=flat)
    return [[None if values[sql] is None else float(values[sql]) for sql in pair] for pair in wanted]


def _quantiles_by_sorting(scan: Scan, scale: _Scale) -> list[float | None]:
    [row] = scan.fetch(
        f"SELECT min(CASE WHEN share >= {_TAIL} THEN v END), min(CASE WHEN share >= {1 - _TAIL} THEN v END) "
        f"FROM (SELECT v, cume_dist() OVER (ORDER BY v) AS share FROM (SELECT {scale.sql} AS v "
        f"FROM {scan.relation}) AS a WHERE v IS NOT NULL) AS b"
    )
    return [None if value is None else float(value) for value in row]


def _reach(beyond: dict[float, int]) -> float:
    # A long tail thins out steadily, while stray values lie past a gap. In a long tail only the extreme ones count.
    return _FAR if beyond[_FAR] > beyond[_NEAR] - beyond[_FAR] else _EXTREME


def _finding(middle: _Middle, beyond: dict[float, int]) -> Finding | None:
    reach = _reach(beyond)
    count, column = beyond.get(reach, 0), middle.scale.column
    if not 0 < count <= max(2, _LARGEST_SHARE * column.filled):
        return None
    message = f"{column.field.name} has {counted(count, 'value')} far outside the range of the rest."
    examples = tuple(shown(value) for _, value in middle.crossings(reach))
    return Finding(FindingKind.OUTLIERS, (column.field.name,), message, examples)
