"""Staged rows that are saved outside their table, until they are published or discarded.

A candidate is a folder with the files that only it has, and a list of all its files. Where it shares files with its
table, a marker names the snapshot that holds them, and commits keep that snapshot.
"""

import json
import re
import secrets
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema

from northstar_pipeline.lake.layout import Layout
from northstar_pipeline.lake.snapshots import Contents, TableFile
from northstar_pipeline.lake.storage import Disk, LakeIO, is_remote
from northstar_pipeline.model.datasets import Published, Stamp
from northstar_pipeline.model.errors import DependencyError

_INDEX = "candidate.json"
_MARKER = "snapshot-"


@dataclass(frozen=True)
class Saved:
    """A saved candidate's files. `shared` are the paths that belong to the table, in its snapshot `snapshot_id`."""

    contents: Contents
    shared: frozenset[str]
    snapshot_id: int | None

    def published(self, name: str) -> Published:
        return Published(Stamp(f"candidate-{name}"), self.contents.layout.columns, self.contents.rows, candidate=name)


class Candidates:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._root = home / "candidates"

    def save(self, name: str, saved: Saved, io: LakeIO) -> None:
        """Save a candidate in one step, in place of any other with that name."""
        folder, disk, attempt = self._folder(name), Disk(), secrets.token_hex(4)
        folder.mkdir(parents=True, exist_ok=True)
        needed, files = {folder / _INDEX}, []
        for number, file in enumerate(saved.contents.files):
            path, shared = file.path, file.path in saved.shared
            if not shared:
                path = str(folder / f"{attempt}-{number}.parquet")
                io.store(file.path).get(file.path, path)
                needed.add(Path(path))
            # Relative, so that the workspace can be moved.
            files.append({**asdict(file), "path": path.removeprefix(f"{self._home}/"), "shared": shared})
        if saved.shared:
            marker = folder / f"{_MARKER}{saved.snapshot_id}"
            marker.touch()
            needed.add(marker)
        layout = saved.contents.layout
        index = {
            "schema": layout.schema.model_dump_json(),
            "spec": layout.spec.model_dump_json(),
            "snapshot_id": saved.snapshot_id,
            "files": files,
        }
        with disk.open(str(folder / attempt), "wb") as output:
            output.write(json.dumps(index).encode())
        (folder / attempt).replace(folder / _INDEX)
        disk.delete([str(path) for path in folder.iterdir() if path not in needed])

    def find(self, name: str) -> Saved | None:
        try:
            index = json.loads((self._folder(name) / _INDEX).read_bytes())
        except FileNotFoundError:
            return None
        layout = Layout(Schema.model_validate_json(index["schema"]), PartitionSpec.model_validate_json(index["spec"]))
        files = [(entry.pop("shared"), self._file(entry)) for entry in index["files"]]
        shared = frozenset(file.path for is_shared, file in files if is_shared)
        return Saved(Contents(layout, tuple(file for _, file in files)), shared, index["snapshot_id"])

    def get(self, name: str) -> Saved:
        if saved := self.find(name):
            return saved
        raise DependencyError("The rows that were staged for this change are no longer kept. Run or plan it again.")

    def snapshot_ids(self) -> set[int]:
        """The snapshots that candidates share files with."""
        return {int(path.name.removeprefix(_MARKER)) for path in self._root.glob(f"*/{_MARKER}*")}

    def discard(self, keep: Collection[str], older_than_seconds: float) -> None:
        for name in set(Disk().names(str(self._root))).difference(keep):
            folder = self._root / name
            # Another process may be discarding it too.
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime <= time.time() - older_than_seconds:
                    (folder / _INDEX).unlink(missing_ok=True)
                    shutil.rmtree(folder)

    def _folder(self, name: str) -> Path:
        if not re.fullmatch(r"[0-9a-f]{1,128}", name):
            raise ValueError(f"A candidate's name is a hex digest, not {name!r}.")
        return self._root / name

    def _file(self, entry: dict[str, Any]) -> TableFile:
        file = TableFile(**entry)
        return replace(
            file,
            path=file.path if is_remote(file.path) else str(self._home / file.path),
            nulls={int(key): count for key, count in file.nulls.items()},
            bounds={int(key): (low, high) for key, (low, high) in file.bounds.items()},
        )
