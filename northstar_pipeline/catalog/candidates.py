"""The records of candidates that a plan or a held refresh saved."""

from datetime import datetime

from sqlalchemy import select

from northstar_pipeline.catalog import tables
from northstar_pipeline.catalog.database import Store, columns_of
from northstar_pipeline.model.candidates import SavedCandidate
from northstar_pipeline.model.datasets import Dataset

_table = tables.candidates


class CandidateRecords(Store):
    def find(self, name: str) -> SavedCandidate | None:
        return next(iter(self._db.read_as(SavedCandidate, _table.select().filter_by(name=name))), None)

    def held(self, dataset: Dataset) -> SavedCandidate | None:
        statement = _table.select().filter_by(dataset_id=dataset.id, held=True)
        return next(iter(self._db.read_as(SavedCandidate, statement)), None)

    def save(self, candidate: SavedCandidate) -> None:
        """Store a candidate's record. A dataset has one held candidate at most, so a newer one replaces it."""
        with self._db.transaction():
            self._db.write(_table.delete().filter_by(name=candidate.name))
            if candidate.held:
                self._db.write(_table.delete().filter_by(dataset_id=candidate.dataset_id, held=True))
            self._db.write(_table.insert().values(columns_of(candidate)))

    def remove(self, dataset: Dataset, name: str = "") -> None:
        """Removes all of the dataset's candidates, and the one with this name."""
        self._db.write(_table.delete().where((_table.c.dataset_id == dataset.id) | (_table.c.name == name)))

    def remove_unheld(self, before: datetime) -> None:
        self._db.write(_table.delete().where(~_table.c.held, _table.c.at < before))

    def stamp_ids(self) -> set[str]:
        return {row["published"].stamp.id for row in self._db.read(select(_table.c.published))}
