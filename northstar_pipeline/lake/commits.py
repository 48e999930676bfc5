"""Publishing files that any engine wrote: schema, partitions, data and stamp change in one Iceberg commit."""

# pyiceberg's models take their fields by name, while mypy knows only their hyphenated aliases.
# mypy: disable-error-code="call-arg"

import uuid
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from pyiceberg.exceptions import CommitFailedException
from pyiceberg.manifest import ManifestEntry, ManifestEntryStatus
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC, PartitionSpec
from pyiceberg.table import Table, update
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.refs import MAIN_BRANCH, SnapshotRefType
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER

from northstar_pipeline.lake import folders
from northstar_pipeline.lake.destination import Destination
from northstar_pipeline.lake.expiry import expiry_updates, unchanged
from northstar_pipeline.lake.folders import TableFolder
from northstar_pipeline.lake.layout import Layout
from northstar_pipeline.lake.manifests import manifest_entry, write_entries, write_list
from northstar_pipeline.lake.snapshots import (
    LINEAGE_KEY,
    SPECS_KEY,
    STAMP_KEY,
    UNREADABLE,
    Contents,
    DeleteFilesError,
    TableFile,
    is_own,
    lineage_of,
    sequence_of,
    stamp_text,
)
from northstar_pipeline.model.datasets import Published, Stamp
from northstar_pipeline.model.errors import DependencyError


@dataclass(frozen=True)
class TableUpdate:
    """A table's next state. It is refused if the head of `base` has moved on.

    The files of `contents` are new, or belong to the snapshot `source_id`.
    """

    destination: Destination
    base: Table | None
    contents: Contents
    source_id: int | None = None
    compacts: bool = False

    @property
    def head_id(self) -> int | None:
        """The snapshot that it replaces."""
        return self.base.metadata.current_snapshot_id if self.base else None

    def stored_paths(self) -> frozenset[str]:
        """The files that the table has already."""
        return frozenset(file.path for file in self.contents.files if file.snapshot_id is not None)

    def require_source(self, table: Table | None) -> None:
        if self.source_id is not None and (table is None or table.metadata.snapshot_by_id(self.source_id) is None):
            raise DependencyError(
                f"This change builds on a state of {self.destination.dataset.name} that is no longer kept. "
                "Run or plan it again."
            )


def commit(change: TableUpdate, stamp: Stamp, keep: Collection[int]) -> Published:
    destination, layout = change.destination, change.contents.layout
    base = _reloaded(change)
    if base is None and layout.spec.fields and destination.tables.is_rest:
        # A REST catalog numbers specs itself, and some give 0 to the unpartitioned one. So that one is added first.
        layout = Layout(layout.schema, PartitionSpec(*layout.spec.fields, spec_id=1))
        change = replace(change, contents=Contents(layout, change.contents.files))
    table = base or destination.tables.prepare(destination.dataset.name, layout)
    current = base.metadata if base else None
    if base:
        # Before the commit, so that a fault here cannot fail a build that was published.
        destination.sweep(base)
    snapshot = _write_snapshot(destination.folder_of(table), change, stamp, base)
    updates = (
        *(() if current else _creation(table.metadata)),
        *_layout_updates(layout, current),
        update.AddSnapshotUpdate(snapshot=snapshot),
        update.SetSnapshotRefUpdate(
            snapshot_id=snapshot.snapshot_id, ref_name=MAIN_BRANCH, type=SnapshotRefType.BRANCH
        ),
        *(expiry_updates(destination, current, snapshot, keep) if current else ()),
    )
    requirements = unchanged(current) if current else (update.AssertCreate(),)
    location = table.catalog.commit_table(table, requirements, updates).metadata_location
    return Published(stamp, layout.columns, change.contents.rows, location, snapshot.snapshot_id)


def _reloaded(change: TableUpdate) -> Table | None:
    """The table as it is now. Someone may have put a tag on it while the rows were staged."""
    if change.base is None:
        return None
    table = change.destination.load()
    if table is None:
        raise CommitFailedException("The table was dropped.")
    for requirement in unchanged(change.base.metadata):
        requirement.validate(table.metadata)
    change.require_source(table)
    return table


def _write_snapshot(folder: TableFolder, change: TableUpdate, stamp: Stamp, base: Table | None) -> Snapshot:
    layout = change.contents.layout
    sequence = base.metadata.next_sequence_number() if base else 1
    parent = base.metadata.current_snapshot() if base else None
    parent_id = parent.snapshot_id if parent else None
    snapshot_id = uuid.uuid4().int >> 65
    head = _readable_head(change, base)
    existing = {file.path: file for file in head.files}
    entries, added = [], []
    for number, file in enumerate(change.contents.files):
        if file.path in existing:
            entries.append(manifest_entry(ManifestEntryStatus.EXISTING, existing[file.path], layout, snapshot_id))
            continue
        location = file.path
        if file.snapshot_id is None:
            location = folder.new_data_file(sequence, number)
            folder.store.put(file.path, location)
        added.append(file)
        entries.append(manifest_entry(ManifestEntryStatus.ADDED, replace(file, path=location), layout, snapshot_id))
    deleted = head.without(change.contents)
    groups = _with_deletions(layout, entries, deleted, snapshot_id)
    manifests = [
        write_entries(folder, *group, snapshot_id=snapshot_id, sequence=sequence) for group in groups if group[1]
    ]
    restores = any(file.snapshot_id is not None for file in added)
    follows = parent is not None and is_own(parent) and sequence_of(parent) == sequence - 1
    properties = {
        **file_totals(added=added, deleted=deleted.files, total=change.contents.files),
        STAMP_KEY: stamp_text(stamp),
        LINEAGE_KEY: str(lineage_of(parent) if parent and follows and not restores else sequence),
        SPECS_KEY: ",".join(str(used.spec.spec_id) for used, _ in groups),
    }
    operation = (Operation.OVERWRITE if added else Operation.DELETE) if deleted.files else Operation.APPEND
    return Snapshot(
        snapshot_id=snapshot_id,
        parent_snapshot_id=parent_id,
        sequence_number=sequence,
        manifest_list=write_list(folder, manifests, snapshot_id=snapshot_id, parent_id=parent_id, sequence=sequence),
        timestamp_ms=folders.now_ms(),
        summary=Summary(operation, **properties),
        schema_id=layout.schema.schema_id,
    )


def _readable_head(change: TableUpdate, base: Table | None) -> Contents:
    """The head's files. A head that cannot be read has none, since replacing it is the way to repair the table."""
    nothing = Contents(change.contents.layout, ())
    try:
        return change.destination.head(base) or nothing
    except (*UNREADABLE, DeleteFilesError):
        return nothing


def _with_deletions(
    layout: Layout, entries: list[ManifestEntry], deleted: Contents, snapshot_id: int
) -> list[tuple[Layout, list[ManifestEntry]]]:
    """The entries of each manifest. Deleted files of another partition spec need a manifest of their own."""

    def deletions(files: Sequence[TableFile], spec: Layout) -> list[ManifestEntry]:
        # Their statistics are by the field ids of an earlier schema.
        bare = (replace(file, nulls={}, bounds={}) for file in files)
        return [manifest_entry(ManifestEntryStatus.DELETED, file, spec, snapshot_id) for file in bare]

    if not deleted.files or deleted.layout.spec.spec_id == layout.spec.spec_id:
        return [(layout, entries + deletions(deleted.files, layout))]
    source = deleted.layout.partition_source
    if source is None or layout.leaves.get(source.field_id) == source.field_type:
        earlier = Layout(layout.schema, deleted.layout.spec)
        return [(layout, entries), (earlier, deletions(deleted.files, earlier))]
    # Readers fail on a manifest whose partition column is gone.
    return [(layout, entries + deletions([replace(file, partition=None) for file in deleted.files], layout))]


def file_totals(**groups: Sequence[TableFile]) -> dict[str, str]:
    totals = dict.fromkeys(("total-delete-files", "total-position-deletes", "total-equality-deletes"), 0)
    for word, files in groups.items():
        totals[f"{word}-data-files"] = len(files)
        totals[f"{word}-records"] = sum(file.rows for file in files)
        totals[f"{'removed' if word == 'deleted' else word}-files-size"] = sum(file.size for file in files)
    return {key: str(value) for key, value in totals.items()}


def _creation(prepared: TableMetadata) -> Iterator[update.TableUpdate]:
    yield update.AssignUUIDUpdate(uuid=prepared.table_uuid)
    yield update.UpgradeFormatVersionUpdate(format_version=2)
    yield update.SetLocationUpdate(location=prepared.location)
    # Earlier metadata files are swept soon, and the snapshots are what holds the history.
    yield update.SetPropertiesUpdate(updates={"write.metadata.previous-versions-max": "1"})


def _layout_updates(layout: Layout, current: TableMetadata | None) -> Iterator[update.TableUpdate]:
    if current is None or current.schema_by_id(layout.schema.schema_id) is None:
        yield update.AddSchemaUpdate(schema=layout.schema)
        yield update.SetCurrentSchemaUpdate(schema_id=-1)
    elif current.current_schema_id != layout.schema.schema_id:
        yield update.SetCurrentSchemaUpdate(schema_id=layout.schema.schema_id)
    if current is None and layout.spec.spec_id:
        yield update.AddPartitionSpecUpdate(spec=UNPARTITIONED_PARTITION_SPEC)
    if current is None or layout.spec.spec_id not in current.specs():
        yield update.AddPartitionSpecUpdate(spec=layout.spec)
        yield update.SetDefaultSpecUpdate(spec_id=-1)
    elif current.default_spec_id != layout.spec.spec_id:
        yield update.SetDefaultSpecUpdate(spec_id=layout.spec.spec_id)
    if current is None:
        yield update.AddSortOrderUpdate(sort_order=UNSORTED_SORT_ORDER)
        yield update.SetDefaultSortOrderUpdate(sort_order_id=-1)
