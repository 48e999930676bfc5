"""Deleting the files of a table that nothing can reach.

A reader may still be at work on anything that was listed a grace period ago. So a sweep goes by the metadata file that
was current then: whatever a later snapshot holds is either listed in it, or was written after it.

A sweep reads the snapshots that expired, and few others, however many are kept. That rests on lineages. Within one
lineage a file that left never comes back, so the first listed snapshot after the file was written tells whether any
holds it. A rollback starts a new lineage.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from pyiceberg.io import FileIO
from pyiceberg.manifest import read_manifest_list
from pyiceberg.table import Table
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Snapshot

from northstar_pipeline.lake import folders
from northstar_pipeline.lake.folders import FolderIO, OwnFile, TableFolder, file_name, metadata_versions, own_files
from northstar_pipeline.lake.snapshots import UNREADABLE, is_own, last_sequence, lineage_of, live_entries, sequence_of
from northstar_pipeline.lake.storage import is_remote


def sweep(folder: TableFolder, table: Table, grace_seconds: float, recorded: str | None) -> None:
    """Delete what expired more than the grace period ago. `recorded` is the metadata file that readers are sent to."""
    names = folder.names("metadata")
    past = _past(folder, table, metadata_versions(names), folders.now_ms() - int(grace_seconds * 1000), recorded)
    if past is None:
        return
    io, present, settled = FolderIO(folder), set(names), last_sequence(past.metadata)
    listed = {file_name(s.manifest_list): s for s in (*past.metadata.snapshots, *table.metadata.snapshots)}
    readable = [snapshot for name, snapshot in listed.items() if name in present]
    foreign = [snapshot for snapshot in readable if not is_own(snapshot)]
    # Another engine's snapshot may share Northstar's manifests.
    shared = {file_name(m.manifest_path) for s in foreign for m in read_manifest_list(io.new_input(s.manifest_list))}
    sequences = {sequence_of(snapshot) for snapshot in listed.values()}
    expired = [
        file
        for file in own_files(names)
        if file.sequence <= settled
        and file.name not in listed
        and file.name not in shared
        and (file.name.startswith("snap-") or file.sequence not in sequences)
    ]
    # A writer that lost a race left its files under the number of a snapshot that does not hold them.
    numbers = {file.sequence for file in expired}
    held = {name for key, s in past.snapshots.items() if key not in listed for name in _data_names(io, s) or ()}
    doubtful = [file for file in own_files(folder.names("data")) if file.name in held or file.sequence in numbers]
    folder.delete("data", _unreachable(io, [file for file in doubtful if file.sequence <= settled], readable))
    folder.delete("metadata", [file.name for file in expired])
    # These go last, since they are what tells that something is left to delete.
    folder.delete("metadata", past.replaced)


def remove_orphans(folder: TableFolder, committed: int, grace_seconds: float) -> None:
    """Delete what writers left that died before their commit."""
    # In a remote lake, a writer on another host may not share the table's lock, and may be about to commit.
    remote = is_remote(folder.location)

    def orphans(names: list[str]) -> list[str]:
        late = [file for file in own_files(names) if file.sequence > committed]
        return [file.name for file in late if not remote or file.ms < folders.now_ms() - grace_seconds * 1000]

    names = folder.names("metadata")
    folder.delete("data", orphans(folder.names("data")))
    manifests = orphans(names)
    if manifests and not remote:
        for name in metadata_versions(names):
            if (metadata := folder.metadata(name)) is None or last_sequence(metadata) > committed:
                folder.delete("metadata", [name])
    folder.delete("metadata", manifests)


@dataclass(frozen=True)
class _Past:
    """The metadata that was current at a moment, the files that it had replaced, and their snapshots by list name."""

    metadata: TableMetadata
    replaced: list[str]
    snapshots: dict[str, Snapshot]


def _past(
    folder: TableFolder, table: Table, versions: dict[str, int], cutoff_ms: int, recorded: str | None
) -> _Past | None:
    """None if no metadata file had been replaced by the cutoff."""
    current = file_name(table.metadata_location)
    snapshots: dict[str, Snapshot] = {}
    successor = table.metadata
    for name, version in versions.items():
        if version >= versions.get(current, 0):
            break
        if found := folder.metadata(name):
            if found.last_updated_ms >= cutoff_ms:
                successor = found
                break
            snapshots |= {file_name(snapshot.manifest_list): snapshot for snapshot in found.snapshots}
    if successor.last_updated_ms >= cutoff_ms:
        # A dead writer's file has the same version as the real one, but only a real one is named by a later file.
        current = file_name(successor.metadata_log[-1].metadata_file) if successor.metadata_log else ""
    replaced = [n for n, v in versions.items() if v < versions.get(current, 0) and n != file_name(recorded or "")]
    if not replaced:
        return None
    metadata = table.metadata if current == file_name(table.metadata_location) else folder.metadata(current)
    return _Past(metadata, replaced, snapshots) if metadata else None


def _unreachable(io: FileIO, files: list[OwnFile], listed: Iterable[Snapshot]) -> list[str]:
    lineages = defaultdict(list)
    for snapshot in sorted(listed, key=sequence_of):
        lineages[lineage_of(snapshot)].append(snapshot)
    by_list = {snapshot.manifest_list: snapshot for lineage in lineages.values() for snapshot in lineage}
    names_in = cache(lambda manifest_list: _data_names(io, by_list[manifest_list]))

    def is_held(file: OwnFile, lineage: list[Snapshot]) -> bool:
        first = bisect_left(lineage, file.sequence, key=sequence_of)
        if first == len(lineage):
            return False
        # Most files are still in the last one, which spares reading the first. A damaged one may hold anything.
        found = (names_in(snapshot.manifest_list) for snapshot in (lineage[-1], lineage[first]))
        return any(names is None or file.name in names for names in found)

    return [file.name for file in files if not any(is_held(file, lineage) for lineage in reversed(lineages.values()))]


def _data_names(io: FileIO, snapshot: Snapshot) -> set[str] | None:
    """None if the snapshot's manifests are gone or damaged."""
    try:
        return {file_name(entry.data_file.file_path) for entry in live_entries(io, snapshot)}
    except UNREADABLE:
        return None
