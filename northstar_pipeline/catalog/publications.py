"""Publications and tags."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from sqlalchemy import ColumnElement, func, select

from northstar_pipeline.catalog import tables
from northstar_pipeline.catalog.database import Store, columns_of
from northstar_pipeline.model.datasets import Dataset, Stamp
from northstar_pipeline.model.errors import NotFoundError
from northstar_pipeline.model.publications import Publication, Tag
from northstar_pipeline.model.remedies import Remedy

_table = tables.publications
_column = _table.c


class Publications(Store):
    def add(self, publication: Publication) -> Publication:
        """Gives it the next number, and makes it the dataset's head."""
        own = _column.dataset_id == publication.dataset_id
        with self._db.transaction():
            last = self._db.read(select(func.max(_column.number).label("number")).where(own))[0]["number"] or 0
            publication = replace(publication, number=last + 1)
            self._db.write(_table.update().where(own, _column.number == last).values(until=publication.at))
            self._db.write(_table.insert().values(stamp_id=publication.published.stamp.id, **columns_of(publication)))
        return publication

    def of(self, dataset: Dataset, latest: int | None = None) -> list[Publication]:
        """All of them, or only the `latest`. Oldest first."""
        return self._newest(dataset, limit=latest)[::-1]

    def head(self, dataset: Dataset) -> Publication | None:
        return next(iter(self._newest(dataset, limit=1)), None)

    def find(self, dataset: Dataset, number: int) -> Publication | None:
        return next(iter(self._newest(dataset, _column.number == number)), None)

    def get(self, dataset: Dataset, number: int) -> Publication:
        if found := self.find(dataset, number):
            return found
        raise NotFoundError(f"{dataset.name} has no publication {number}. See " + Remedy.HISTORY(dataset.name) + ".")

    def between(self, dataset: Dataset, after: int, last: int) -> list[Publication]:
        return self._newest(dataset, _column.number > after, _column.number <= last)[::-1]

    def at(self, dataset: Dataset, moment: datetime) -> Publication | None:
        """The head at that moment. A run counts as a whole from its first publication on, so that tables agree."""
        other = _table.alias()
        begun = select(other.c.run_id).where(other.c.run_id == _column.run_id, other.c.at <= moment).exists()
        return next(iter(self._newest(dataset, (_column.at <= moment) | begun, limit=1)), None)

    def kept(self, dataset: Dataset) -> list[Publication]:
        """Those whose rows can be read. Oldest first."""
        return self._newest(dataset, _column.kept.is_(True))[::-1]

    def with_kept_past(self) -> set[int]:
        """The ids of the datasets that keep more than their head."""
        statement = select(_column.dataset_id).where(_column.kept, _column.until.is_not(None)).distinct()
        return {row["dataset_id"] for row in self._db.read(statement)}

    def heads(self) -> dict[int, int]:
        """The number of each dataset's head, by dataset id."""
        statement = select(_column.dataset_id, _column.number).where(_column.until.is_(None))
        return {row["dataset_id"]: row["number"] for row in self._db.read(statement)}

    def numbers(self, stamp_ids: Collection[str]) -> dict[int, int]:
        """The number of the publication with each stamp, by dataset id."""
        statement = select(_column.dataset_id, _column.number).where(_column.stamp_id.in_(list(stamp_ids)))
        return {row["dataset_id"]: row["number"] for row in self._db.read(statement)} if stamp_ids else {}

    def expire(self, publication: Publication) -> None:
        """Notes that its rows are gone. Its load's state goes too, which lists every file of a set."""
        published = publication.published
        bare = replace(published, stamp=replace(published.stamp, load=None))
        self._update(publication, kept=False, published=bare)

    def restamp(self, publication: Publication, stamp: Stamp) -> None:
        """Notes that its rows also follow from later publications of its inputs."""
        self._update(publication, published=replace(publication.published, stamp=stamp))

    def note_erased(self, publication: Publication, columns: frozenset[str], snapshot_id: int) -> None:
        """Notes that its rows are now those of another snapshot, in which these columns are empty."""
        self._update(publication, published=replace(publication.published, snapshot_id=snapshot_id, erased=columns))

    def keep_for_good(self, publication: Publication) -> None:
        self._update(publication, permanent=True)

    def _update(self, publication: Publication, **values: object) -> None:
        this = _table.update().filter_by(dataset_id=publication.dataset_id, number=publication.number)
        self._db.write(this.values(**values))

    def _newest(
        self, dataset: Dataset, *conditions: ColumnElement[bool], limit: int | None = None
    ) -> list[Publication]:
        statement = _table.select().where(_column.dataset_id == dataset.id, *conditions)
        return self._db.read_as(Publication, statement.order_by(_column.number.desc()).limit(limit))


class Tags(Store):
    def all(self) -> list[Tag]:
        return self._db.read_as(Tag, tables.tags.select().order_by(tables.tags.c.at))

    def find(self, label: str) -> Tag | None:
        return next(iter(self._db.read_as(Tag, tables.tags.select().filter_by(label=label))), None)

    def add(self, tag: Tag) -> None:
        self._db.write(tables.tags.insert().values(columns_of(tag)))

    def remove(self, tag: Tag) -> None:
        self._db.write(tables.tags.delete().filter_by(label=tag.label))
