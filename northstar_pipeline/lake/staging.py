"""New data for a table. It stays in the connection's scratch folder, which no reader sees, until it is published."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from northstar_pipeline.lake.candidates import Saved
from northstar_pipeline.lake.commits import TableUpdate, commit
from northstar_pipeline.lake.compaction import compacted
from northstar_pipeline.lake.destination import Destination
from northstar_pipeline.lake.failures import engine_errors
from northstar_pipeline.lake.layout import Layout, month_of, plan_layout, renumbered
from northstar_pipeline.lake.parquet import conformed_sql
from northstar_pipeline.lake.removal import without_rows
from northstar_pipeline.lake.scans import read_sql, scan_sql
from northstar_pipeline.lake.snapshots import Contents, TableFile
from northstar_pipeline.lake.staging_area import StagingArea
from northstar_pipeline.model.datasets import Published, Stamp
from northstar_pipeline.model.errors import DependencyError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import Column


@dataclass(frozen=True)
class Subquery:
    """A query in parentheses, and its columns."""

    sql: str
    columns: Sequence[Column]


@dataclass(frozen=True)
class LakeStaged:
    """A table's next state, readable as `relation`. `view` names a relation over any files, on the same connection."""

    relation: str
    change: TableUpdate
    area: StagingArea
    view: Callable[[Contents], str]

    @property
    def contents(self) -> Contents:
        return self.change.contents

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.contents.layout.columns

    @property
    def rows(self) -> int:
        return self.contents.rows

    @cached_property
    def nulls(self) -> dict[str, int]:
        """How many NULLs each column holds. Only the files that have no count for a column are read."""
        layout, counts = self.contents.layout, {}
        for field in layout.schema.fields:
            counts[field.name] = sum(file.nulls.get(field.field_id, 0) for file in self.contents.files)
            if uncounted := tuple(file for file in self.contents.files if field.field_id not in file.nulls):
                rows = scan_sql(Contents(layout, uncounted))
                with engine_errors(self.area.budget):
                    query = f"SELECT count(*) FROM ({rows}) WHERE {quote_name(field.name)} IS NULL"
                    counts[field.name] += self.area.engine.execute(query).fetchall()[0][0]
        return counts

    @cached_property
    def rewritten(self) -> tuple[str, str]:
        """Relations over the files that leave the table, with the head's columns, and over those that enter it."""
        with engine_errors(self.area.budget):
            head = self.change.destination.head(self.change.base) or Contents(self.contents.layout, ())
            return self.view(head.without(self.contents)), self.view(self.contents.without(head))

    def save(self, name: str) -> Published:
        """Keep the rows as a candidate, which outlives the connection. `name` is a hex digest."""
        saved = Saved(self.contents, self.change.stored_paths(), self.change.source_id)
        with engine_errors(self.area.budget):
            self.change.destination.candidates.save(name, saved, self.change.destination.tables.io)
        return saved.published(name)

    def publish(self, stamp: Stamp, keep: Collection[int] = ()) -> Published:
        """Commit the rows. Of Northstar's earlier snapshots, those in `keep` stay listed and the others expire."""
        with engine_errors(self.area.budget):
            contents = compacted(self.area, self.contents) if self.change.compacts else self.contents
            return commit(replace(self.change, contents=contents), stamp, keep)


def replacement(area: StagingArea, destination: Destination, rows: Subquery, partition_by: str | None) -> TableUpdate:
    base = destination.load()
    layout = plan_layout(rows.columns, base.metadata if base else None, partition_by=partition_by)
    files = area.write(conformed_sql(rows.sql, rows.columns, layout), layout)
    return TableUpdate(destination, base, Contents(layout, files))


def merge(
    area: StagingArea,
    destination: Destination,
    *,
    added: Subquery | None,
    removed: Subquery | None = None,
    key: Sequence[str] | None = None,
    partition_by: str | None,
) -> TableUpdate:
    """The head, less the removed rows, followed by the added ones."""
    base = destination.load()
    head = destination.head(base)
    if base is None or head is None:
        if added is None:
            raise DependencyError(
                f"{destination.dataset.name} has no data yet. Build it first, with " + Remedy.RUN() + "."
            )
        return replacement(area, destination, added, partition_by)
    layout = plan_layout(added.columns if added else (), base.metadata, append=True, partition_by=partition_by)
    kept = Contents(Layout(layout.schema, head.layout.spec), head.files)
    if removed:
        kept = without_rows(area, kept, removed.sql, removed.columns, key)
    queries = [conformed_sql(added.sql, added.columns, layout)] if added else []
    files = kept.files
    if files and head.layout.spec.spec_id != layout.spec.spec_id:
        # The partitions change, so the published rows are written again too.
        if head.layout.is_by_load_date and layout.is_by_load_date:
            files = _by_month(area, layout, files)
        else:
            queries, files = [scan_sql(kept), *queries], ()
    if queries:
        files += area.write(" UNION ALL ".join(queries), layout)
    if layout.partition_source and not layout.is_by_load_date:
        files = tuple(sorted(files, key=lambda file: (file.partition is None, file.partition)))
    return TableUpdate(destination, base, Contents(layout, files), base.metadata.current_snapshot_id, compacts=True)


def _by_month(area: StagingArea, layout: Layout, days: Sequence[TableFile]) -> tuple[TableFile, ...]:
    """Joins files of one day each, as format 1 wrote them, in their order."""
    months = groupby(days, lambda file: None if file.partition is None else month_of(file.partition))
    return tuple(
        file
        for month, files in months
        for file in area.rewrite(f"SELECT * FROM {read_sql(layout, list(files))}", layout, month)
    )


def restoration(area: StagingArea, destination: Destination, published: Published) -> TableUpdate:
    """A saved candidate or an earlier snapshot, with its own columns and partitions, in place of the head."""
    base = destination.load()
    if published.candidate:
        saved = destination.candidates.get(published.candidate)
        source_id = saved.snapshot_id if saved.shared else None
        files = tuple(file if file.path in saved.shared else area.link(file) for file in saved.contents.files)
        contents = Contents(saved.contents.layout, files)
    else:
        source_id = published.snapshot_id
        if base is None or source_id is None:
            raise DependencyError(f"{destination.dataset.name} has no earlier data to go back to.")
        contents = destination.read(base.metadata_location, source_id)
    layout = renumbered(contents.layout, base.metadata if base else None)
    change = TableUpdate(destination, base, Contents(layout, contents.files), source_id)
    change.require_source(base)
    return change
