"""The folder through which a connection and the executors pass files: on a shared disk, or on S3."""

import json
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from northstar_pipeline.lake import folders
from northstar_pipeline.lake.failures import storage_errors
from northstar_pipeline.lake.storage import Disk, FileStore, LakeIO, is_remote
from northstar_pipeline.model.errors import PlatformError
from northstar_pipeline.warehouses.spark.failures import SHARED_FOLDER
from northstar_pipeline.warehouses.spark.jobs import INDEX, SparkJob

# A path, and the partition that the file's rows lie in.
Written = tuple[str, int | None]

_FOLDER = re.compile(r"northstar-(?P<ms>\d{13})-[0-9a-f]{16}/")
# A folder of this age was left by a process that died.
_ABANDONED_MS = 7 * 24 * 3_600_000


class Exchange(Protocol):
    folder: str
    store: FileStore

    def reachable(self, job: SparkJob) -> SparkJob:
        """The job, with all that executors need to reach its files."""

    def written(self, job: SparkJob) -> list[Written]:
        """The files that a job wrote, in the order of their rows."""

    def discard(self, job: SparkJob) -> None: ...


class SharedDisk:
    def __init__(self, folder: Path) -> None:
        self.folder = str(folder)
        self.store: FileStore = Disk()

    def reachable(self, job: SparkJob) -> SparkJob:
        return job

    def written(self, job: SparkJob) -> list[Written]:
        def order(path: Path) -> tuple[int, int, str]:
            return int(path.name.split("-")[1]), len(path.name), path.name

        def partition(path: Path) -> int | None:
            value = path.parent.name.partition("=")[2]
            return int(value) if re.fullmatch(r"-?\d+", value) else None

        paths = sorted(Path(job.folder).rglob("part-*.parquet"), key=order)
        # Spark writes a file even for no rows, unless it splits them into partitions.
        if not (paths or job.partition):
            raise PlatformError(f"The files that Spark wrote did not arrive. {SHARED_FOLDER}")
        return [(str(path), partition(path)) for path in paths]

    def discard(self, job: SparkJob) -> None:
        shutil.rmtree(job.folder, ignore_errors=True)


class SharedBucket:
    def __init__(self, io: LakeIO, folder: str) -> None:
        self.folder = folder
        self.store = io.store(folder)
        self._properties = dict(io.properties)
        self._uploaded: dict[str, str] = {}

    def reachable(self, job: SparkJob) -> SparkJob:
        scans = tuple(replace(scan, paths=tuple(map(self._in_bucket, scan.paths))) for scan in job.scans)
        options = {
            "access_key": "s3.access-key-id",
            "secret_key": "s3.secret-access-key",
            "session_token": "s3.session-token",
            "endpoint_override": "s3.endpoint",
            "region": "s3.region",
        }
        return replace(job, scans=scans, s3={option: self._properties.get(key) for option, key in options.items()})

    def written(self, job: SparkJob) -> list[Written]:
        with self.store.open(f"{job.folder}/{INDEX}", "rb") as index:
            return [(path, partition) for path, partition in json.load(index)]

    def discard(self, job: SparkJob) -> None:
        self.store.delete_folder(job.folder)

    def _in_bucket(self, path: str) -> str:
        """Return a file's location in the bucket. A saved candidate's is uploaded when a job first reads it."""
        if not is_remote(path) and path not in self._uploaded:
            location = f"{self.folder}/{secrets.token_hex(8)}.parquet"
            self.store.put(path, location)
            self._uploaded[path] = location
        return self._uploaded.get(path, path)


@contextmanager
def shared_bucket(io: LakeIO, root: str) -> Iterator[SharedBucket]:
    """A new folder below `root`, which is removed afterwards. So are those that dead processes left."""
    from northstar_pipeline.lake.s3 import Bucket

    bucket, now = Bucket(io.properties), folders.now_ms()
    with storage_errors():
        found = ((name, _FOLDER.match(name)) for name in bucket.below(root))
        bucket.delete(
            [f"{root}/{name}" for name, folder in found if folder and int(folder["ms"]) < now - _ABANDONED_MS]
        )
    exchange = SharedBucket(io, f"{root}/northstar-{now}-{secrets.token_hex(8)}")
    try:
        yield exchange
    finally:
        # What cannot be removed now is left to a later connection, and must not hide the outcome of the work.
        with suppress(OSError):
            bucket.delete_folder(exchange.folder)
