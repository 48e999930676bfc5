"""Finding a dataset's Iceberg table, in a SQL catalog or a REST catalog."""

import re
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.table import Table
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER

from northstar_pipeline.lake import catalogs
from northstar_pipeline.lake.folders import TableFolder
from northstar_pipeline.lake.layout import Layout
from northstar_pipeline.lake.snapshots import is_own
from northstar_pipeline.lake.storage import LakeIO
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.hashing import hash_text
from northstar_pipeline.model.lake_settings import LakeSettings
from northstar_pipeline.model.names import DatasetName, Layer
from northstar_pipeline.model.secrets import expand

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

_PORTABLE = re.compile(r"[a-z0-9_]{1,80}")
_OWNER_FILE = "owner.txt"
_OWNER_PROPERTY = "owner-workspace"


class Tables:
    """Finds, registers and places tables. The catalog is opened on first use, since a reader does not need it."""

    def __init__(self, home: Path, settings: LakeSettings, catalog_url: str | None) -> None:
        self._home = home
        self._settings = settings
        self._catalog_url = catalog_url
        self._lock = threading.RLock()
        self._catalog: Catalog | None = None
        self._root: str | None = None
        self._namespaces: set[tuple[str, ...]] = set()

    @property
    def io(self) -> LakeIO:
        return LakeIO(catalogs.storage_properties(self._settings.s3))

    @property
    def is_rest(self) -> bool:
        return self._settings.rest is not None

    @property
    def catalog(self) -> "Catalog":
        return self.open()

    def open(self) -> "Catalog":
        with self._lock:
            if self._catalog is None:
                self._catalog = catalogs.open_catalog(self._home, self._settings, self._catalog_url)
            return self._catalog

    def close(self) -> None:
        """Close the catalog's connections. It opens new ones when it is used again."""
        with self._lock:
            if self._catalog and not self.is_rest:
                self._catalog.close()

    def load(self, name: DatasetName) -> Table | None:
        try:
            if not self._settings.is_remote:
                self._relocate(name)
            return self.catalog.load_table(_identifier(name))
        except (NoSuchTableError, NoSuchNamespaceError):
            return None
        except FileNotFoundError:
            if not self._was_deleted(name):
                raise
            self.unregister(name)
            return None

    def prepare(self, name: DatasetName, layout: Layout) -> Table:
        """A table that the catalog will hold from its first commit on."""
        identifier = self._in_namespace(name)
        if (folder := self.folder(name)) is None:
            return self.catalog.create_table_transaction(identifier, layout.schema)._table
        metadata = new_table_metadata(layout.schema, layout.spec, UNSORTED_SORT_ORDER, folder.location, {})
        return Table(identifier, metadata, "", self.io, self.catalog)

    def adopt(self, dataset: Dataset) -> Table | None:
        """Register a table whose files outlived the catalog, as they do when the catalog moves to PostgreSQL."""
        from northstar_pipeline.lake.relocation import relocated_metadata

        recorded = dataset.published.metadata_location if dataset.published else None
        folder = self.folder(dataset.name)
        location = relocated_metadata(recorded, folder) if recorded and folder else None
        return self.catalog.register_table(self._in_namespace(dataset.name), location) if location else None

    def unregister(self, name: DatasetName) -> None:
        with suppress(NoSuchTableError):
            self.catalog.drop_table(_identifier(name))

    def folder(self, name: DatasetName) -> TableFolder | None:
        """The table's folder. None in a REST catalog, which places its tables itself."""
        if self._settings.rest:
            return None
        return TableFolder(
            self.io, f"{self._tables_root()}/{_portable(name.project)}/{name.layer}/{_portable(name.name)}"
        )

    def owner(self) -> str | None:
        if self._settings.rest:
            return catalogs.own_properties(self.catalog).get(_OWNER_PROPERTY)
        with suppress(FileNotFoundError), self.io.new_input(self.beside_tables(_OWNER_FILE)).open() as file:
            return file.read(-1).decode()
        return None

    def set_owner(self, text: str) -> None:
        if self._settings.rest:
            catalogs.set_own_property(self.catalog, _OWNER_PROPERTY, text)
            return
        with self.io.new_output(self.beside_tables(_OWNER_FILE)).create(overwrite=True) as file:
            file.write(text.encode())

    def has_others(self, known: Collection[DatasetName]) -> bool:
        """Whether a REST catalog holds a table that Northstar wrote under another name than these."""
        if not self._settings.rest:
            return False
        endings, ours = tuple(f"_{layer}" for layer in Layer), set(map(_identifier, known))
        namespaces = (namespace for namespace in self.catalog.list_namespaces() if namespace[-1].endswith(endings))
        others = (
            table for namespace in namespaces for table in self.catalog.list_tables(namespace) if table not in ours
        )
        return any(is_own(snapshot) for table in others for snapshot in self.catalog.load_table(table).snapshots())

    def beside_tables(self, name: str) -> str:
        """The location for something other than a table. Its name needs a dot, which no project's folder has."""
        return f"{self._tables_root()}/{name}"

    def _tables_root(self) -> str:
        with self._lock:
            if self._root is None and self._settings.location:
                # A fresh clone has the same settings and a catalog of its own, and must not sweep this one's files.
                self._root = f"{expand(self._settings.location).rstrip('/')}/{catalogs.identity(self.catalog)}"
            return self._root or f"{self._home.as_posix()}/tables"

    def _in_namespace(self, name: DatasetName) -> tuple[str, ...]:
        identifier = _identifier(name)
        namespace = identifier[:-1]
        if namespace not in self._namespaces:
            catalogs.ensure_namespace(self.catalog, namespace)
            self._namespaces.add(namespace)
        return identifier

    def _was_deleted(self, name: DatasetName) -> bool:
        """Someone removed the table's folder. With a shared catalog, it may only be on another host."""
        folder = self.folder(name)
        embedded = not self._settings.is_remote and self._catalog_url is None
        return embedded and folder is not None and not Path(folder.location, "metadata").exists()

    def _relocate(self, name: DatasetName) -> None:
        """Put a moved table on its own files. Every write starts here, so a copy never reaches into the original."""
        from northstar_pipeline.lake.relocation import relocate_table

        if folder := self.folder(name):
            relocate_table(self.catalog, _identifier(name), folder)


def _identifier(name: DatasetName) -> tuple[str, ...]:
    return (f"{_portable(name.project)}_{name.layer}", _portable(name.name))


def _portable(name: str) -> str:
    """A name that every file system and catalog accepts, and that no other name maps to."""
    if _PORTABLE.fullmatch(name) and "__" not in name:
        return name
    readable = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:40] or "t"
    return f"{readable}__{hash_text(name)[:16]}"
