"""Reading the tables as they would be after `apply`."""

from dataclasses import dataclass
from pathlib import Path

from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import DependencyError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.plans import Action, Plan
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes.forecast import Forecast
from northstar_pipeline.service.changes.pending import plan_with
from northstar_pipeline.service.changes.planner import Planner
from northstar_pipeline.service.reading.states import Present


@dataclass(frozen=True)
class Planned(Present):
    """A table that the plan could not build is refused, since its present rows would pass for planned ones."""

    plan: Plan
    forecast: Forecast

    @classmethod
    def of(cls, caller: Caller, checkout: Path | None = None) -> "Planned":
        planner = Planner(caller, checkout=checkout)
        return cls(caller, planner.view, plan_with(planner, checkout=checkout), planner.forecast)

    def find(self, warehouse: str, ref: Ref) -> Dataset:
        graph = self.forecast.graph.with_datasets(step.dataset for step in self.plan.steps)
        dataset = graph.resolve(self._reader(warehouse), ref)
        if dataset is None or (dataset.id > 0 and not self.view.sees(dataset)):
            return super().find(warehouse, ref)
        made_from = {dataset.name, *(source.name for source in graph.ancestors(dataset))}
        for step in self.plan.steps:
            if step.dataset.name in made_from and (step.action is Action.DROP or not step.valid):
                fate = "would be dropped." if step.valid else "is refused. " + step.problems[0].message
                raise DependencyError(f"{ref} has no planned rows, because {step.dataset.name} " + fate)
        return dataset if self.forecast.candidate(dataset, ref) else super().find(warehouse, ref)

    def input(self, dataset: Dataset, ref: Ref) -> Input:
        if candidate := self.forecast.candidate(dataset, ref):
            return candidate
        if effect := self.forecast.effect(dataset):
            raise DependencyError(f"{ref} has no planned rows. " + effect.message)
        return super().input(dataset, ref)

    def is_behind(self, dataset: Dataset) -> bool:
        return not self.forecast.candidate(dataset, dataset.name.ref) and super().is_behind(dataset)
