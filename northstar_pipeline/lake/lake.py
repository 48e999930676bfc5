"""The lake: Iceberg tables, computed with DuckDB."""

import glob
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path

import duckdb

from northstar_pipeline.lake import scratch
from northstar_pipeline.lake.binding import Binder, readable_paths
from northstar_pipeline.lake.candidates import Candidates
from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.derived import DerivedFiles
from northstar_pipeline.lake.destination import Destination
from northstar_pipeline.lake.engine import Connector, Engines, confine
from northstar_pipeline.lake.expiry import expire
from northstar_pipeline.lake.failures import Budget, engine_errors, storage_errors
from northstar_pipeline.lake.folders import TableFolder, file_name
from northstar_pipeline.lake.scans import scan_paths
from northstar_pipeline.lake.snapshots import (
    Contents,
    last_sequence,
    live_entries,
    published_in,
    read_contents,
    read_metadata,
)
from northstar_pipeline.lake.storage import LakeIO, is_remote
from northstar_pipeline.lake.sweeping import remove_orphans
from northstar_pipeline.lake.tables import Tables
from northstar_pipeline.lake.types import refuse_repeats, stored_columns
from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.datasets import Dataset, Published, Stamp
from northstar_pipeline.model.errors import DependencyError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.lake_settings import LakeSettings, Limits
from northstar_pipeline.model.names import LAKE, DatasetName
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.tables import Column

_REMEMBERED_SNAPSHOTS = 2048
_REMEMBERED_METADATA = 16


class Lake:
    """Reads and writes the workspace's Iceberg tables. One lake may serve many threads.

    `connector` supplies fresh in-memory DuckDB connections. `may_write` is called before anything is written to a
    remote lake or deleted from it, and raises to refuse that.
    """

    dialect = "duckdb"

    def __init__(
        self,
        home: Path,
        settings: LakeSettings,
        limits: Limits,
        catalog_url: str | None = None,
        connector: Connector | None = None,
        may_write: Callable[[], None] | None = None,
    ) -> None:
        home = home.resolve()
        self._settings = settings
        self._limits = limits
        self._may_write = may_write
        self._engines = Engines(connector or duckdb.connect, limits)
        self._scratch = home / "scratch"
        self._tables = Tables(home, settings, catalog_url)
        self._longest_work = max(limits.query_seconds, limits.build_seconds)
        self._candidates = Candidates(home)
        self.derived = DerivedFiles(home)
        self._metadata = lru_cache(_REMEMBERED_METADATA)(lambda location: read_metadata(self._tables.io, location))
        self._snapshot = lru_cache(_REMEMBERED_SNAPSHOTS)(self._read_snapshot)

    @property
    def is_remote(self) -> bool:
        return self._settings.is_remote

    @property
    def io(self) -> LakeIO:
        return self._tables.io

    def close(self) -> None:
        self._tables.close()

    def remote_scratch(self) -> str | None:
        """A folder beside a remote lake's tables, for another engine's staged files. A REST catalog has none."""
        self._require_write()
        with storage_errors():
            return None if self._settings.rest else self._tables.beside_tables("staged.files")

    @contextmanager
    def connect(
        self,
        inputs: Sequence[Input],
        building: Dataset | None = None,
        *,
        trusted: bool = False,
        readable: str | None = None,
        earlier: Sequence[Contents] = (),
    ) -> Iterator[LakeConnection]:
        """Open DuckDB over these inputs. It may also read `building`, `earlier` and the folder `readable`.

        A trusted connection may read any file, so it is only for SQL that Northstar wrote.
        """
        setting = "query_seconds" if building is None else "build_seconds"
        budget = Budget(self._limits.memory, getattr(self._limits, setting), setting)
        destination = self._destination(building) if building else None
        with ExitStack() as closing:
            with engine_errors(budget):
                folder = closing.enter_context(scratch.scratch_folder(self._scratch))
                paths = readable_paths(inputs, self.contents).union(*map(scan_paths, earlier))
                on_s3 = self._settings.is_remote or any(map(is_remote, paths))
                engine = closing.enter_context(self._engines.lend(folder, budget, reusable=trusted and not on_s3))
                if on_s3:
                    self._reach_s3(engine)
                if not trusted:
                    own = destination.find_folder() if destination else None
                    folders = [f"{path}/" for path in (folder, readable, own and f"{own.location}/data") if path]
                    confine(engine, paths, {*folders, *map(glob.escape, folders)})
                Binder(engine, self.contents).bind(inputs)
            yield LakeConnection(engine, folder, budget, destination, trusted=trusted, closing=closing)

    def stored_columns(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        with engine_errors(Budget(self._limits.memory, self._limits.query_seconds, "query_seconds")):
            return stored_columns(columns)

    def check_rights(self, dataset: Dataset, inputs: Sequence[Input]) -> list[Problem]:
        """The lake has no accounts of its own."""
        return []

    def publish_view(self, dataset: Dataset, sql: str, inputs: Sequence[Input], stamp: Stamp) -> Published:
        with self.connect(inputs) as connection:
            columns = connection.describe(sql)
        refuse_repeats(columns)
        return Published(stamp, columns, None)

    def recover(self, dataset: Dataset) -> Published | None:
        """Delete what dead writers left and what has expired, and return what the table really holds."""
        with storage_errors():
            scratch.sweep(self._scratch)
            if dataset.view:
                return dataset.published
            destination = self._destination(dataset)
            table = self._tables.load(dataset.name) or self._tables.adopt(dataset)
            if table is None:
                if unborn := self._tables.folder(dataset.name):
                    remove_orphans(unborn, 0, self._longest_work)
                return None
            remove_orphans(destination.folder_of(table), last_sequence(table.metadata), self._longest_work)
            # After a crash, readers are still sent to the snapshot before the head, so nothing is swept yet.
            if dataset.published is None or dataset.published.snapshot_id == table.metadata.current_snapshot_id:
                destination.sweep(table)
            return published_in(table.metadata, table.metadata_location)

    def drop(self, dataset: Dataset) -> None:
        with storage_errors():
            self.derived.discard(dataset.name)
            if folder := self._destination(dataset).find_folder():
                self._tables.unregister(dataset.name)
                folder.remove()

    def expire(self, dataset: Dataset, keep: Collection[int]) -> Published:
        """Expire Northstar's snapshots other than the head and `keep`. Returns the head, in its new metadata file."""
        with storage_errors():
            table = self._tables.load(dataset.name)
            head = published_in(*expire(self._destination(dataset), table, keep)) if table else None
        if head is None:
            raise _no_data(dataset)
        return head

    def snapshots(self, dataset: Dataset) -> set[int]:
        """The ids of the snapshots that the table lists and still has."""
        with storage_errors():
            if (table := self._tables.load(dataset.name)) is None:
                return set()
            # Format 1 deleted a snapshot's files by their age, even while it was listed.
            present = set(TableFolder(self._tables.io, table.location()).names("metadata"))
            return {s.snapshot_id for s in table.metadata.snapshots if file_name(s.manifest_list) in present}

    def snapshot_files(self, dataset: Dataset, snapshot_id: int) -> dict[str, int]:
        """The size in bytes of each data file of a snapshot that `dataset.published` lists."""
        with storage_errors():
            return {file.path: file.size for file in self._snapshot(_head(dataset)[0], snapshot_id).files}

    def disk_use(self, dataset: Dataset) -> tuple[int, int]:
        """The bytes of the head's data files, and of those that only the other listed snapshots hold."""
        location, head_id = _head(dataset)
        sizes: dict[str, int] = {}
        with storage_errors():
            for snapshot in self._metadata(location).snapshots:
                if self._tables.io.new_input(snapshot.manifest_list).exists():
                    entries = live_entries(self._tables.io, snapshot)
                    sizes |= {entry.data_file.file_path: entry.data_file.file_size_in_bytes for entry in entries}
        head = sum(self.snapshot_files(dataset, head_id).values())
        return head, sum(sizes.values()) - head

    def candidate(self, name: str) -> Published | None:
        """A saved candidate. None if it was discarded, or if any of its files is gone."""
        with storage_errors():
            saved = self._candidates.find(name)
            if saved and all(self._tables.io.new_input(file.path).exists() for file in saved.contents.files):
                return saved.published(name)
            return None

    def discard_candidates(self, keep: Collection[str], older_than_seconds: float) -> None:
        """Delete the candidates that are not in `keep`, and were saved longer ago than that."""
        with storage_errors():
            self._candidates.discard(keep, older_than_seconds)

    def owner(self) -> str | None:
        """The text that says which workspace a remote lake belongs to. It is kept with the tables."""
        with storage_errors():
            return self._tables.owner()

    def set_owner(self, text: str) -> None:
        with storage_errors():
            self._tables.set_owner(text)

    def has_foreign_tables(self, known: Collection[DatasetName]) -> bool:
        """Whether a REST catalog holds a table that Northstar wrote for none of these datasets."""
        with storage_errors():
            return self._tables.has_others(known)

    def relocate(self, datasets: Sequence[Dataset]) -> dict[int, Published]:
        """Put each table on its own files. They are found by name, so a workspace may even have moved twice."""
        if self._settings.is_remote:
            return {}
        moved = {}
        with storage_errors():
            for dataset in datasets:
                if dataset.name.warehouse != LAKE or dataset.view:
                    continue
                table = self._tables.load(dataset.name) or self._tables.adopt(dataset)
                if table and (published := published_in(table.metadata, table.metadata_location)):
                    moved[dataset.id] = published
        return moved

    def contents(self, dataset: Dataset) -> Contents:
        """The files and field ids of the dataset's published data, for any engine to read."""
        with storage_errors():
            if dataset.published and dataset.published.candidate:
                return self._candidates.get(dataset.published.candidate).contents
            return self._snapshot(*_head(dataset))

    def _read_snapshot(self, metadata_location: str, snapshot_id: int) -> Contents:
        return read_contents(self._tables.io, self._metadata(metadata_location), snapshot_id)

    def _destination(self, dataset: Dataset) -> Destination:
        """Every write to a table starts here."""
        self._require_write()
        return Destination(dataset, self._tables, self._candidates, self._snapshot, self._longest_work)

    def _require_write(self) -> None:
        if self._may_write and self._settings.is_remote:
            self._may_write()

    def _reach_s3(self, engine: duckdb.DuckDBPyConnection) -> None:
        from northstar_pipeline.lake.s3 import filesystem

        engine.register_filesystem(filesystem(self._tables.io.properties))


def _head(dataset: Dataset) -> tuple[str, int]:
    """The metadata location and the snapshot id of the dataset's published data."""
    published = dataset.published
    if published is None or published.metadata_location is None or published.snapshot_id is None:
        raise _no_data(dataset)
    return published.metadata_location, published.snapshot_id


def _no_data(dataset: Dataset) -> DependencyError:
    return DependencyError(f"{dataset.name} has no data yet. Build it first, with " + Remedy.RUN() + ".")
