"""Partitions by the month of a date column, for tables that are very large or set to have them."""

from dataclasses import dataclass

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.named_table import NamedTable
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import kind_of

DATE_COLUMN = "_ns_date"
# Below this, one file is faster to write and to read.
AUTOMATIC_ROWS = 50_000_000

_SAMPLE_ROWS = 10_000
_DATED_SHARE = 0.9
_MOST_MONTHS = 600
_DATE_PART = r"^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?:\D|$)"
_FORMATS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y")


@dataclass(frozen=True)
class Partitioning:
    """How rows are partitioned: `by` the date `column`, or by a column that `sql` derives from its text."""

    sql: str
    column: str | None = None
    by: str | None = None
    notes: tuple[str, ...] = ()


def plan_partitions(table: NamedTable, setting: str | None, connection: LakeConnection) -> Partitioning:
    if setting == "" or (setting is None and table.reading.rows < AUTOMATIC_ROWS):
        return Partitioning(table.sql)
    columns = connection.describe(table.sql)
    if setting is None:
        sample = f"{table.sql} LIMIT {_SAMPLE_ROWS}"
        dated = (column for column in columns if _is_dated(column) or _formats(column, sample, connection))
        planned = (_plan(table, column, connection) for column in dated)
        return next((plan for plan in planned if plan and plan.by), Partitioning(table.sql))
    name = table.column("partition_by", setting).name
    plan = _plan(table, next(column for column in columns if column.name == name), connection)
    if plan is None and table.reading.rows:
        raise SourceError(
            f"{table.title} cannot be partitioned by {setting!r}, which does not hold dates such as 2024-03-31 or "
            "31/03/2024. Set partition_by to another column."
        )
    return plan or Partitioning(table.sql)


def _plan(table: NamedTable, column: Column, connection: LakeConnection) -> Partitioning | None:
    def unpartitioned(reason: str) -> Partitioning:
        return Partitioning(table.sql, notes=(f"The table is not partitioned by {column.name}: {reason}.",))

    if _is_dated(column):
        plan = Partitioning(table.sql, column.name, column.name)
    elif not (formats := _formats(column, table.sql, connection)):
        return None
    elif len(formats) > 1:
        return unpartitioned("its dates could have the day or the month first")
    else:
        derived = f"SELECT *, {_date(quote_name(column.name), formats[0])} AS {DATE_COLUMN} FROM ({table.sql})"
        plan = Partitioning(derived, column.name, DATE_COLUMN)
    month = f"date_trunc('month', CAST({quote_name(plan.by or '')} AS DATE))"
    [(months,)] = connection.fetch(f"SELECT count(DISTINCT {month}) FROM ({plan.sql})").rows
    return plan if months <= _MOST_MONTHS else unpartitioned(f"its dates span more than {_MOST_MONTHS} months")


def _is_dated(column: Column) -> bool:
    return kind_of(column.type).is_moment


def _formats(column: Column, sql: str, connection: LakeConnection) -> list[str]:
    """The formats that read the most of a text column, if that is nearly all of it."""
    if column.type != "VARCHAR":
        return []
    starts = f"SELECT left(trim({quote_name(column.name)}), 11) AS start, count(*) AS n FROM ({sql}) GROUP BY 1"
    read = ", ".join(f"coalesce(sum(n) FILTER ({_date('start', form)} IS NOT NULL), 0)" for form in _FORMATS)
    [(total, *counts)] = connection.fetch(
        f"SELECT sum(n), {read} FROM ({starts}) WHERE regexp_matches(start, '[0-9]')"
    ).rows
    enough = max(*counts, (total or 1) * _DATED_SHARE)
    return [form for form, count in zip(_FORMATS, counts, strict=True) if count >= enough]


def _date(text: str, form: str) -> str:
    part = f"translate(regexp_extract({text}, '{_DATE_PART}', 1), '/.', '--')"
    # %Y would take the 03 of 03-04-2024 as a year.
    gate = "" if form.startswith("%Y") else "NOT "
    return (
        f"CASE WHEN {gate}regexp_matches({text}, '^\\s*\\d{{4}}') THEN CAST(try_strptime({part}, '{form}') AS DATE) END"
    )
