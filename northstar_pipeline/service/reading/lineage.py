"""Where data comes from and goes to, by table and by column, and how tables join."""

from collections.abc import Iterator
from dataclasses import dataclass

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import NotFoundError
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.profiles import Relationship
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.traversal import reachable
from northstar_pipeline.refresh import kinds
from northstar_pipeline.service.caller import Caller

_Place = tuple[int, str]


@dataclass(frozen=True)
class ColumnLineage:
    """One column's lineage, as `layer.table.column`. `inputs` are direct, and the other two reach all the way."""

    column: str
    inputs: tuple[str, ...]
    upstream: tuple[str, ...]
    downstream: tuple[str, ...]


@dataclass(frozen=True)
class LineageGraph:
    """A dataset's lineage. `edges` run from an input to its reader, among all that is upstream and downstream."""

    name: str
    inputs: tuple[str, ...]
    dependents: tuple[str, ...]
    upstream: tuple[str, ...]
    downstream: tuple[str, ...]
    edges: tuple[tuple[str, str], ...]
    columns: tuple[ColumnLineage, ...]


@dataclass(frozen=True)
class Join:
    table: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]
    orphans: int
    orphan_percent: float
    declared: bool


def lineage(caller: Caller, name: str, column: str | None = None) -> LineageGraph:
    view = caller.visibility()
    dataset, graph = view.find(name), view.graph
    names = [found.name for found in dataset.columns if column in (None, found.name)]
    if column and not names:
        raise NotFoundError(f"{dataset.name} has no column {column}. See " + Remedy.SHOW(dataset.name) + ".")
    upstream, downstream = graph.ancestors(dataset), graph.descendants([dataset])
    related = {found.id: found for found in (*upstream, dataset, *downstream) if view.sees(found)}
    edges = [(s, reader) for reader in related.values() for s in graph.inputs(reader) if s.id in related]
    sources: dict[_Place, list[_Place]] = {}
    readers: dict[_Place, list[_Place]] = {}
    for reader in related.values():
        for source, place in _column_edges(caller, view, reader):
            sources.setdefault(place, []).append(source)
            readers.setdefault(source, []).append(place)

    def written(places: list[_Place]) -> tuple[str, ...]:
        return tuple(f"{view.name(graph.by_id[id_])}.{column}" for id_, column in places)

    places = [(dataset.id, name) for name in names]
    return LineageGraph(
        view.name(dataset),
        view.names(graph.inputs(dataset)),
        view.names(graph.dependents(dataset)),
        view.names(upstream),
        view.names(downstream),
        tuple((view.name(source), view.name(reader)) for source, reader in edges),
        tuple(
            ColumnLineage(p[1], written(sources.get(p, [])), written(_reach(sources, p)), written(_reach(readers, p)))
            for p in places
        ),
    )


def list_relationships(caller: Caller) -> list[Join]:
    view = caller.visibility()
    name = {dataset.id: view.name(dataset) for dataset in view.datasets()}
    joins = [
        Join(
            name[r.link.table],
            r.link.columns,
            name[r.link.parent],
            r.link.parent_columns,
            r.orphans,
            r.orphan_percent,
            r.declared,
        )
        for r in visible_relationships(caller, view)
    ]
    return sorted(joins, key=lambda join: (join.table, join.columns))


def visible_relationships(caller: Caller, view: Visibility) -> list[Relationship]:
    visible = {dataset.id for dataset in view.datasets()}
    return [r for r in caller.catalog.reports.relationships() if {r.link.table, r.link.parent} <= visible]


def _column_edges(caller: Caller, view: Visibility, reader: Dataset) -> Iterator[tuple[_Place, _Place]]:
    """Yield each input column with the column that it feeds."""
    for output, inputs in kinds.of(reader).column_lineage(caller.workspace, reader).items():
        for ref, column in inputs:
            source = view.graph.resolve(reader, Ref.parse(ref))
            if source and view.sees(source):
                yield (source.id, column), (reader.id, output)


def _reach(edges: dict[_Place, list[_Place]], start: _Place) -> list[_Place]:
    return reachable([start], lambda place: edges.get(place, []))[1:]
