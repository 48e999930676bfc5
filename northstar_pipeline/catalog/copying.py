"""Copying a SQLite catalog's rows into PostgreSQL, in one transaction."""

from collections.abc import Sequence

from sqlalchemy import Connection, Table, func, select, text

from northstar_pipeline.model.errors import PlatformError

_BATCH = 500


def copy_rows(source: Connection, target: Connection, tables: Sequence[Table]) -> int:
    """Replaces the target's rows, reads them back to compare, and returns their number. Parents come first."""
    for table in reversed(tables):
        target.execute(table.delete())
    copied = 0
    for table in tables:
        rows = [dict(row) for row in source.execute(table.select()).mappings()]
        for start in range(0, len(rows), _BATCH):
            target.execute(table.insert(), rows[start : start + _BATCH])
        key = [column.name for column in table.primary_key]
        arrived = {tuple(row[name] for name in key): dict(row) for row in target.execute(table.select()).mappings()}
        if arrived != {tuple(row[name] for name in key): row for row in rows}:
            raise PlatformError(f"The copy of the catalog's {table.name} differs from it. Nothing was switched.")
        copied += len(rows)
    return copied


def continue_ids(source: Connection, target: Connection) -> None:
    """Continue each id sequence where SQLite's stood, so that not even a deleted row's id is used again."""
    for name, last in source.execute(text("SELECT name, seq FROM sqlite_sequence WHERE seq > 0")):
        target.execute(select(func.setval(func.pg_get_serial_sequence(name, "id"), last)))
