"""A table's profile and findings, computed where the table lives."""

from collections.abc import Sequence

from northstar_pipeline.model.profiles import ColumnProfile, Profile
from northstar_pipeline.model.tables import Column
from northstar_pipeline.profiling.case_variants import find_case_variants
from northstar_pipeline.profiling.column_stats import measure_columns
from northstar_pipeline.profiling.duplicates import find_duplicates
from northstar_pipeline.profiling.fields import fields_of
from northstar_pipeline.profiling.keys import find_keys, key_finding
from northstar_pipeline.profiling.outliers import find_outliers
from northstar_pipeline.profiling.scans import Scan
from northstar_pipeline.warehouses.protocol import Connection


def profile(connection: Connection, relation: str, columns: Sequence[Column], rows: int) -> Profile:
    """Profile the table that SQL on the connection names as `relation`. `rows` is its exact row count."""
    fields = fields_of(columns, connection.dialect)
    if not rows or not fields:
        return Profile(rows, tuple(ColumnProfile(field.name, field.type, 0, 0) for field in fields))
    scan = Scan(connection, relation, rows)
    stats = measure_columns(scan, fields)
    keys = find_keys(scan, stats)
    findings = (
        *([] if keys else find_duplicates(scan, stats)),
        *find_outliers(scan, stats),
        *find_case_variants(scan, stats),
        *map(key_finding, keys),
    )
    return Profile(rows, tuple(column.profile(rows) for column in stats), tuple(keys), findings)
