"""A table's folder, and the names of the files in it.

Files have Iceberg's usual names, since some catalogs accept no others. The UUID in a name holds the sequence number of
the snapshot that wrote the file, and the time.
"""

import re
import secrets
import time
from dataclasses import dataclass

from pyiceberg.exceptions import ValidationError
from pyiceberg.io import InputFile
from pyiceberg.table.metadata import TableMetadata

from northstar_pipeline.lake.snapshots import read_metadata
from northstar_pipeline.lake.storage import FileStore, LakeIO

# Version 8 is the one for UUIDs with a layout of their own, so no other engine's file matches.
_OURS = re.compile(
    r"(?:snap-\d+-\d+-|\d+-)?(?P<sequence>[0-9a-f]{8})-\w{4}-8000-8\w{3}-(?P<ms>[0-9a-f]{12})(?:-m0)?\.(?:parquet|avro)"
)
_METADATA = re.compile(r"v?(?P<version>\d+)(?:-[0-9a-f-]{36})?\.metadata\.json")


@dataclass(frozen=True)
class OwnFile:
    """A data file, manifest or manifest list that Northstar wrote."""

    name: str
    sequence: int
    ms: int


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def file_name(location: str) -> str:
    return location.rpartition("/")[2]


def own_files(names: list[str]) -> list[OwnFile]:
    found = (part for name in names if (part := _OURS.fullmatch(name)))
    return [OwnFile(part[0], int(part["sequence"], 16), int(part["ms"], 16)) for part in found]


def metadata_versions(names: list[str]) -> dict[str, int]:
    """The version of each metadata file among these names, oldest first."""
    versions = {name: int(file["version"]) for name in names if (file := _METADATA.fullmatch(name))}
    return dict(sorted(versions.items(), key=lambda item: item[1]))


@dataclass(frozen=True)
class TableFolder:
    io: LakeIO
    location: str

    @property
    def store(self) -> FileStore:
        return self.io.store(self.location)

    def holds(self, path: str) -> bool:
        return path.startswith(f"{self.location}/")

    def new_data_file(self, sequence: int, number: int) -> str:
        return f"{self.location}/data/{number:05}-{_uuid(sequence)}.parquet"

    def new_manifest(self, sequence: int) -> str:
        return f"{self.location}/metadata/{_uuid(sequence)}-m0.avro"

    def new_manifest_list(self, sequence: int, snapshot_id: int) -> str:
        return f"{self.location}/metadata/snap-{snapshot_id}-0-{_uuid(sequence)}.avro"

    def names(self, folder: str) -> list[str]:
        return self.store.names(f"{self.location}/{folder}")

    def delete(self, folder: str, names: list[str]) -> None:
        self.store.delete([f"{self.location}/{folder}/{name}" for name in names])

    def metadata(self, name: str) -> TableMetadata | None:
        """Read a metadata file. None for one that is gone, or that its writer did not finish."""
        try:
            return read_metadata(self.io, f"{self.location}/metadata/{name}")
        except (FileNotFoundError, ValidationError, UnicodeDecodeError):
            return None

    def remove(self) -> None:
        # Metadata goes first, so that a crash cannot leave a table that looks whole.
        self.delete("metadata", list(metadata_versions(self.names("metadata"))))
        self.store.delete_folder(self.location)


class FolderIO(LakeIO):
    """Reads each metadata file and manifest from this folder, wherever the table was when it was written."""

    def __init__(self, folder: TableFolder) -> None:
        super().__init__(folder.io.properties)
        self._location = folder.location

    def new_input(self, location: str) -> InputFile:
        return super().new_input(f"{self._location}/metadata/{file_name(location)}")


def _uuid(sequence: int) -> str:
    noise = secrets.token_hex(4)
    return f"{sequence:08x}-{noise[:4]}-8000-8{noise[4:7]}-{now_ms():012x}"
