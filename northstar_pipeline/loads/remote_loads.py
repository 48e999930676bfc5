"""Loading a table from a database or an API."""

from collections.abc import Sequence
from dataclasses import replace

from northstar_pipeline.loads.cursors import cursor_order
from northstar_pipeline.loads.databases.snapshots import Snapshot
from northstar_pipeline.loads.databases.table import DatabaseTable, ReadRequest, in_ranges, range_name, range_start
from northstar_pipeline.loads.exclusions import excluded_positions, without_excluded
from northstar_pipeline.loads.extracted import fingerprint, read_extract
from northstar_pipeline.loads.files.fingerprints import digest_of
from northstar_pipeline.loads.missing_rows import Coverage
from northstar_pipeline.loads.named_table import NamedTable
from northstar_pipeline.loads.reading import blamed_on
from northstar_pipeline.loads.target import Loaded, LoadTarget
from northstar_pipeline.loads.writing import stage_rows
from northstar_pipeline.model.loads import Checksums, LoadState
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.type_names import kind_of


def load_api(target: LoadTarget) -> Loaded | LoadState:
    from northstar_pipeline.loads.api import source as api

    title, scratch = f"The API behind {target.dataset.name}", target.connection.scratch
    since = _since(target, title)
    reading = replace(read_extract(title, api.extract(target.settings, scratch, since), scratch), sparse=True)
    with blamed_on(title):
        reading = without_excluded(reading, target.settings)
    digest = digest_of(fingerprint(reading, target.connection), target.settings)
    if same := target.unchanged(digest):
        return same
    return stage_rows(target, target.named(title, reading), LoadState(digest), Coverage(is_recent=since is not None))


def _since(target: LoadTarget, title: str) -> tuple[str, str] | None:
    """Return the cursor and the value to ask an API from, or None when the table needs all of its records."""
    last, earlier = target.cursor, target.earlier
    if not (last and earlier and target.settings.api.since_param) or target.drops_purged:
        return None
    [name] = [column.name for column in earlier.columns if column.source_name == last.column]
    [column] = [column for column in target.dataset.columns if column.name == name]
    order = cursor_order(title, column, target.head, None, target.connection)
    value = order.resume_value(target.head, target.connection)
    return None if value is None else (last.column, value)


def load_database(target: LoadTarget, key: str, snapshot: Snapshot) -> Loaded | LoadState:
    """Reads only the ranges of the key whose count or checksum changed, where that is enough."""
    title, earlier = f"The source table {key}", target.earlier
    with snapshot.table(target.settings, key) as source:
        names = [column.name for column in source.columns]
        with blamed_on(title):
            source = source.without([names[index] for index in excluded_positions(names, target.settings)])
        checksums = source.checksums(_range_columns(target, source), earlier.checksums if earlier else None)
        snapshot.remember(key, source, checksums)
        marks = snapshot.marks if source.is_stored else ()
        state = LoadState(_digest(target, source, checksums), files=marks, checksums=checksums)
        if same := target.unchanged(state.digest):
            return replace(same, files=marks)
        table, scope = _read_changes(target, title, source, checksums) or (_read(target, title, source), "true")
    return stage_rows(target, table, state, Coverage(is_complete=True, scope=scope))


def _range_columns(target: LoadTarget, source: DatabaseTable) -> Sequence[str]:
    """Return the columns to draw ranges on: only a declared key, if any, since its rows must share a range."""
    cursor = [target.settings.cursor] if target.settings.cursor else []
    wanted = target.declared_key or (*source.primary_key, *cursor)
    return [c.name for name in wanted for c in source.columns if normalize_name(c.name) == normalize_name(name)]


def _digest(target: LoadTarget, source: DatabaseTable, checksums: Checksums) -> str:
    """Return a digest of the table that does not depend on how the ranges are drawn."""
    rows = sum(count for count, _ in checksums.ranges.values())
    total = sum(int(checksum, 16) for _, checksum in checksums.ranges.values()) % (1 << 63)
    shape = [(column.name, column.declared_type, str(column.type)) for column in source.columns]
    return digest_of([repr((rows, total, shape, source.primary_key, source.foreign_keys))], target.settings)


def _read(target: LoadTarget, title: str, source: DatabaseTable, condition: str = "1 = 1") -> NamedTable:
    texts = {column.name for column in target.dataset.columns if column.type == "VARCHAR"}
    known = target.earlier.columns if target.earlier and target.cursor else ()
    scratch = target.connection.scratch
    request = ReadRequest(scratch, bool(target.settings.cursor), {c.source_name for c in known if c.name in texts})
    with source.extract(request, condition) as extract:
        return target.named(title, read_extract(title, extract, scratch))


def _read_changes(
    target: LoadTarget, title: str, source: DatabaseTable, now: Checksums
) -> tuple[NamedTable, str] | None:
    """The rows of the ranges that changed, and the condition that selects the same ranges from the table."""
    base = target.base
    if not (base and base.checksums and now.column and (base.primary_key or target.cursor)):
        return None
    is_alike = [(c.source_name, c.declared_type) for c in base.columns] == [
        (c.name, c.declared_type) for c in source.columns
    ]
    if not is_alike or (base.checksums.column, base.checksums.width) != (now.column, now.width):
        return None
    [name] = [column.name for column in base.columns if column.source_name == now.column]
    kind = next(kind_of(column.type) for column in target.dataset.columns if column.name == name)
    if not (kind.is_moment or kind.is_number):
        return None
    position = f"CAST(floor(epoch({quote_name(name)})) AS BIGINT)" if kind.is_moment else quote_name(name)
    changed = _changed_ranges(target, position, base.checksums, now)
    wanted = in_ranges(source.position(now.column), now.width, changed & now.ranges.keys())
    table = _read(target, title, source, wanted)
    # Some types follow from the values, so a part of the rows may not have those of the whole.
    fits = target.cursor or target.connection.describe(table.sql) == target.dataset.columns
    if not fits or (table.reading.rows and table.primary_key != base.primary_key):
        return None
    key = tuple(column.source_name for name in base.primary_key for column in base.columns if column.name == name)
    table = replace(table, reading=replace(table.reading, primary_key=key))
    return table, in_ranges(position, now.width, changed)


def _changed_ranges(target: LoadTarget, position: str, before: Checksums, now: Checksums) -> set[str]:
    """Ranges in which the table has other rows than the source, such as purged ones, always count as changed."""
    counted = target.connection.fetch(
        f"SELECT {range_start(position, now.width)}, count(*) FROM ({target.head}) GROUP BY 1"
    ).rows
    held = {range_name(start): rows for start, rows in counted}
    return {
        name
        for name in held.keys() | now.ranges.keys()
        if now.ranges.get(name) != before.ranges.get(name) or held.get(name) != now.ranges.get(name, (0,))[0]
    }
