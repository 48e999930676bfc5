"""Erasing what `exclude_columns` names, and what was computed from it, from the files of earlier publications."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import NorthstarError
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.refresh import alerts
from northstar_pipeline.refresh.exclusions import columns_to_erase, excluding_settings
from northstar_pipeline.workspace.workspace import Workspace

_FACT = "erasure"


@dataclass(frozen=True)
class _Progress:
    """Under the settings that `digest` sums up, each table's publications before its number in `heads` are done."""

    digest: str = ""
    heads: dict[int, int] = field(default_factory=dict)
    failed: frozenset[int] = frozenset()


_PROGRESS = TypeAdapter(_Progress)


@contextmanager
def erasing(workspace: Workspace, *, retry: bool) -> Iterator[set[int]]:
    """Yield the ids of the tables whose original snapshots the caller must expire. `retry` retries failed ones."""
    sources, catalog = workspace.settings.sources.values(), workspace.catalog
    if not any(entry.exclude_columns for source in sources for entry in (source, *source.table.values())):
        yield set()
        return
    graph = catalog.graph()
    excluding = [(d, own) for d in graph if d.load and (own := excluding_settings(workspace.settings, graph, d))]
    digest = hash_of([(d.id, own.exclude_columns, d.load and d.load.settings_digest) for d, own in excluding])
    stored = _PROGRESS.validate_json(catalog.facts.get(_FACT) or "{}")
    last = stored if stored.digest == digest else _Progress()
    loads, heads = [load for load, _ in excluding], catalog.publications.heads()
    eraser, done, erased = _Eraser(workspace, graph), dict(last.heads), set[int]()
    failed = set() if retry else set(last.failed)
    for table in {dataset.id: dataset for dataset in (*loads, *graph.descendants(loads))}.values():
        if (
            table.view
            or table.name.warehouse != LAKE
            or table.id in failed
            or done.get(table.id) == heads.get(table.id)
        ):
            continue
        try:
            erased |= {table.id} if eraser.erase(table, since=done.get(table.id, 0)) else set()
        except NorthstarError as error:
            failed.add(table.id)
            message = "Excluded columns are still in the files of its earlier publications. " + str(error)
            alerts.set_warnings(workspace, table, alerts.Topic.UNERASED, {"": message})
        else:
            done[table.id] = heads[table.id]
            alerts.resolve(workspace, table, alerts.Topic.UNERASED)
    yield erased
    if (progress := _Progress(digest, done, frozenset(failed))) != stored:
        catalog.facts.set(_FACT, _PROGRESS.dump_json(progress).decode())


class _Eraser:
    def __init__(self, workspace: Workspace, graph: Graph) -> None:
        self._workspace = workspace
        self._graph = graph
        self._found: dict[tuple[int, int], frozenset[str]] = {}

    def erase(self, table: Dataset, since: int) -> bool:
        """Put the kept publications from that number on onto emptied copies. Return whether any is on one."""
        catalog, lake = self._workspace.catalog, self._workspace.lake
        with catalog.lock_dataset(table.id):
            current = catalog.datasets.find(table.name)
            if current is None or current.published is None:
                return False
            past = [p for p in catalog.publications.kept(current) if p.until and p.number >= since]
            due = [p for p in past if self._columns(current, p) != p.published.erased]
            listed = lake.snapshots(current) if due else set()
            columns = {id_: self._columns(current, p) for p in due if (id_ := p.published.snapshot_id or 0) in listed}
            if not columns:
                return any(publication.published.erased for publication in past)
            with lake.connect([], building=current, trusted=True) as connection:
                copies, location = connection.erase(columns)
            with catalog.transaction():
                for publication in due:
                    if (original := publication.published.snapshot_id or 0) in copies:
                        catalog.publications.note_erased(publication, columns[original], copies[original])
                        # Its profile and its checks quote values.
                        catalog.reports.remove(current, publication.published.stamp.id)
                published = catalog.datasets.get(current.id).published or current.published
                catalog.datasets.update(current, published=replace(published, metadata_location=location))
        return True

    def _columns(self, dataset: Dataset, publication: Publication) -> frozenset[str]:
        """The publication's columns that hold excluded data, or held it."""
        if (key := (dataset.id, publication.number)) not in self._found:
            if dataset.source_key:
                found = columns_to_erase(self._workspace, self._graph, dataset, publication)
            else:
                found = self._computed(dataset, publication)
            stored = {column.name for column in publication.published.columns}
            self._found[key] = publication.published.erased | (found & stored)
        return self._found[key]

    def _computed(self, dataset: Dataset, publication: Publication) -> set[str]:
        catalog, upstream = self._workspace.catalog, dict[int, frozenset[str]]()
        for source_id, number in publication.inputs.items():
            if (source := self._graph.by_id.get(source_id)) and (made := catalog.publications.find(source, number)):
                upstream[source_id] = self._columns(source, made)
        if not any(upstream.values()) or publication.version is None:
            return set()
        definition = catalog.versions.get(dataset, publication.version).definition
        sources = {str(ref): self._graph.resolve(dataset, ref) for ref in definition.refs}
        excluded = {(ref, name) for ref, source in sources.items() if source for name in upstream.get(source.id, ())}
        return {column for column, origins in definition.lineage.items() if excluded.intersection(origins)}
