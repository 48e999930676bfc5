"""The resource that opens a workspace for a run. Its plain fields are the run's config."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field, PrivateAttr

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset, Outcome
from northstar_pipeline.model.errors import NotFoundError, SettingsError
from northstar_pipeline.model.names import DEFAULT_PROJECT, DatasetName
from northstar_pipeline.orchestration.active_runs import claim
from northstar_pipeline.orchestration.file_settling import wait_until_complete
from northstar_pipeline.orchestration.instance import is_own_instance
from northstar_pipeline.orchestration.jobs import list_sources, observe_externals
from northstar_pipeline.orchestration.keys import RESOURCE_KEY
from northstar_pipeline.orchestration.metadata import relationship_observations
from northstar_pipeline.orchestration.run_retention import delete_old_runs
from northstar_pipeline.refresh.finish import finish_run
from northstar_pipeline.refresh.job import Refreshed, Run, RunOptions
from northstar_pipeline.refresh.pipeline import refresh
from northstar_pipeline.workspace.workspace import Workspace

IN_MEMORY = ":memory:"


class NorthstarResource(dg.ConfigurableResource["NorthstarResource"]):
    """A Northstar workspace, open for the length of one run. Name datasets as in `raw.orders`."""

    root: dg.ResourceDependency[Path]
    duckdb: dg.ResourceDependency[DuckDBResource]
    force: list[str] = Field(default=[], description="Datasets to rebuild even if they are current.")
    accept: list[str] = Field(default=[], description="Datasets whose held or refused change is let through.")
    due: bool = Field(default=True, description="Also refresh what depends on the clock or on an external table.")
    wait_for_files: bool = Field(default=False, description="Do not load a file that is still being written.")
    discover: list[str] = Field(default=[], description="Sources to list first, for tables that are new or gone.")
    observe: list[str] = Field(default=[], description="External tables to inspect first.")

    _run: Run = PrivateAttr()
    _refused: frozenset[int] = PrivateAttr(frozenset())

    @property
    def workspace(self) -> Workspace:
        return self._run.workspace

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        assert context.run is not None and context.instance is not None and context.log is not None
        if self.duckdb.database != IN_MEMORY:
            raise SettingsError(f'Northstar keeps its tables in Iceberg. Give its DuckDB the database "{IN_MEMORY}".')
        with Workspace(self.root, self.duckdb.get_connection) as workspace:
            if is_own_instance(workspace, context.instance):
                claim(context.instance, context.run)
                delete_old_runs(context.instance, workspace.settings.lake.retention_hours)
            graph = workspace.catalog.graph()
            force, accept = (frozenset(d.id for d in _find(graph, names)) for names in (self.force, self.accept))
            for dataset in _find(graph, self.accept):
                workspace.catalog.audit.add("dagster", "accept", dataset.name.in_full(), context.run.run_id)
            _, problems = observe_externals(workspace, _find(graph, self.observe))
            if self.discover:
                self._refused, unlisted = list_sources(workspace, self.discover, context.log)
                problems += unlisted
            for problem in problems:
                context.log.warning(problem)
            options = RunOptions(force, accept, self.due)
            with Run(workspace, context.run.run_id, options) as self._run:
                yield self
            # Only a resource's teardown comes after every asset, whichever of them failed.
            for observation in relationship_observations(workspace.catalog.graph(), finish_run(workspace)):
                context.instance.report_runless_asset_event(observation)

    def refresh(self, dataset: Dataset, log: dg.DagsterLogManager) -> Refreshed | None:
        """Refreshes the dataset, unless its source could not be listed or its file is incomplete."""
        if dataset.id in self._refused:
            return Refreshed(Outcome.FAILED, dataset)
        if self.wait_for_files and not wait_until_complete(self.workspace, dataset):
            log.info(f"The file behind {dataset.name} is still being written, so it is left for a later run.")
            return Refreshed(Outcome.UNCHANGED, dataset)
        return refresh(self._run, dataset.id)


def resources(root: Path, duckdb: DuckDBResource | None = None) -> dict[str, NorthstarResource]:
    """The one resource that Northstar's assets need. DuckDB is nested in it, so the key `duckdb` stays free."""
    return {RESOURCE_KEY: NorthstarResource(root=root, duckdb=duckdb or DuckDBResource(database=IN_MEMORY))}


def run_config(**fields: Any) -> dict[str, Any]:
    """Run config that sets these fields of `NorthstarResource`."""
    return {"resources": {RESOURCE_KEY: {"config": fields}}}


def find_dataset(graph: Graph, name: str) -> Dataset:
    """The dataset that is named `layer.name`, with `project:` in front outside the default project."""
    project, _, own = name.rpartition(":")
    if found := graph.by_name.get(DatasetName.parse(own, project or DEFAULT_PROJECT)):
        return found
    raise NotFoundError(f"There is no dataset {name}. `northstar ls` lists them.")


def _find(graph: Graph, names: Iterable[str]) -> list[Dataset]:
    return [find_dataset(graph, name) for name in names]
