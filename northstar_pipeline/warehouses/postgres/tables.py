"""Rebuilding a table in place. After a rename, views would go on reading the old table, and grants would be lost."""

from collections.abc import Collection, Sequence

from northstar_pipeline.model.errors import TargetError
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.sqltext import quote_text
from northstar_pipeline.model.tables import Column
from northstar_pipeline.warehouses.remote.session import WarehouseSession, blocked_by_foreign_key, cannot_keep


def oid(target: Target) -> str:
    """SQL for a relation's id. Unlike `regclass`, it needs no right, and does not cut a long name to match."""
    return (
        "(SELECT found.oid FROM pg_class found JOIN pg_namespace home ON home.oid = found.relnamespace "
        f"WHERE home.nspname = {quote_text(target.schema)}::text AND found.relname = {quote_text(target.table)}::text)"
    )


def lock_for_writing(session: WarehouseSession, target: Target) -> None:
    """Readies the table to have rows deleted and inserted, until the transaction ends."""
    table = session.path(target)
    session.run(f"LOCK TABLE {table} IN EXCLUSIVE MODE")
    _refuse_foreign_keys(session, target)
    # A row policy that hides rows from the owner then raises an error, where it would have kept those rows.
    session.run("SET LOCAL row_security = off")
    if _needs_replica_identity(session, target):
        session.run(f"ALTER TABLE {table} REPLICA IDENTITY FULL")


def refill(session: WarehouseSession, staging: Target, target: Target) -> None:
    """Runs inside a transaction. It deletes because TRUNCATE would show an empty table to older snapshots."""
    table = session.path(target)
    lock_for_writing(session, target)
    session.run(f"DELETE FROM ONLY {table}")
    new = session.columns_of(staging)
    if changes := _column_changes(session, target, new):
        session.run(f"ALTER TABLE {table} {', '.join(changes)}")
    names = ", ".join(session.name(column.name) for column in new)
    session.run(f"INSERT INTO {table} ({names}) SELECT {names} FROM {session.path(staging)}")
    [(held, staged)] = session.run(f"SELECT count(*), (SELECT count(*) FROM {session.path(staging)}) FROM {table}")
    if held != staged:
        raise TargetError(
            f"{target} would have {held:,} rows in place of {staged:,}, because of a trigger, a rule or a table "
            "that inherits from it. Ask its owner to remove that, then run again."
        )


def _needs_replica_identity(session: WarehouseSession, target: Target) -> bool:
    """Return whether a publication sends the table's deletes, while nothing identifies a deleted row."""
    found = session.run(
        f"SELECT 1 FROM pg_class c WHERE c.oid = {oid(target)} AND relreplident <> 'f' AND NOT EXISTS ("
        "SELECT FROM pg_index WHERE indrelid = c.oid AND (indisreplident OR indisprimary AND relreplident = 'd')"
        ") AND EXISTS (SELECT FROM pg_publication_tables JOIN pg_publication USING (pubname) WHERE pubdelete "
        f"AND schemaname = {quote_text(target.schema)}::text AND tablename = {quote_text(target.table)}::text)"
    )
    return bool(found)


def _column_changes(session: WarehouseSession, target: Target, new: Sequence[Column]) -> list[str]:
    old = {column.name: column.type for column in session.columns_of(target)}
    if [Column(*pair) for pair in old.items()] == list(new):
        return []
    kept = old.keys() & {column.name for column in new}
    _refuse_lost_indexes(session, target, old.keys() - kept)
    moved = kept - _in_order(list(old), new)
    # A column moves only by being dropped and added, so the order gives way to whatever is attached to one.
    if moved.isdisjoint(_attached_columns(session, target)):
        kept -= moved
    changes = [f"DROP COLUMN {session.name(name)}" for name in old if name not in kept]
    for column in new:
        if column.name not in kept:
            changes.append(f"ADD COLUMN {session.name(column.name)} {column.type}")
        elif column.type != old[column.name]:
            changes.append(f"ALTER COLUMN {session.name(column.name)} TYPE {column.type} USING NULL")
    return changes


def _in_order(old: list[str], new: Sequence[Column]) -> set[str]:
    """The leading new columns that the table already has in that order."""
    remaining, names = iter(old), set()
    for column in new:
        if column.name not in remaining:
            break
        names.add(column.name)
    return names


def _attached_columns(session: WarehouseSession, target: Target) -> set[str]:
    found = session.run(
        f"SELECT attname FROM pg_attribute WHERE attrelid = {oid(target)} AND attnum > 0 AND ("
        "attacl IS NOT NULL OR col_description(attrelid, attnum) IS NOT NULL OR EXISTS ("
        "SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = attrelid "
        "AND refobjsubid = attnum))"
    )
    return {name for (name,) in found}


def _refuse_lost_indexes(session: WarehouseSession, target: Target, removed: Collection[str]) -> None:
    """DROP COLUMN would silently take every index and constraint with it that uses the column."""
    found = session.run(
        "SELECT attname, pg_describe_object(classid, objid, 0) FROM pg_attribute JOIN pg_depend "
        "ON refclassid = 'pg_class'::regclass AND refobjid = attrelid AND refobjsubid = attnum "
        f"WHERE attrelid = {oid(target)} AND ("
        "classid = 'pg_class'::regclass AND objid IN (SELECT indexrelid FROM pg_index) OR "
        "classid = 'pg_constraint'::regclass AND objid IN (SELECT oid FROM pg_constraint WHERE contype <> 'n'))"
    )
    for column, addition in found:
        if column in removed:
            raise cannot_keep(target, addition, f"They have no column {column}.")


def _refuse_foreign_keys(session: WarehouseSession, target: Target) -> None:
    found = session.run(f"SELECT conrelid::regclass::text FROM pg_constraint WHERE confrelid = {oid(target)}")
    if found:
        raise blocked_by_foreign_key(found[0][0], target)
