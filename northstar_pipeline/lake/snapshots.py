"""Reading what a table's snapshot holds: its stamp, its columns and its files."""

import json
import zlib
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pyiceberg.conversions import from_bytes
from pyiceberg.io import FileIO
from pyiceberg.manifest import DataFileContent, ManifestEntry, read_manifest_list
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.serializers import FromInputFile
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Snapshot

from northstar_pipeline.lake.layout import DATED, Layout
from northstar_pipeline.model.datasets import Published, Stamp
from northstar_pipeline.model.errors import DependencyError, PlatformError
from northstar_pipeline.model.remedies import Remedy

# What Northstar adds to a snapshot's summary. Of the partition specs that its manifests use, its own comes first.
STAMP_KEY = "northstar.stamp"
LINEAGE_KEY = "northstar.lineage"
SPECS_KEY = "northstar.spec-ids"

# What reading a missing or damaged manifest raises.
UNREADABLE = (FileNotFoundError, EOFError, ValueError, zlib.error)


class DeleteFilesError(PlatformError):
    """The snapshot has Iceberg delete files, which the lake does not read."""


@dataclass(frozen=True)
class TableFile:
    """A Parquet file. `nulls` and `bounds` are keyed by field id, and bounds count days or microseconds from 1970.

    A file that is in a table has the id and the sequence number of the snapshot that added it.
    """

    path: str
    rows: int
    size: int
    nulls: dict[int, int]
    bounds: dict[int, tuple[int, int]]
    partition: int | None = None
    snapshot_id: int | None = None
    sequence: int | None = None


@dataclass(frozen=True)
class Contents:
    """Rows as any engine can read or write them: these files, in this order, by the field ids of this layout."""

    layout: Layout
    files: tuple[TableFile, ...]

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)

    def without(self, other: "Contents") -> "Contents":
        """The files that `other` does not have."""
        paths = {file.path for file in other.files}
        return Contents(self.layout, tuple(file for file in self.files if file.path not in paths))


def stamp_text(stamp: Stamp) -> str:
    return json.dumps(asdict(stamp), separators=(",", ":"))


def published_in(metadata: TableMetadata, metadata_location: str) -> Published | None:
    snapshot = metadata.current_snapshot()
    if snapshot is None or snapshot.summary is None:
        return None
    text = snapshot.summary[STAMP_KEY]
    # Another engine's snapshot matches no build, so the table is stale.
    stamp = _stamps().validate_python(json.loads(text)) if text else Stamp(f"snapshot-{snapshot.snapshot_id}")
    columns = Layout(metadata.schema(), metadata.spec()).columns
    rows = int(snapshot.summary["total-records"] or 0)
    return Published(stamp, columns, rows, metadata_location, snapshot.snapshot_id)


def last_sequence(metadata: TableMetadata) -> int:
    return metadata.next_sequence_number() - 1


def read_metadata(io: FileIO, location: str) -> TableMetadata:
    return FromInputFile.table_metadata(io.new_input(location))


def sequence_of(snapshot: Snapshot) -> int:
    return snapshot.sequence_number or 0


def is_own(snapshot: Snapshot) -> bool:
    """Whether Northstar wrote the snapshot."""
    return _property(snapshot, STAMP_KEY) is not None


def lineage_of(snapshot: Snapshot) -> int:
    """A number that is shared by a run of snapshots in which no file comes back after it has left."""
    return int(_property(snapshot, LINEAGE_KEY) or 0) if is_own(snapshot) else sequence_of(snapshot)


def spec_ids(io: FileIO, snapshot: Snapshot) -> list[int]:
    """The partition specs that a snapshot uses, with its own first."""
    if recorded := _property(snapshot, SPECS_KEY):
        return [int(spec_id) for spec_id in recorded.split(",")]
    manifest_list = io.new_input(snapshot.manifest_list)
    manifests = read_manifest_list(manifest_list) if manifest_list.exists() else ()
    return [manifest.partition_spec_id for manifest in manifests]


def read_contents(io: FileIO, metadata: TableMetadata, snapshot_id: int) -> Contents:
    """Read any listed snapshot, with the columns and the partitions that it had."""
    snapshot = metadata.snapshot_by_id(snapshot_id)
    if snapshot is None:
        raise DependencyError(
            "That state of the table is no longer kept. " + Remedy.HISTORY() + " lists those that are."
        )
    schema = metadata.schema() if snapshot.schema_id is None else metadata.schema_by_id(snapshot.schema_id)
    entries = live_entries(io, snapshot)
    if any(entry.data_file.content is not DataFileContent.DATA for entry in entries):
        raise DeleteFilesError("Another engine deleted rows from a table of the lake. Build the table again in full.")
    spec = next((metadata.specs()[spec_id] for spec_id in spec_ids(io, snapshot)), UNPARTITIONED_PARTITION_SPEC)
    return _contents_of(Layout(schema or metadata.schema(), spec), entries)


def live_entries(io: FileIO, snapshot: Snapshot) -> list[ManifestEntry]:
    manifests = list(read_manifest_list(io.new_input(snapshot.manifest_list)))
    # pyiceberg's decoder would read past the end of a short file, and fail in any way or none.
    if short := [m.manifest_path for m in manifests if len(io.new_input(m.manifest_path)) < m.manifest_length]:
        raise EOFError(f"{short[0]} is cut short.")
    return [entry for manifest in manifests for entry in manifest.fetch_manifest_entry(io)]


def _property(snapshot: Snapshot, key: str) -> str | None:
    return snapshot.summary[key] if snapshot.summary is not None else None


def _contents_of(layout: Layout, entries: list[ManifestEntry]) -> Contents:
    dated = {field.field_id: field.field_type for field in layout.schema.fields if isinstance(field.field_type, DATED)}
    files = []
    for entry in entries:
        file = entry.data_file
        lower, upper = file.lower_bounds or {}, file.upper_bounds or {}
        bounds: dict[int, tuple[Any, Any]] = {
            field_id: (from_bytes(kind, lower[field_id]), from_bytes(kind, upper[field_id]))
            for field_id, kind in dated.items()
            if field_id in lower and field_id in upper
        }
        nulls = dict(file.null_value_counts or {})
        partition = file.partition[0] if len(file.partition) else None
        sizes, origin = (file.record_count, file.file_size_in_bytes), (entry.snapshot_id, entry.sequence_number)
        files.append(TableFile(file.file_path, *sizes, nulls, bounds, partition, *origin))
    return Contents(layout, tuple(files))


@cache
def _stamps() -> TypeAdapter[Stamp]:
    return TypeAdapter(Stamp)
