"""Putting the changes of one plan in an order in which each comes after those that it reads."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.names import DatasetName
from northstar_pipeline.model.traversal import reachable


def inputs_first(
    graph: Graph, reads: Mapping[DatasetName, list[DatasetName]]
) -> tuple[list[DatasetName], dict[DatasetName, str]]:
    """Order the changed datasets, given what each would read. Also return the cycle that each is a part of."""
    above = {name: _changed_above(graph, read, reads) for name, read in reads.items()}
    cycles: dict[DatasetName, str] = {}
    while True:
        try:
            return list(TopologicalSorter(above).static_order()), cycles
        except CycleError as cycle:
            members = cycle.args[1]
            cycles |= dict.fromkeys(members, " → ".join(map(str, members)))
            above[members[0]] = []


def _changed_above(graph: Graph, read: list[DatasetName], changed: Collection[DatasetName]) -> list[DatasetName]:
    """The changed datasets that a query reads, directly or through datasets that keep their query."""

    def inputs(name: DatasetName) -> list[DatasetName]:
        dataset = None if name in changed else graph.by_name.get(name)
        return [source.name for source in graph.inputs(dataset)] if dataset else []

    return [name for name in reachable(read, inputs) if name in changed]
