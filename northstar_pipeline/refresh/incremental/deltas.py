"""How an input changed since the published rows were built, at a cost that follows the change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from northstar_pipeline.changes.compare import Change
from northstar_pipeline.changes.differences import find_differences
from northstar_pipeline.changes.sides import Side, shared_columns
from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.scans import numbered_sql, plain_file_sql, scan_sql
from northstar_pipeline.lake.snapshots import Contents
from northstar_pipeline.lake.staging import LakeStaged
from northstar_pipeline.model.errors import NorthstarError, PassingError
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import Column
from northstar_pipeline.refresh.incremental.expansion import CannotFollowError
from northstar_pipeline.refresh.incremental.sources import Source
from northstar_pipeline.refresh.job import Candidate, Delta, Job

# Past this share of its rows, following a change costs more than computing everything.
LARGE_SHARE = 0.2
_LARGE = "a large share of its inputs' rows changed"
# So many rows are compared at once. More are compared only if they are a small share of their table.
_FEW_ROWS = 500_000
_POSITION = "_ns_position"
_SIDES = ("removed", "added")


@dataclass(frozen=True)
class TableStates:
    """Relations over a table's two states. `delta` is None where they have the same rows."""

    now: str
    then: str
    delta: Delta | None = None


def find_changes(job: Job, connection: LakeConnection, sources: Sequence[Source]) -> dict[str, TableStates]:
    """Each source's change, by its name. Raises CannotFollowError if following them would not pay."""
    if any(source.now.columns != source.then.columns for source in sources):
        raise CannotFollowError("the columns of an input changed")
    most = LARGE_SHARE * sum(max(source.now_files.rows, source.then_files.rows) for source in sources)
    if sum(abs(source.now_files.rows - source.then_files.rows) for source in sources) > most:
        raise CannotFollowError(_LARGE)
    try:
        tables = {source.name: _table(job, connection, source) for source in sources}
    except PassingError:
        raise
    except NorthstarError as error:
        raise CannotFollowError("the earlier state of an input cannot be read") from error
    if sum(table.delta.rows for table in tables.values() if table.delta) > most:
        raise CannotFollowError(_LARGE)
    return tables


def net(connection: LakeConnection, removed: Side, added: Side) -> Delta:
    """The two sides less the rows that both have, as views. Rows with a `_ns_position` come in its order."""
    names = [column.name for column in added.columns]
    sides = [removed, added]
    if removed.rows and added.rows:
        # Differences leave out bookkeeping columns, so all but the position get other names.
        columns = [c if c.name == _POSITION else Column(f"c{n}", c.type) for n, c in enumerate(added.columns)]
        old, new = (Side(_renamed(side.relation, names, columns), columns, side.rows) for side in sides)
        found = find_differences(connection, old, new, shared_columns(connection, columns, columns))
        sides = [
            Side(_renamed(side.relation, [column.name for column in columns], added.columns), added.columns, side.rows)
            for side in (found.removed, found.added)
        ]
    kept = [column for column in added.columns if column.name != _POSITION]
    listed = ", ".join(quote_name(column.name) for column in kept)
    order = f" ORDER BY {_POSITION}" if _POSITION in names and removed.rows else ""
    return Delta(*(Side(connection.view(f"SELECT {listed} FROM {s.relation}{order}"), kept, s.rows) for s in sides))


def stored(connection: LakeConnection, sql: str) -> Side:
    """A query's rows, computed once."""
    table = connection.temporary_table(sql)
    [(rows,)] = connection.fetch(f"SELECT count(*) FROM {table}").rows
    return Side(table, connection.describe(f"FROM {table}"), rows)


def shared_files(source: Source) -> set[str]:
    """The files that give both states the same values."""
    states = (source.then_files, source.now_files)
    before, after = (set(contents.layout.schema.fields) for contents in states)
    old, new = ({file.path for file in contents.files} for contents in states)
    return set() if any(field.name in source.read for field in before ^ after) else old & new


def with_exact_delta(job: Job, candidate: Candidate) -> Candidate:
    """Finds a change that may be kept on all columns first, since `compare` passes over bookkeeping ones."""
    if candidate.delta or not any(column.is_bookkeeping for column in candidate.columns):
        return candidate
    try:
        if not (files := _costly_files(job, candidate)):
            return candidate
        connection = cast(LakeConnection, candidate.connection)
        sides = (Side(connection.view(scan_sql(contents)), candidate.columns, contents.rows) for contents in files)
        return replace(candidate, delta=net(connection, *sides))
    except PassingError:
        raise
    except NorthstarError:
        # `compare` meets the same fault, and reports it.
        return candidate


def files_to_keep(job: Job, candidate: Candidate, change: Change) -> dict[str, Path]:
    """A small change that took many rows to find, so that dependents need not find it again."""
    delta = candidate.delta or Delta(change.differences.removed, change.differences.added)
    if candidate.delta is None and any(column.is_bookkeeping for column in candidate.columns):
        return {}
    if delta.rows > LARGE_SHARE * (candidate.rows or 0) or not _costly_files(job, candidate):
        return {}
    write = cast(LakeConnection, candidate.connection).write_file
    return {
        f"{role} since {job.dataset.stamp_id}": write(f"SELECT * FROM {side.relation}")
        for role, side in zip(_SIDES, (delta.removed, delta.added), strict=True)
    }


def _costly_files(job: Job, candidate: Candidate) -> tuple[Contents, Contents] | None:
    """The files that leave the table and those that enter it, if a dependent would have many rows to compare."""
    published, staged, connection = job.dataset.published, candidate.staged, candidate.connection
    if not (published and isinstance(staged, LakeStaged) and isinstance(connection, LakeConnection)):
        return None
    if (published.snapshot_id, published.columns) != (staged.change.head_id, staged.columns):
        return None
    head = staged.change.destination.head(staged.change.base)
    if head is None or head.without(staged.contents).rows <= job.workspace.settings.lake.incremental_rows:
        return None
    if abs(head.rows - staged.rows) > LARGE_SHARE * staged.rows or not job.workspace.catalog.graph().dependents(
        job.dataset
    ):
        return None
    return head.without(staged.contents), staged.contents.without(head)


def kept_change(job: Job, connection: LakeConnection, source: Source) -> Delta | None:
    """The change that was found when the table was published."""
    table, sides = source.now, []
    for role in _SIDES:
        kept = job.workspace.lake.derived.path(table.name, table.stamp_id, f"{role} since {source.then.stamp_id}")
        if (path := connection.borrow_file(kept)) is None:
            return None
        relation = connection.view(f"SELECT {cast_list(table.columns)} FROM {plain_file_sql(path)}")
        sides.append(Side(relation, table.columns, connection.fetch(f"SELECT count(*) FROM {relation}").rows[0][0]))
    return Delta(*sides)


def cast_list(columns: Sequence[Column]) -> str:
    return ", ".join(f"CAST({quote_name(c.name)} AS {c.type}) AS {quote_name(c.name)}" for c in columns)


def _table(job: Job, connection: LakeConnection, source: Source) -> TableStates:
    now = connection.view(scan_sql(source.now_files))
    if not source.has_moved:
        return TableStates(now, now)
    delta = kept_change(job, connection, source) or _from_files(connection, source)
    return (
        TableStates(now, connection.view(scan_sql(source.then_files)), delta) if delta.rows else TableStates(now, now)
    )


def _from_files(connection: LakeConnection, source: Source) -> Delta:
    shared = shared_files(source)

    def unshared(contents: Contents) -> Side:
        files = {file.path: file.rows for file in contents.files if file.path not in shared}
        columns = (Column(_POSITION, "BIGINT"), *source.now.columns)
        return Side(f"({numbered_sql(contents, files)}) AS unshared", columns, sum(files.values()))

    old, new = unshared(source.then_files), unshared(source.now_files)
    if old.rows > max(_FEW_ROWS, LARGE_SHARE * source.now_files.rows):
        raise CannotFollowError("much of an input was written anew")
    return net(connection, old, new)


def _renamed(relation: str, names: Sequence[str], columns: Sequence[Column]) -> str:
    pairs = zip(names, columns, strict=True)
    return f"(SELECT {', '.join(f'{quote_name(old)} AS {quote_name(new.name)}' for old, new in pairs)} FROM {relation})"
