"""All datasets at one moment, and which reads which."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from northstar_pipeline.model.datasets import Dataset, Kind
from northstar_pipeline.model.names import LAKE, SHARED, DatasetName, Layer, Ref
from northstar_pipeline.model.people import Share
from northstar_pipeline.model.rules import AlertRule
from northstar_pipeline.model.traversal import reachable


def input_name(reader: Dataset, ref: Ref) -> DatasetName:
    """What `layer.name` means to a dataset. Only a replica reads outside its own warehouse."""
    warehouse = LAKE if reader.kind is Kind.REPLICA else reader.name.warehouse
    return DatasetName(reader.name.project, warehouse, Layer(ref.schema), ref.name)


class Graph:
    def __init__(self, datasets: Iterable[Dataset], shares: Iterable[Share]) -> None:
        self.by_id = {dataset.id: dataset for dataset in datasets}
        self.by_name = {dataset.name: dataset for dataset in self.by_id.values()}
        self.shares = tuple(shares)
        self._shared = {(share.project, share.name): share.dataset_id for share in self.shares}

    def __iter__(self) -> Iterator[Dataset]:
        return iter(self.by_id.values())

    def with_datasets(self, datasets: Iterable[Dataset]) -> "Graph":
        """The graph as it would be with these added or changed."""
        return Graph([*self, *datasets], self.shares)

    def resolve(self, reader: Dataset, ref: Ref) -> Dataset | None:
        if ref.schema == SHARED:
            return self.by_id.get(self._shared.get((reader.name.project, ref.name), 0))
        return self.by_name.get(input_name(reader, ref))

    def inputs(self, dataset: Dataset) -> list[Dataset]:
        """Those that exist."""
        return [found for ref in dataset.refs if (found := self.resolve(dataset, ref))]

    def rule_tables(self, dataset: Dataset, rules: Iterable[AlertRule] | None = None) -> list[Dataset]:
        """The tables that these rules of the dataset read, or all of its rules. Only those that exist."""
        refs = dict.fromkeys(ref for rule in (dataset.rules if rules is None else rules) for ref in rule.tables)
        return [found for ref in refs if (found := self.resolve(dataset, ref))]

    def watched(self, dataset: Dataset) -> set[int]:
        """The other tables that its rules read, and all that those wait for in turn."""
        if not (tables := [table for table in self.rule_tables(dataset) if table.id != dataset.id]):
            return set()
        return self._reach(tables, self._needs) | {table.id for table in tables}

    def loads(self, source: str | None = None) -> list[Dataset]:
        """The raw tables of one source, or of all."""
        return [dataset for dataset in self if dataset.kind is Kind.LOAD and source in (None, dataset.source)]

    def dependents(self, dataset: Dataset) -> list[Dataset]:
        return self._dependents.get(dataset.id, [])

    def descendants(self, datasets: Iterable[Dataset]) -> list[Dataset]:
        """Everything downstream, inputs first."""
        found = self._reach(datasets, self.dependents)
        return [dataset for dataset in self.ordered if dataset.id in found] if found else []

    def ancestors(self, dataset: Dataset) -> list[Dataset]:
        return [self.by_id[found] for found in sorted(self._reach([dataset], self.inputs))]

    def waits_for(self, dataset: Dataset) -> int:
        """How many datasets should be built before this one, for its rules' sake. It is 0 without such rules."""
        return len({dataset.id} | self._reach([dataset], self._needs)) if self.watched(dataset) else 0

    def changes_by_itself(self, dataset: Dataset) -> bool:
        """Whether its answer can change with no refresh upstream: it reads the clock or an external table."""
        return dataset.reads_clock or any(
            source.kind is Kind.EXTERNAL or (source.view and self.changes_by_itself(source))
            for source in self.inputs(dataset)
        )

    def has_cycle(self) -> bool:
        try:
            return len(self.ordered) != len(self.by_id)
        except CycleError:
            return True

    @cached_property
    def ordered(self) -> list[Dataset]:
        """Inputs before their readers."""
        sorter = TopologicalSorter({dataset.id: [source.id for source in self.inputs(dataset)] for dataset in self})
        return [self.by_id[dataset_id] for dataset_id in sorter.static_order()]

    @cached_property
    def _dependents(self) -> dict[int, list[Dataset]]:
        readers = defaultdict(list)
        for dataset in self:
            for source in self.inputs(dataset):
                readers[source.id].append(dataset)
        return readers

    def _needs(self, dataset: Dataset) -> list[Dataset]:
        return [*self.inputs(dataset), *self.rule_tables(dataset)]

    def _reach(self, start: Iterable[Dataset], step: Callable[[Dataset], list[Dataset]]) -> set[int]:
        first = [found for dataset in start for found in step(dataset)]
        return {dataset.id for dataset in reachable(first, step, lambda dataset: dataset.id)}
