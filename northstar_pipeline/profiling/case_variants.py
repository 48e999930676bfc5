"""Values that differ only in letter case, and so fall into separate groups."""

from collections.abc import Sequence
from itertools import groupby

from northstar_pipeline.model.profiles import Finding, FindingKind
from northstar_pipeline.model.wording import counted
from northstar_pipeline.profiling.column_stats import ColumnStats
from northstar_pipeline.profiling.fields import Field, shown
from northstar_pipeline.profiling.scans import Scan

_EXAMPLES = 3
_COLUMNS_PER_QUERY = 50


def find_case_variants(scan: Scan, columns: Sequence[ColumnStats]) -> list[Finding]:
    fields = [column.field for column in columns if column.has_case_variants]
    size = _COLUMNS_PER_QUERY if scan.is_small else 1
    return [found for start in range(0, len(fields), size) for found in _describe(scan, fields[start : start + size])]


def _describe(scan: Scan, fields: Sequence[Field]) -> list[Finding]:
    # Read through one narrow CTE, or every branch would have the engine plan all columns of a wide table.
    source = f"WITH _ns_texts AS (SELECT {', '.join(field.sql for field in fields)} FROM {scan.relation})"
    branches = " UNION ALL ".join(_variants_sql(position, field) for position, field in enumerate(fields))
    findings = []
    for position, group in groupby(sorted(scan.fetch(f"{source} {branches}")), key=lambda row: int(row[0])):
        rows, name = list(group), fields[position].name
        message = f"{name} has {counted(int(rows[0][1]), 'value')} written in more than one letter case."
        examples = tuple(f"{shown(one)} / {shown(other)}" for _, _, one, other in rows)
        findings.append(Finding(FindingKind.CASE_VARIANTS, (name,), message, examples))
    return findings


def _variants_sql(position: int, field: Field) -> str:
    return (
        f"SELECT * FROM (SELECT {position} AS _ns_column, count(*) OVER () AS _ns_values, _ns_one, _ns_other FROM "
        f"(SELECT min({field.exact}) AS _ns_one, max({field.exact}) AS _ns_other, count(*) AS _ns_rows FROM _ns_texts "
        f"GROUP BY {field.lowered}) AS g WHERE _ns_one <> _ns_other ORDER BY _ns_rows DESC, _ns_one "
        f"LIMIT {_EXAMPLES}) AS c{position}"
    )
