"""Copying earlier snapshots with some columns emptied. The head stays, and the originals can then expire."""

# pyiceberg's models take their fields by name, while mypy knows only their hyphenated aliases.
# mypy: disable-error-code="call-arg"

import uuid
from collections.abc import Mapping
from dataclasses import replace
from itertools import count

from pyiceberg.manifest import ManifestEntryStatus
from pyiceberg.table import update
from pyiceberg.table.snapshots import Operation, Snapshot, Summary

from northstar_pipeline.lake import folders
from northstar_pipeline.lake.commits import file_totals
from northstar_pipeline.lake.destination import Destination
from northstar_pipeline.lake.expiry import unchanged
from northstar_pipeline.lake.folders import TableFolder
from northstar_pipeline.lake.layout import Layout
from northstar_pipeline.lake.manifests import manifest_entry, write_entries, write_list
from northstar_pipeline.lake.scans import read_sql
from northstar_pipeline.lake.snapshots import LINEAGE_KEY, SPECS_KEY, STAMP_KEY, Contents, TableFile, stamp_text
from northstar_pipeline.lake.staging_area import StagingArea
from northstar_pipeline.model.datasets import Stamp
from northstar_pipeline.model.sqltext import quote_name


def erase(
    area: StagingArea, destination: Destination, columns: Mapping[int, frozenset[str]]
) -> tuple[dict[int, int], str]:
    """Commit a copy of each snapshot in `columns`. Returns each copy's id by its original's, and the metadata file."""
    table = destination.load()
    assert table is not None
    folder, numbers = destination.folder_of(table), count()
    # Snapshots that shared a file share its copy.
    written: dict[tuple[str, int, frozenset[str]], list[TableFile]] = {}
    copies: dict[int, Snapshot] = {}
    for sequence, (original, names) in enumerate(columns.items(), table.metadata.next_sequence_number()):
        old, snapshot_id = destination.read(table.metadata_location, original), uuid.uuid4().int >> 65
        files: list[TableFile] = []
        for file in old.files:
            if (key := (file.path, old.layout.schema.schema_id, names)) not in written:
                written[key] = []
                for emptied in _emptied(area, old.layout, file, names):
                    folder.store.put(emptied.path, path := folder.new_data_file(sequence, next(numbers)))
                    written[key].append(replace(emptied, path=path, snapshot_id=snapshot_id, sequence=sequence))
            files += written[key]
        copies[original] = _snapshot(folder, Contents(old.layout, tuple(files)), snapshot_id, sequence)
    updates = tuple(update.AddSnapshotUpdate(snapshot=copy) for copy in copies.values())
    location = table.catalog.commit_table(table, unchanged(table.metadata), updates).metadata_location
    return {original: copy.snapshot_id for original, copy in copies.items()}, location


def _emptied(area: StagingArea, layout: Layout, file: TableFile, names: frozenset[str]) -> tuple[TableFile, ...]:
    nulls = (f"CAST(NULL AS {c.type}) AS {quote_name(c.name)}" for c in layout.columns if c.name in names)
    is_by_erased = layout.partition_source is not None and layout.partition_source.name in names
    rows = f"SELECT * REPLACE ({', '.join(nulls)}) FROM {read_sql(layout, [file])}"
    return area.rewrite(rows, layout, None if is_by_erased else file.partition)


def _snapshot(folder: TableFolder, contents: Contents, snapshot_id: int, sequence: int) -> Snapshot:
    """Write a snapshot that has no parent, and is a lineage of its own. Its stamp quotes nothing of the source."""
    layout, status = contents.layout, {True: ManifestEntryStatus.ADDED, False: ManifestEntryStatus.EXISTING}
    entries = [manifest_entry(status[f.snapshot_id == snapshot_id], f, layout, snapshot_id) for f in contents.files]
    manifests = [write_entries(folder, layout, entries, snapshot_id=snapshot_id, sequence=sequence)] if entries else []
    properties = {
        **file_totals(added=[file for file in contents.files if file.snapshot_id == snapshot_id], total=contents.files),
        STAMP_KEY: stamp_text(Stamp(f"snapshot-{snapshot_id}")),
        LINEAGE_KEY: str(sequence),
        SPECS_KEY: str(layout.spec.spec_id),
    }
    return Snapshot(
        snapshot_id=snapshot_id,
        sequence_number=sequence,
        manifest_list=write_list(folder, manifests, snapshot_id=snapshot_id, parent_id=None, sequence=sequence),
        timestamp_ms=folders.now_ms(),
        summary=Summary(Operation.OVERWRITE, **properties),
        schema_id=layout.schema.schema_id,
    )
