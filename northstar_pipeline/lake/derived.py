"""Files that are derived from one state of a table, and spare the next build some work.

They are kept on this machine, under the stamp of the rows that they belong to. Any of them may be deleted at any time.
"""

import secrets
import shutil
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from northstar_pipeline.lake.storage import Disk
from northstar_pipeline.model.hashing import hash_text
from northstar_pipeline.model.names import DatasetName


class DerivedFiles:
    def __init__(self, home: Path) -> None:
        self._root = home / "derived"

    def save(self, table: DatasetName, stamp_id: str, files: Mapping[str, Path]) -> None:
        """Keep each file under its role. One appears whole or not at all."""
        for role, file in files.items():
            path = self.path(table, stamp_id, role)
            partial = path.with_name(secrets.token_hex(8))
            Disk().put(str(file), str(partial))
            partial.replace(path)

    def path(self, table: DatasetName, stamp_id: str, role: str) -> Path:
        return self._root / _digest(repr(table)) / _digest(stamp_id) / _digest(role)

    def discard(self, table: DatasetName, keep: str | None = None) -> None:
        """Delete the table's files, except those of the stamp `keep`."""
        for folder in (self._root / _digest(repr(table))).glob("*"):
            if keep is None or folder.name != _digest(keep):
                _remove(folder)

    def sweep(self, keep: Collection[str], older_than_seconds: float) -> None:
        """Delete the files of other stamps than these, if they were saved longer ago than that."""
        names = set(map(_digest, keep))
        for folder in self._root.glob("*/*"):
            with suppress(FileNotFoundError):
                if folder.name not in names and folder.stat().st_mtime <= time.time() - older_than_seconds:
                    _remove(folder)


def _remove(folder: Path) -> None:
    # Another process may be removing it too.
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


def _digest(text: str) -> str:
    return hash_text(text)[:32]
