"""Listing the sources and registering their tables, without reading a row."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import count

from northstar_pipeline.access.source_teams import source_teams
from northstar_pipeline.access.teams import enforce_rule
from northstar_pipeline.loads.confinement import AllowedFolders
from northstar_pipeline.loads.discovery import list_tables
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.datasets import Dataset, Failure, Kind, SchemaChange, SchemaChangeKind, Status
from northstar_pipeline.model.errors import Label, NorthstarError
from northstar_pipeline.model.loads import Listing, SourceTable
from northstar_pipeline.model.names import LAKE, DatasetName, Layer
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.nesting import KeyPath, child_key
from northstar_pipeline.model.people import Grant
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.refresh import alerts
from northstar_pipeline.refresh.status import mark_behind, mark_ok
from northstar_pipeline.workspace.workspace import Workspace

SYSTEM = "northstar"


@dataclass
class Discovery:
    """What discovery found. `refused` are loads that it marked as failed, and that the run must leave alone."""

    added: list[Dataset] = field(default_factory=list)
    refused: set[int] = field(default_factory=set)
    problems: list[tuple[str, Failure]] = field(default_factory=list)
    passed_over: dict[str, tuple[str, ...]] = field(default_factory=dict)


def discover(workspace: Workspace, sources: Collection[str] | None = None) -> Discovery:
    """Brings the catalog in line with `sources`, by default all of them."""
    with workspace.catalog.lock("discovery"):
        return _Survey(workspace).run(sources)


def discover_children(workspace: Workspace) -> None:
    """Registers a table for each new list of objects that a load found. No source is looked at."""
    if any(map(_lists, workspace.catalog.datasets.all())):
        with workspace.catalog.lock("discovery"):
            _Survey(workspace).register_children()


def _lists(load: Dataset) -> dict[str, KeyPath]:
    """The path of each of its lists of objects, by the key of the table that it gives."""
    nesting = load.load.nesting if load.load else None
    return {child_key(load.source_key or "", path): path for path in nesting.lists} if nesting else {}


def source_listing(workspace: Workspace, name: str, loads: Collection[Dataset]) -> Listing:
    known = {d.source_key or "": d.load for d in loads if d.load and not d.refs}
    source = workspace.settings.sources[name]
    AllowedFolders.of(workspace.root, workspace.settings).require_source(source)
    listing = list_tables(source, workspace.root, known)
    named = tuple(SourceTable(t.key, t.name or source.prefixed(name)) for t in listing.tables)
    return Listing(named, listing.passed_over)


def cleaning_of(load: Dataset) -> Dataset:
    name = DatasetName(load.name.project, LAKE, Layer.PROCESSED, load.name.name)
    return Dataset(0, name, Kind.CLEANING, source=load.source, refs=(load.name.ref,))


class _Survey:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.catalog = workspace.catalog
        self.sources = workspace.settings.sources
        self.found = Discovery()
        self.by_name = {dataset.name: dataset for dataset in self.catalog.datasets.all()}
        self.offered: dict[str, set[str]] = {}

    def run(self, chosen: Collection[str] | None) -> Discovery:
        loads: dict[str, list[Dataset]] = defaultdict(list)
        for dataset in self._loads():
            if not dataset.refs:
                loads[dataset.source or ""].append(dataset)
        listings = {name: self._list(name, loads[name]) for name in self.sources if chosen is None or name in chosen}
        self.offered = {name: {t.key for t in listing.tables} for name, listing in listings.items() if listing}
        dropped = self.catalog.dropped_loads.all()
        for name, listing in listings.items():
            taken = {d.source_key for d in loads[name]} | {key for source, key in dropped if source == name}
            for table in listing.tables if listing else ():
                if table.key not in taken:
                    self._register(name, table)
        self.register_children()
        for source, key in dropped:
            if source in self.offered and key not in self.offered[source]:
                self.catalog.dropped_loads.forget(source, key)
        for dataset in self._loads():
            self._follow(dataset)
        return self.found

    def register_children(self) -> None:
        """Register the nested lists of each load that is offered. A child's longer key comes after its parent's."""
        taken = {(load.source, load.source_key) for load in self._loads()} | set(self.catalog.dropped_loads.all())
        parents = sorted(filter(_lists, self._loads()), key=lambda load: len(load.source_key or ""))
        for parent in parents:
            # It may have taken another key just now.
            parent = self.by_name[parent.name]
            if self._is_gone(parent):
                continue
            children = _lists(parent)
            self.offered.get(parent.source or "", set()).update(children)
            for key, path in children.items():
                if (parent.source, key) not in taken:
                    self._register_child(parent, key, path)

    def _register_child(self, parent: Dataset, key: str, path: KeyPath) -> None:
        """Register a list's table, named after its parent and the list, and seen by the teams that see its parent."""
        base = f"{parent.name.name}_{normalize_name(' '.join(path)).lstrip('_') or 'list'}"
        for number in count(1):
            name = replace(parent.name, name=base if number == 1 else f"{base}_{number}")
            load = Dataset(0, name, Kind.LOAD, source=parent.source, source_key=key, refs=(parent.name.ref,))
            holder, cleaned = self.by_name.get(name), self.by_name.get(cleaning_of(load).name)
            if not (holder or cleaned) or (holder and holder.refs == load.refs and self._is_gone(holder)):
                break
        is_masked = self._is_masked(parent)
        with self.catalog.transaction():
            if holder:
                self.by_name[name] = self.catalog.datasets.update(holder, source=load.source, source_key=key)
                if cleaned:
                    self.by_name[cleaned.name] = self.catalog.datasets.update(cleaned, source=load.source)
                return
            grants = [grant for grant in self.catalog.grants.all() if not grant.past]
            tables = [(load, parent), (cleaning_of(load), self.by_name.get(cleaning_of(parent).name))]
            for dataset, model in tables[:1] if is_masked else tables:
                placed = self.by_name[dataset.name] = self.catalog.datasets.add(dataset)
                self.found.added.append(placed)
                for grant in grants:
                    if model and grant.dataset_id == model.id:
                        self.catalog.grants.save(replace(grant, dataset_id=placed.id))
        if is_masked:
            message = (
                f"{cleaning_of(load).name} was not made, since it could show values that {cleaning_of(parent).name} "
                "masks or leaves out. " + Remedy.CLEAN(cleaning_of(load).name) + " proposes it."
            )
            alerts.warn(self.workspace, self.by_name[parent.name], alerts.Topic.LOAD, message, message)

    def _is_masked(self, load: Dataset) -> bool:
        """Whether its cleaned table hides values. A list's table would repeat its items, and the row's key."""
        cleaned = self.by_name.get(cleaning_of(load).name)
        if cleaned is None:
            return bool(load.refs)
        head = self.catalog.versions.head(cleaned) if cleaned.published else None
        if head is None or head.cleaning is None:
            return False
        from northstar_pipeline.cleaning.masks import masks

        return bool(masks(head.cleaning, {column.name: column.type for column in cleaned.columns}))

    def _loads(self) -> list[Dataset]:
        return [dataset for dataset in self.by_name.values() if dataset.kind is Kind.LOAD]

    def _list(self, name: str, loads: list[Dataset]) -> Listing | None:
        try:
            listing = source_listing(self.workspace, name, loads)
        except NorthstarError as error:
            failure = Failure(error.label, redact(str(error)))
            for dataset in loads:
                self._refuse(dataset, failure)
            if not loads:
                self.found.problems.append((name, failure))
            return None
        if listing.passed_over:
            self.found.passed_over[name] = listing.passed_over
        return listing

    def _register(self, source: str, table: SourceTable) -> None:
        name = DatasetName(self.sources[source].project, LAKE, Layer.RAW, table.name)
        load = Dataset(0, name, Kind.LOAD, source=source, source_key=table.key)
        holder, cleaned = self.by_name.get(name), self.by_name.get(cleaning_of(load).name)
        if holder and not self._is_gone(holder):
            self._clash(load, holder)
        elif cleaned and cleaned.kind is not Kind.CLEANING:
            self._clash(load, cleaned)
        else:
            with self.catalog.transaction():
                self.catalog.projects.ensure(name.project)
                self._place(load, holder)
                self._place(cleaning_of(load), cleaned)
                if holder or cleaned:
                    enforce_rule(self.catalog, SYSTEM)

    def _place(self, dataset: Dataset, holder: Dataset | None) -> None:
        """A table whose file is gone goes on with the file that now has its name, as when a CSV becomes a workbook."""
        if holder is None:
            placed = self.catalog.datasets.add(dataset)
            self.found.added.append(placed)
        else:
            placed = self.catalog.datasets.update(holder, source=dataset.source, source_key=dataset.source_key)
        if holder is None or holder.source != dataset.source:
            self.catalog.grants.remove(placed.id)
            for team in source_teams(self.catalog, dataset.source or ""):
                self.catalog.grants.save(Grant(placed.id, team))
        self.by_name[placed.name] = placed

    def _clash(self, newcomer: Dataset, holder: Dataset) -> None:
        first = (
            f"{holder.source_key} (source {holder.source})" if holder.kind is Kind.LOAD else f"the query {holder.name}"
        )
        failure = Failure(
            Label.SOURCE,
            f"{newcomer.source_key} (source {newcomer.source}) and {first} would both give the table "
            f"{newcomer.name.name}. Give one source a prefix ("
            + Remedy.PREFIX()
            + "), rename a file, or "
            + Remedy.NAME_TABLE(newcomer.source, newcomer.source_key)
            + ".",
        )
        if holder.kind is Kind.LOAD and holder.published is None and holder.source == newcomer.source:
            self._refuse(holder, failure)
        else:
            self.found.problems.append((newcomer.source or "", failure))

    def _refuse(self, dataset: Dataset, failure: Failure) -> None:
        self.by_name[dataset.name] = mark_behind(self.workspace, dataset, Status.ERROR, failure)
        self.found.refused.add(dataset.id)

    def _is_gone(self, load: Dataset) -> bool:
        source = load.source or ""
        return source not in self.sources or (source in self.offered and load.source_key not in self.offered[source])

    def _follow(self, load: Dataset) -> None:
        """Notes a table that left its source, or came back."""
        if not self._is_gone(load):
            if load.status is Status.OUTDATED and load.source in self.offered and not load.refs:
                self._record(mark_ok(self.workspace, load), SchemaChangeKind.TABLE_ADDED)
        elif load.published is None:
            self._forget(load)
        # A child falls behind with its parent, as any dependent does.
        elif load.status is not Status.OUTDATED and not load.refs:
            what = (
                f"{load.source_key} is no longer in the source"
                if load.source in self.sources
                else "Nothing is left of the source"
            )
            message = (
                f"{what} {load.source}. The last data is kept. Bring it back, or run " + Remedy.DROP(load.name) + "."
            )
            mark_behind(self.workspace, load, Status.OUTDATED, Failure(Label.SOURCE, message))
            self._record(load, SchemaChangeKind.TABLE_REMOVED)

    def _forget(self, load: Dataset) -> None:
        """A file that never loaded and is gone leaves nothing behind."""
        for dataset in (self.by_name.get(cleaning_of(load).name), load):
            if dataset and dataset.published is None:
                alerts.resolve(self.workspace, dataset, *alerts.Topic)
                self.catalog.datasets.remove(dataset)

    def _record(self, load: Dataset, kind: SchemaChangeKind) -> None:
        self.catalog.builds.add_schema_changes(load, [SchemaChange(kind, None, None, now())])
