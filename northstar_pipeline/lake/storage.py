"""Where the lake's files are kept: on this machine's disk, or on S3."""

import os
import re
import shutil
from pathlib import Path
from typing import IO, Any, Protocol

from pyiceberg.io import FileIO, InputFile, InputStream, OutputFile, OutputStream

from northstar_pipeline.model.errors import SettingsError


def is_remote(location: str) -> bool:
    return location.startswith(("s3://", "s3a://"))


class FileStore(Protocol):
    """A place that keeps files. Failures are `OSError`s."""

    def open(self, location: str, mode: str) -> IO[bytes]: ...

    def size(self, location: str) -> int: ...

    def names(self, folder: str) -> list[str]:
        """The files directly in a folder, which need not exist."""

    def put(self, source: str, location: str) -> None:
        """Copy a file of this machine, or of the store."""

    def get(self, location: str, path: str) -> None:
        """Copy a file of the store to this machine's disk."""

    def delete(self, locations: list[str]) -> None: ...

    def delete_folder(self, folder: str) -> None: ...


class _DurableFile:
    """Is on the disk once it is closed, so that a power cut cannot leave the catalog naming an empty file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.write = file.write
        self.tell = file.tell

    def close(self) -> None:
        with self._file:
            self._file.flush()
            os.fsync(self._file.fileno())

    def __enter__(self) -> "_DurableFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Disk:
    def open(self, location: str, mode: str) -> Any:
        path = Path(location)
        if mode == "rb":
            return path.open("rb")
        path.parent.mkdir(parents=True, exist_ok=True)
        return _DurableFile(path.open("wb"))

    def size(self, location: str) -> int:
        return Path(location).stat().st_size

    def names(self, folder: str) -> list[str]:
        try:
            with os.scandir(folder) as entries:
                return [entry.name for entry in entries]
        except FileNotFoundError:
            return []

    def put(self, source: str, location: str) -> None:
        Path(location).parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(source, location)
        except OSError:
            # Some file systems have no hard links. Any other fault fails the copy too.
            shutil.copyfile(source, location)
        with Path(location).open("rb+") as file:
            os.fsync(file.fileno())

    def get(self, location: str, path: str) -> None:
        self.put(location, path)

    def delete(self, locations: list[str]) -> None:
        for location in locations:
            Path(location).unlink(missing_ok=True)

    def delete_folder(self, folder: str) -> None:
        if Path(folder).exists():
            shutil.rmtree(folder)


class _File(InputFile, OutputFile):
    def __init__(self, store: FileStore, location: str) -> None:
        super().__init__(location)
        self._store = store

    def __len__(self) -> int:
        return self._store.size(self.location)

    def exists(self) -> bool:
        try:
            self._store.size(self.location)
        except FileNotFoundError:
            return False
        return True

    def open(self, seekable: bool = True) -> InputStream:
        return self._store.open(self.location, "rb")

    def create(self, overwrite: bool = False) -> OutputStream:
        if not overwrite and self.exists():
            raise FileExistsError(self.location)
        return self._store.open(self.location, "wb")

    def to_input_file(self) -> InputFile:
        return self


class LakeIO(FileIO):
    """pyiceberg's way to the stores. Its own ones take a quarter of a second to import, and do not sync."""

    def store(self, location: str) -> FileStore:
        if not is_remote(location):
            if scheme := re.match(r"\w+://", location):
                raise SettingsError(
                    f"The Iceberg catalog keeps its tables at {scheme[0]} locations, and the lake works only with "
                    "s3://. In [lake.rest], name a warehouse that is on S3 or on a store with S3's API."
                )
            return Disk()
        from northstar_pipeline.lake.s3 import Bucket

        return Bucket(self.properties)

    def new_input(self, location: str) -> InputFile:
        return _File(self.store(location), location)

    def new_output(self, location: str) -> OutputFile:
        return _File(self.store(location), location)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        path = location if isinstance(location, str) else location.location
        self.store(path).delete([path])
