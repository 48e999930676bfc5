"""Datasets and projects."""

from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, RowMapping

from northstar_pipeline.catalog import tables
from northstar_pipeline.catalog.database import Store, columns_of
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import NotFoundError
from northstar_pipeline.model.names import DEFAULT_PROJECT, DatasetName
from northstar_pipeline.model.remedies import Remedy

_table = tables.datasets
_NAME_PARTS = ("project", "warehouse", "layer", "name")


class Datasets(Store):
    def all(self) -> list[Dataset]:
        return self._where()

    def find(self, name: DatasetName) -> Dataset | None:
        return next(iter(self._where(*(_table.c[part] == getattr(name, part) for part in _NAME_PARTS))), None)

    def get(self, dataset_id: int) -> Dataset:
        if not (found := self._where(_table.c.id == dataset_id)):
            raise NotFoundError("The dataset has been dropped. " + Remedy.LIST_DATASETS() + " lists those that exist.")
        return found[0]

    def add(self, dataset: Dataset) -> Dataset:
        values = columns_of(dataset) | vars(dataset.name)
        return replace(dataset, id=self._db.insert(_table.insert().values(values)))

    def update(self, dataset: Dataset, **changes: Any) -> Dataset:
        """Writes only `changes`, so that another writer's fields are left alone."""
        self._db.write(_table.update().where(_table.c.id == dataset.id).values(changes))
        return replace(dataset, **changes)

    def remove(self, dataset: Dataset) -> None:
        self._db.write(_table.delete().where(_table.c.id == dataset.id))

    def _where(self, *conditions: ColumnElement[bool]) -> list[Dataset]:
        return [_dataset(row) for row in self._db.read(_table.select().where(*conditions).order_by(_table.c.id))]


class DroppedLoads(Store):
    def all(self) -> set[tuple[str, str]]:
        """Each as its source and its key there."""
        return {(row["source"], row["source_key"]) for row in self._db.read(tables.dropped_loads.select())}

    def add(self, source: str, key: str) -> None:
        self._db.write(tables.dropped_loads.insert().values(source=source, source_key=key))

    def forget(self, source: str, key: str | None = None) -> None:
        table = tables.dropped_loads
        statement = table.delete().where(table.c.source == source)
        self._db.write(statement if key is None else statement.where(table.c.source_key == key))


class Projects(Store):
    def all(self) -> list[str]:
        return [DEFAULT_PROJECT, *sorted(row["name"] for row in self._db.read(tables.projects.select()))]

    def ensure(self, name: str) -> None:
        with self._db.transaction():
            if name not in self.all():
                self._db.write(tables.projects.insert().values(name=name))


class Facts(Store):
    """Single values about the workspace as a whole."""

    def get(self, key: str) -> str | None:
        rows = self._db.read(tables.facts.select().where(tables.facts.c.key == key))
        return str(rows[0]["value"]) if rows else None

    def set(self, key: str, value: str) -> None:
        with self._db.transaction():
            self._db.write(tables.facts.delete().where(tables.facts.c.key == key))
            self._db.write(tables.facts.insert().values(key=key, value=value))


def _dataset(row: RowMapping) -> Dataset:
    values = dict(row)
    name = DatasetName(*(values.pop(part) for part in _NAME_PARTS))
    return Dataset(name=name, **values)
