"""Staging the rows that were read: in place of the table's, merged by key, or following a cursor."""

from dataclasses import replace

from northstar_pipeline.loads.conform import as_columns
from northstar_pipeline.loads.cursors import cursor_order
from northstar_pipeline.loads.exclusions import excluded_columns
from northstar_pipeline.loads.following import Follower
from northstar_pipeline.loads.keys import check_key, is_key
from northstar_pipeline.loads.merge import compare, count, listed, stage_difference
from northstar_pipeline.loads.missing_rows import Coverage
from northstar_pipeline.loads.named_table import NamedTable
from northstar_pipeline.loads.protections import check_shrinkage, how_to_reload
from northstar_pipeline.loads.target import Loaded, LoadTarget, StagedReplacement
from northstar_pipeline.model.errors import RefusedLoadError, WayOut
from northstar_pipeline.model.loads import Cursor, LoadState, SourceColumn
from northstar_pipeline.model.tables import Column

# Iceberg needs a column, even for a source that has none yet.
_PLACEHOLDER = Column("column_1", "VARCHAR")


def stage_rows(
    target: LoadTarget,
    table: NamedTable,
    state: LoadState,
    coverage: Coverage,
    whole: StagedReplacement | None = None,
    let_go: int = 0,
) -> Loaded:
    """Stage a table's rows. `whole` has them if they were staged already. `let_go` rows leave by a person's answer."""
    if whole:
        table = replace(table, sql=whole.rows)
    if target.checks_key and table.reading.rows:
        table, whole = _with_checked_key(target, table, whole)
    if (last := target.cursor) and target.earlier:
        return Follower(target, table, target.earlier, last, coverage).stage(state)
    if not table.columns:
        loaded = _nothing(target, table, state)
    elif coverage.scope != "true":
        loaded = _merged(target, table, target.described(table, state), coverage.scope)
    else:
        loaded = _replaced(target, table, state, whole or target.stage_whole(table))
    if _loses_rows(target, table, loaded):
        loaded = replace(loaded, state=replace(loaded.state, replaces_rows=True))
    if not target.accept:
        rows = loaded.staged.rows
        check_shrinkage(table.title, target.dataset, rows and rows + let_go, target.settings.max_drop)
    return loaded


def _with_checked_key(
    target: LoadTarget, table: NamedTable, whole: StagedReplacement | None
) -> tuple[NamedTable, StagedReplacement | None]:
    """Under a cursor, a key may repeat with another cursor value, as the versions in a log of changes do."""
    connection, key = target.connection, table.primary_key
    if not target.settings.cursor:
        check_key(table.title, table.sql, key, connection)
        return table, whole
    cursor = table.column("cursor", target.settings.cursor).name
    if is_key(table.sql, key, connection):
        return table, whole
    # An API can send one record on two pages.
    table = replace(table, sql=f"SELECT DISTINCT * FROM ({table.sql})")
    check_key(table.title, table.sql, key, connection, within=[cursor])
    if not target.keeps_versions and not is_key(table.sql, key, connection):
        note = f"Some values of the key {', '.join(key)} have several rows. The one with the highest {cursor} counts."
        table = replace(table, reading=replace(table.reading, notes=(*table.reading.notes, note)))
    if not (target.keeps_versions or target.cursor):
        column = next(column for column in connection.describe(table.sql) if column.name == cursor)
        order = cursor_order(table.title, column, table.sql, None, connection)
        table = replace(table, sql=order.latest(table.sql, key, connection))
    return table, None


def _replaced(target: LoadTarget, table: NamedTable, state: LoadState, whole: StagedReplacement) -> Loaded:
    state, staged = target.described(table, state), whole.staged
    if wanted := target.settings.cursor:
        cursor = table.column("cursor", wanted)
        column = next(column for column in staged.columns if column.name == cursor.name)
        order = cursor_order(table.title, column, whole.rows, None, target.connection)
        highest = order.highest(whole.rows, target.connection)
        return Loaded(staged, replace(state, cursor=Cursor(cursor.source_name, highest, not target.keeps_versions)))
    state = replace(state, partition_column=whole.partition_column, notes=state.notes + whole.notes)
    is_alike = staged.columns == target.dataset.columns and whole.partition_column == target.partition_by
    if table.primary_key and target.base and is_alike:
        return _merged(target, replace(table, sql=whole.rows), state, "true")
    return Loaded(staged, state)


def _merged(target: LoadTarget, table: NamedTable, state: LoadState, scope: str) -> Loaded:
    """Makes the table's rows in `scope` equal to the source's, which have the same columns."""
    key, connection = table.primary_key, target.connection
    difference = compare(table.sql, f"{target.head} WHERE {scope}", connection)
    staged = stage_difference(
        difference, difference.missing, key, connection, order=listed(key), partition_by=target.partition_by
    )
    has_new_rows = bool(difference.added_rows or difference.missing_rows)
    return Loaded(staged, replace(state, partition_column=target.partition_by), has_new_rows)


def _nothing(target: LoadTarget, table: NamedTable, state: LoadState) -> Loaded:
    """Stage no rows. A source without even a header leaves the columns as they are."""
    known = target.earlier.columns if target.earlier else ()
    named = tuple(c for c in known if c.name not in excluded_columns(known, target.settings))
    columns = [column for column in target.dataset.columns if column.name in {c.name for c in named}]
    staged = target.connection.stage(as_columns("SELECT NULL WHERE false", (), columns or [_PLACEHOLDER]))
    return Loaded(staged, replace(table.described(state), columns=named or (SourceColumn(_PLACEHOLDER.name, ""),)))


def _loses_rows(target: LoadTarget, table: NamedTable, loaded: Loaded) -> bool:
    """Whether a table that had a cursor is replaced by rows that lack some of its own, which must be accepted."""
    earlier, dataset, connection = target.earlier, target.dataset, target.connection
    if not (earlier and earlier.cursor and dataset.rows):
        return False
    stored = {column.name for column in dataset.columns if not column.is_bookkeeping}
    shared = [column for column in loaded.staged.columns if column.name in stored]
    lost = dataset.rows
    if shared:
        # Decimals have spare digits under a cursor, so values are compared in their new types.
        held = as_columns(target.head, shared, shared)
        lost = count(
            f"{held} EXCEPT ALL SELECT {listed([c.name for c in shared])} FROM {loaded.staged.relation}", connection
        )
    if lost and not target.accept:
        raise RefusedLoadError(
            f"The cursor of {dataset.name} was {earlier.cursor.column}, and changing or removing it loads the table "
            f"anew. That would drop {lost:,} rows that {table.title} no longer has, so the table keeps its data. "
            "Put the setting back. " + how_to_reload(dataset),
            WayOut.RELOAD,
        )
    return bool(lost)
