"""What audits and profiling found in the published data."""

from collections.abc import Collection, Sequence

from sqlalchemy import ColumnElement, select

from northstar_pipeline.catalog import tables
from northstar_pipeline.catalog.database import Store
from northstar_pipeline.model.datasets import Dataset, Report
from northstar_pipeline.model.profiles import Profile, Relationship
from northstar_pipeline.model.publications import Publication

_reports = tables.reports
_links = tables.relationships


class Reports(Store):
    def stage(self, publishing: Publication, report: Report, profile: Profile | None) -> None:
        """Stores all that a publication records, before its data is published."""
        this = {"dataset_id": publishing.dataset_id, "stamp_id": publishing.published.stamp.id}
        values = {"report": report, "profile": profile, "awaits_links": False, "publishing": publishing}
        with self._db.transaction():
            self._db.write(_reports.delete().filter_by(**this))
            self._db.write(_reports.insert().values(**this, **values))

    def was_staged(self, dataset: Dataset, stamp_id: str) -> bool:
        return bool(self._db.read(select(_reports.c.stamp_id).where(_of(dataset, stamp_id))))

    def publishing(self, dataset: Dataset, stamp_id: str) -> Publication | None:
        rows = self._db.read(select(_reports.c.publishing).where(_of(dataset, stamp_id)))
        return rows[0]["publishing"] if rows else None

    def being_published(self) -> set[int]:
        """The datasets with a publication that is under way, or that a killed run left unrecorded."""
        statement = select(_reports.c.dataset_id).where(_reports.c.publishing.is_not(None))
        return {row["dataset_id"] for row in self._db.read(statement)}

    def keep_published(self, dataset: Dataset, *, awaits_links: bool) -> None:
        """Deletes the reports of all but the publications that are kept."""
        own, publications = _reports.c.dataset_id == dataset.id, tables.publications.c
        kept = select(publications.stamp_id).where(publications.dataset_id == dataset.id, publications.kept)
        self._db.write(_reports.delete().where(own, _reports.c.stamp_id.not_in(kept), ~_is_published(dataset)))
        awaits = _is_published(dataset) if awaits_links else False
        self._db.write(_reports.update().where(own).values(awaits_links=awaits, publishing=None))

    def remove(self, dataset: Dataset, stamp_id: str) -> None:
        self._db.write(_reports.delete().where(_of(dataset, stamp_id)))

    def abandon(self, dataset: Dataset) -> None:
        """Deletes what was stored for publications that never took place."""
        self._db.write(_reports.delete().where(_reports.c.dataset_id == dataset.id, _reports.c.publishing.is_not(None)))

    def report(self, dataset: Dataset) -> Report:
        rows = self._db.read(select(_reports.c.report).where(_is_published(dataset)))
        return rows[0]["report"] if rows else Report()

    def profile(self, dataset: Dataset) -> Profile | None:
        rows = self._db.read(select(_reports.c.profile).where(_is_published(dataset)))
        return rows[0]["profile"] if rows else None

    def awaiting_links(self) -> dict[int, str]:
        """The stamp id of each dataset whose relationships have not been looked for since it was published."""
        rows = self._db.read(select(_reports.c.dataset_id, _reports.c.stamp_id).where(_reports.c.awaits_links))
        return {row["dataset_id"]: row["stamp_id"] for row in rows}

    def relationships(self) -> list[Relationship]:
        return [row["relationship"] for row in self._db.read(select(_links.c.relationship).order_by(_links.c.id))]

    def replace_relationships(self, stamps: dict[int, str], found: Sequence[Relationship]) -> None:
        """Replace all the relationships that touch the datasets in `stamps` with `found`."""
        changed: Collection[int] = list(stamps)
        with self._db.transaction():
            existing = {row["id"] for row in self._db.read(select(tables.datasets.c.id))}
            self._db.write(_links.delete().where(_links.c.dataset_id.in_(changed) | _links.c.parent_id.in_(changed)))
            # A column has one parent, and a new table may be a better one.
            sides = {(relationship.link.table, relationship.link.columns) for relationship in found}
            for row in self._db.read(_links.select()):
                if (row["dataset_id"], row["relationship"].link.columns) in sides:
                    self._db.write(_links.delete().where(_links.c.id == row["id"]))
            for relationship in found:
                ends = {"dataset_id": relationship.link.table, "parent_id": relationship.link.parent}
                if existing.issuperset(ends.values()):
                    self._db.write(_links.insert().values(relationship=relationship, **ends))
            self._db.write(_reports.update().where(_reports.c.stamp_id.in_(stamps.values())).values(awaits_links=False))


def _of(dataset: Dataset, stamp_id: str) -> ColumnElement[bool]:
    return (_reports.c.dataset_id == dataset.id) & (_reports.c.stamp_id == stamp_id)


def _is_published(dataset: Dataset) -> ColumnElement[bool]:
    return _of(dataset, dataset.stamp_id)
