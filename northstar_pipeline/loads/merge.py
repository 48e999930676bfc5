"""Comparing a source's rows with the table's, and staging only the difference."""

from collections.abc import Sequence
from dataclasses import dataclass

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.staging import LakeStaged
from northstar_pipeline.model.sqltext import quote_name


@dataclass(frozen=True)
class RowDifference:
    """Queries with the same columns: the source's rows, those that the table lacks, and those that only it has."""

    incoming: str
    added: str
    missing: str
    added_rows: int
    missing_rows: int


def compare(incoming: str, held: str, connection: LakeConnection) -> RowDifference:
    """Find the added and the missing rows, by value and counting repeats."""
    added = stored(f"FROM ({incoming}) EXCEPT ALL FROM ({held})", connection)
    added_rows = count(added, connection)
    missing_rows = count(held, connection) - count(incoming, connection) + added_rows
    missing = (
        stored(f"FROM ({held}) EXCEPT ALL FROM ({incoming})", connection)
        if missing_rows
        else f"SELECT * FROM ({held}) WHERE false"
    )
    return RowDifference(incoming, added, missing, added_rows, missing_rows)


def stage_difference(
    difference: RowDifference,
    removed: str,
    key: Sequence[str],
    connection: LakeConnection,
    *,
    order: str,
    extra: str = "",
    partition_by: str | None = None,
) -> LakeStaged:
    """Adds the new rows, sorted by `order` and with the `extra` column, and takes out `removed`, some of the missing.

    Rows are taken out by `key`, which need not be unique: the source's other rows with such a key are written again.
    """
    rewritten = matching(difference.incoming, removed, key)
    new = matching(difference.added, removed, key, "ANTI")
    added = f"SELECT *{extra and ', ' + extra} FROM ({rewritten} UNION ALL {new}) ORDER BY {order}"
    return connection.merge(added, f"SELECT {listed(key)} FROM ({removed})", list(key), partition_by=partition_by)


def matching(rows: str, others: str, columns: Sequence[str], kind: str = "SEMI") -> str:
    """The rows that agree with one of `others` in these columns, or with `kind` ANTI, with none."""
    return f"SELECT * FROM ({rows}) AS own {kind} JOIN ({others}) AS other ON {agree(columns)}"


def agree(columns: Sequence[str]) -> str:
    """The condition that the rows `own` and `other` have the same values in these columns."""
    return " AND ".join(f"own.{name} IS NOT DISTINCT FROM other.{name}" for name in map(quote_name, columns))


def listed(columns: Sequence[str]) -> str:
    return ", ".join(map(quote_name, columns))


def stored(sql: str, connection: LakeConnection) -> str:
    """Runs the query once, into scratch files that are never published, and returns a query over those."""
    return f"SELECT * FROM {connection.stage(sql).relation}"


def count(sql: str, connection: LakeConnection) -> int:
    return int(connection.fetch(f"SELECT count(*) FROM ({sql})").rows[0][0])
