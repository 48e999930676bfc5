"""Delivering only the rows that changed in a replica's original."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.model.changes import ChangeSummary
from northstar_pipeline.model.incremental import Method
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import Column
from northstar_pipeline.refresh.incremental.expansion import CannotFollowError
from northstar_pipeline.refresh.incremental.following import Following
from northstar_pipeline.refresh.job import Candidate
from northstar_pipeline.warehouses.remote.connection import RemoteConnection
from northstar_pipeline.warehouses.remote.patching import GONE, stage_patch


def stage_changes(
    following: Following, lake: LakeConnection, connection: RemoteConnection, columns: Sequence[Column]
) -> Candidate:
    """Stage the replica from its original's change. Raises CannotFollowError where all rows have to be delivered."""
    job, [table], [source] = following.job, following.changes(lake).values(), following.sources
    latest = job.workspace.catalog.publications.of(source.now, latest=2)
    change = latest[-1].change if latest else None
    none = f"(FROM {table.now} LIMIT 0)"
    removed, added = (table.delta.removed.relation, table.delta.added.relation) if table.delta else (none, none)
    matched = _matched(columns, change.key if change else None)
    gone = f"SELECT DISTINCT {_listed(matched)}1 AS {GONE.name} FROM {removed}"
    arriving = f"SELECT {_listed(columns)} FROM {added} AS held"
    if table.delta and table.delta.removed.rows:
        if not matched:
            raise CannotFollowError("rows have left, and it has only floating-point columns to find them by")
        names = [quote_name(column.name) for column in matched]
        join = f"JOIN ({gone}) AS gone ON " + " AND ".join(f"held.{n} IS NOT DISTINCT FROM gone.{n}" for n in names)
        arriving += f" ANTI {join} UNION ALL SELECT {_listed(columns)} FROM {table.now} AS held SEMI {join}"
    sent = connection.stage_batches(columns, lake.arrow(arriving))
    staged = stage_patch(connection, job.dataset, matched, lake.arrow(gone), sent)
    if staged is None or staged.rows != source.now.rows:
        raise CannotFollowError("its table no longer has the rows or the columns that were delivered")
    # After several publications, no one summary holds, and the warehouse compares the rows.
    is_next = [found.published.stamp.id for found in latest] == [source.then.stamp_id, source.now.stamp_id]
    delivered = _as_delivered(change, connection.session.fold) if change and is_next else None
    candidate = Candidate.of(connection, staged, change=delivered)
    return candidate.built(Method.CHANGES, "It was built from changes: only the changed rows were delivered.")


def _matched(columns: Sequence[Column], key: Sequence[str] | None) -> list[Column]:
    """Return the columns that find the rows that go. Any would be right, but engines differ on NaN and -0.0."""
    exact = [column for column in columns if column.type not in ("FLOAT", "DOUBLE")]
    keyed = [column for column in exact if column.name in (key or ())]
    return keyed if key and len(keyed) == len(key) else exact


def _listed(columns: Sequence[Column]) -> str:
    return "".join(f"{quote_name(column.name)}, " for column in columns)


def _as_delivered(change: ChangeSummary, fold: Callable[[str], str]) -> ChangeSummary:
    """The original's change under the warehouse's names. A fingerprint holds only for the engine that took it."""
    return replace(
        change,
        key=change.key and tuple(map(fold, change.key)),
        columns=tuple(replace(column, column=fold(column.column)) for column in change.columns),
        fingerprint=None,
        joins=(),
    )
