"""What each file in sql/ held when it last agreed with the catalog."""

from dataclasses import dataclass

from northstar_pipeline.catalog import tables
from northstar_pipeline.catalog.database import Database, Store, columns_of
from northstar_pipeline.model.datasets import Dataset, Definition

_table = tables.mirrors


@dataclass(frozen=True)
class Mirror:
    """The record of one file. `held` is a drafted cleaning query that was written to it, and waits for review."""

    dataset_id: int
    digest: str | None = None
    held: Definition | None = None


class Mirrors(Store):
    """Folders that share a catalog each have their own sql/, and an older file in one of them is not an edit."""

    def __init__(self, database: Database, folder: str) -> None:
        super().__init__(database)
        self._folder = folder
        self._here = _table.c.folder == folder

    def all(self) -> dict[int, Mirror]:
        return {mirror.dataset_id: mirror for mirror in self._db.read_as(Mirror, _table.select().where(self._here))}

    def of(self, dataset: Dataset) -> Mirror:
        found = self._db.read_as(Mirror, _table.select().where(self._here, _table.c.dataset_id == dataset.id))
        return found[0] if found else Mirror(dataset.id)

    def claim_all(self) -> None:
        """Makes the rows of a catalog that was copied from SQLite this folder's."""
        self._db.write(_table.update().values(folder=self._folder))

    def save(self, mirror: Mirror) -> None:
        with self._db.transaction():
            self._db.write(_table.delete().where(self._here, _table.c.dataset_id == mirror.dataset_id))
            self._db.write(_table.insert().values(**columns_of(mirror), folder=self._folder))
