"""Versions, builds and schema changes."""

from collections.abc import Sequence

from sqlalchemy import func, select

from northstar_pipeline.catalog import tables
from northstar_pipeline.catalog.database import Store, columns_of
from northstar_pipeline.catalog.datasets import Datasets
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.datasets import Build, Dataset, Definition, SchemaChange, Version
from northstar_pipeline.model.errors import NotFoundError
from northstar_pipeline.model.remedies import Remedy

_KEPT_BUILDS = 100

_versions = tables.versions


class Versions(Store):
    def of(self, dataset: Dataset) -> list[Version]:
        statement = _versions.select().where(_versions.c.dataset_id == dataset.id).order_by(_versions.c.number)
        return self._db.read_as(Version, statement)

    def get(self, dataset: Dataset, number: int | None) -> Version:
        statement = _versions.select().where(_versions.c.dataset_id == dataset.id, _versions.c.number == number)
        if not (found := self._db.read_as(Version, statement)):
            raise NotFoundError(f"{dataset.name} has no version {number}. See " + Remedy.VERSIONS(dataset.name) + ".")
        return found[0]

    def head(self, dataset: Dataset) -> Definition | None:
        return self.get(dataset, dataset.head).definition if dataset.head else None

    def propose(self, dataset: Dataset, definition: Definition, author: str) -> Dataset:
        """Adds the next version, which is pending until its data is published."""
        with self._db.transaction():
            last = select(func.max(_versions.c.number).label("number")).where(_versions.c.dataset_id == dataset.id)
            version = Version((self._db.read(last)[0]["number"] or 0) + 1, definition, author, now())
            self._db.write(_versions.insert().values(dataset_id=dataset.id, **columns_of(version)))
            return Datasets(self._db).update(
                dataset, pending=version.number, refs=definition.refs, reads_clock=definition.reads_clock
            )

    def annotate(self, dataset: Dataset, definition: Definition) -> None:
        """Stores what a build learned about the newest version's inputs. Its query never changes."""
        this = (_versions.c.dataset_id == dataset.id, _versions.c.number == dataset.head)
        self._db.write(_versions.update().where(*this).values(definition=definition))


class Builds(Store):
    def add(self, dataset: Dataset, build: Build) -> None:
        """Adds the build, and forgets all but the dataset's latest ones."""
        table = tables.builds
        own = table.c.dataset_id == dataset.id
        latest = select(table.c.id).where(own).order_by(table.c.id.desc()).limit(_KEPT_BUILDS)
        with self._db.transaction():
            self._db.write(table.insert().values(dataset_id=dataset.id, **columns_of(build)))
            self._db.write(table.delete().where(own, table.c.id.not_in(latest)))

    def latest(self, dataset_ids: Sequence[int], limit: int = 50) -> list[tuple[int, Build]]:
        """Newest first, each with its dataset's id."""
        table = tables.builds
        statement = table.select().where(table.c.dataset_id.in_(dataset_ids)).order_by(table.c.id.desc()).limit(limit)
        return [
            (row["dataset_id"], Build(**{key: row[key] for key in row if key not in ("id", "dataset_id")}))
            for row in self._db.read(statement)
        ]

    def add_schema_changes(self, dataset: Dataset, changes: Sequence[SchemaChange]) -> None:
        for change in changes:
            self._db.write(tables.schema_changes.insert().values(dataset_id=dataset.id, **columns_of(change)))

    def schema_changes(self, dataset: Dataset) -> list[SchemaChange]:
        table = tables.schema_changes
        return self._db.read_as(
            SchemaChange, table.select().where(table.c.dataset_id == dataset.id).order_by(table.c.id)
        )
