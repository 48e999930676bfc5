"""Which teams see each dataset. The rule: no team sees a dataset without seeing its inputs, unless an admin said so."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.people import Grant
from northstar_pipeline.model.traversal import reachable


class Teams:
    def __init__(self, graph: Graph, grants: Iterable[Grant]) -> None:
        self._graph = graph
        self._known_sources: dict[int, list[Dataset]] = {}
        self._grants: dict[int, dict[str, Grant]] = defaultdict(dict)
        for grant in grants:
            self._grants[grant.dataset_id][grant.team] = grant

    def of(self, dataset: Dataset) -> frozenset[str]:
        return frozenset(self._grants.get(dataset.id, ()))

    def grants(self, dataset: Dataset) -> list[Grant]:
        return list(self._grants.get(dataset.id, {}).values())

    def grant(self, dataset: Dataset, team: str) -> Grant | None:
        return self._grants.get(dataset.id, {}).get(team)

    def all(self) -> list[Grant]:
        return [grant for dataset in self._graph for grant in self.grants(dataset)]

    def inherited(self, dataset: Dataset, author_teams: frozenset[str]) -> frozenset[str]:
        """The teams that all its inputs share. A query that reads nothing has its author's."""
        inputs = [self.of(source) for source in self._graph.inputs(dataset)]
        return frozenset.intersection(*inputs) if inputs else author_teams

    def give(self, grant: Grant) -> None:
        self._grants[grant.dataset_id][grant.team] = grant

    def take(self, grant: Grant) -> None:
        del self._grants[grant.dataset_id][grant.team]

    def closed_upstream(self, dataset: Dataset, team: str) -> frozenset[int]:
        """The datasets whose data would reach the team through this one, and that it may not see."""

        def closed(reader: Dataset) -> list[Dataset]:
            return [source for source in self._sources(reader) if team not in self.of(source)]

        return frozenset(source.id for source in reachable(closed(dataset), closed, lambda source: source.id))

    def narrow(self) -> list[Grant]:
        """Takes away, and returns, every right that breaks the rule. Exceptions that are no longer needed lapse."""
        lost: list[Grant] = []
        while broken := [grant for dataset in self._graph for grant in self._broken(dataset)]:
            for grant in broken:
                self.take(grant)
            lost += broken
        for grant in self.all():
            dataset = self._graph.by_id[grant.dataset_id]
            # While an input is gone, the exception is all that shows that the team never saw it.
            if grant.past and len(self._graph.inputs(dataset)) == len(dataset.refs):
                self.give(replace(grant, past=self.closed_upstream(dataset, grant.team)))
        return lost

    def _broken(self, dataset: Dataset) -> list[Grant]:
        return [g for g in self.grants(dataset) if not self.closed_upstream(dataset, g.team) <= g.past]

    def _sources(self, dataset: Dataset) -> list[Dataset]:
        """While a version is pending, the published data still comes from the last version's inputs."""
        if dataset.id not in self._known_sources:
            published = map(Ref.parse, dataset.published.stamp.inputs) if dataset.published else ()
            found = (self._graph.resolve(dataset, ref) for ref in {*dataset.refs, *published})
            self._known_sources[dataset.id] = [source for source in found if source]
        return self._known_sources[dataset.id]


def note_lost_input(catalog: Catalog, source: Dataset, project: str | None = None) -> None:
    """Called before `source` is dropped, or withdrawn from `project`, so that a revocation still finds its data."""
    with catalog.transaction():
        graph = catalog.graph()
        upstream = [graph.by_id[source.id], *graph.ancestors(source)]
        origins = frozenset(found.id for found in upstream).union(*map(_cut_off, upstream))
        sources = {found.source for found in upstream if found.source}
        sources.update(name for found in upstream if found.published for name in found.published.cut_off_sources)
        for reader in graph.dependents(source):
            if (own := reader.published) and project in (None, reader.name.project):
                own = replace(own, cut_off=own.cut_off | origins, cut_off_sources=own.cut_off_sources | sources)
                catalog.datasets.update(reader, published=own)


def holding_data_of(graph: Graph, source: Dataset) -> list[Dataset]:
    """Itself, and all that is made from it, also through an input that is gone."""
    holders = [source, *(dataset for dataset in graph if source.id in _cut_off(dataset))]
    return list({dataset.id: dataset for dataset in (*holders, *graph.descendants(holders))}.values())


def _cut_off(dataset: Dataset) -> frozenset[int]:
    return dataset.published.cut_off if dataset.published else frozenset()


def enforce_rule(catalog: Catalog, actor: str) -> list[Grant]:
    """Called in the transaction of every change to the graph or to a right. Returns the rights taken away."""
    with catalog.transaction():
        if not (grants := catalog.grants.all()):
            return []
        graph = catalog.graph()
        teams = Teams(graph, grants)
        lost = teams.narrow()
        for grant in set(teams.all()).difference(grants):
            catalog.grants.save(grant)
        for grant in lost:
            catalog.grants.remove(grant.dataset_id, grant.team)
            detail = f"team {grant.team} cannot see all that it is made from"
            catalog.audit.add(actor, "narrow", graph.by_id[grant.dataset_id].name.in_full(), detail)
        return lost
