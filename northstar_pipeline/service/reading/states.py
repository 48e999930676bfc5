"""The state of the tables that a query reads: now, at an earlier moment, or after a plan."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.model.datasets import Dataset, Kind, Status
from northstar_pipeline.model.errors import DependencyError, NotFoundError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import LAKE, SHARED, DatasetName, Layer, Ref
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh.staleness import lagging
from northstar_pipeline.service.caller import Caller


class State(Protocol):
    def find(self, warehouse: str, ref: Ref) -> Dataset:
        """The dataset that a query names, if the caller may read it."""

    def input(self, dataset: Dataset, ref: Ref) -> Input: ...

    def is_behind(self, dataset: Dataset) -> bool: ...


@dataclass(frozen=True)
class Present:
    caller: Caller
    view: Visibility

    def find(self, warehouse: str, ref: Ref) -> Dataset:
        view = self.view
        source = view.graph.resolve(self._reader(warehouse), ref)
        if source is None or not view.sees(source) or source.name.warehouse != warehouse:
            if others := [d.name.warehouse for d in view.datasets() if d.name.ref == ref]:
                raise NotFoundError(
                    f"{ref} is not in {warehouse}, but in {others[0]}. " + Remedy.CHOOSE_WAREHOUSE(others[0]) + "."
                )
            is_whole = warehouse == LAKE or ref.schema == SHARED
            raise NotFoundError(view.missing(str(ref) if is_whole else f"{warehouse}.{ref}"))
        if source.published is None:
            raise DependencyError(f"{ref} has no data yet. " + Remedy.SHOW(source.name) + " says why.")
        return source

    def input(self, dataset: Dataset, ref: Ref) -> Input:
        with self.view.guarding([dataset]):
            return self.caller.workspace.input(dataset, ref)

    def is_behind(self, dataset: Dataset) -> bool:
        return dataset.status is not Status.OK or dataset.id in self._lagging

    def _reader(self, warehouse: str) -> Dataset:
        """A query that is only read names its tables as a result would."""
        return Dataset(0, DatasetName(self.view.project, warehouse, Layer.RESULTS, ""), Kind.QUERY)

    @cached_property
    def _lagging(self) -> set[int]:
        return lagging(self.view.graph)
