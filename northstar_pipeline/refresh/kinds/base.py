"""What the pipeline asks of a kind of dataset, with the answers that most kinds share."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import ClassVar

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset, Definition
from northstar_pipeline.model.errors import DependencyError, NorthstarError
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.refresh.job import Candidate, Job, Recipe
from northstar_pipeline.workspace.workspace import Workspace

# Why a table is built whole when DuckDB does not compute it.
ELSEWHERE = "it is computed by Spark or in a warehouse"


class DatasetKind:
    caption: ClassVar[str]
    # Northstar writes its data.
    is_built: ClassVar[bool] = True
    # It has versions of a query and a file in sql/, and editors may change it. The other kinds are for admins.
    has_query: ClassVar[bool] = False
    # Its query gives one row for each of its raw table's, and the rules can write and repair it.
    cleans_raw: ClassVar[bool] = False
    # It is loaded from a source, on that source's schedule.
    reads_source: ClassVar[bool] = False
    # Its rows come from outside unjudged, so the guard judges the tables that read it.
    brings_change: ClassVar[bool] = False
    may_be_view: ClassVar[bool] = False
    is_profiled: ClassVar[bool] = True
    takes_query_rules: ClassVar[bool] = True
    # The checks of its own audit, each with what it shows.
    checks: ClassVar[Mapping[str, str]] = {}

    def description(self, dataset: Dataset) -> str:
        raise NotImplementedError

    def observe(self, workspace: Workspace, dataset: Dataset, run_id: str | None = None) -> Dataset:
        """The dataset as it is now, where someone else can change it."""
        return dataset

    def source_changed(self, workspace: Workspace, dataset: Dataset, *, due: bool) -> bool:
        """Whether something other than its version and its inputs calls for a refresh."""
        return False

    def priority(self, graph: Graph, dataset: Dataset) -> int:
        """Of the datasets whose inputs are ready, the highest go first.

        Loads lead, so that new tables can be drafted together. A dataset whose rules read other tables goes after
        those. That is no dependency, since they may be below it.
        """
        return int(self.brings_change) - graph.waits_for(dataset)

    def size(self, workspace: Workspace, dataset: Dataset, inputs: Sequence[Dataset]) -> int | None:
        """About how many bytes its build reads. None unless that is known, and it runs only Northstar's own SQL."""
        return None

    def reads_files(self, dataset: Dataset) -> bool:
        """Whether a failure may have been mended in a file, so that it is always worth another try."""
        return False

    def define(
        self, workspace: Workspace, dataset: Dataset, given: Definition, waivers: tuple[str, ...]
    ) -> tuple[Dataset, Definition]:
        """The dataset as it would be with a new query, and that query as `stage` takes it."""
        return dataset, given

    def with_definition(self, job: Job) -> Job:
        """The job with the version that it builds."""
        dataset = job.dataset
        return replace(job, definition=job.workspace.catalog.versions.head(dataset), is_edit=bool(dataset.pending))

    def recipe(self, job: Job) -> Recipe | None:
        """None unless its rows follow from its inputs alone."""
        return None

    def stage(self, job: Job) -> AbstractContextManager[Candidate | None]:
        """Stages the new rows and runs the kind's own checks. None means that the rows turned out to be the same."""
        raise DependencyError(f"Northstar does not build {job.dataset.name}.")

    def column_lineage(self, workspace: Workspace, dataset: Dataset) -> Mapping[str, Sequence[tuple[str, str]]]:
        """The inputs and their columns that make each of its own columns."""
        return workspace.catalog.versions.get(dataset, dataset.version).definition.lineage if dataset.version else {}

    def restored_load(self, dataset: Dataset, publication: Publication) -> LoadState | None:
        """The state of its load after a rollback to this publication."""
        return None

    def explain(self, workspace: Workspace, dataset: Dataset, error: NorthstarError) -> str:
        """The message of a failed refresh, with its next step."""
        return str(error)

    def drop_warning(self, dataset: Dataset) -> str | None:
        is_in_a_warehouse = dataset.target and dataset.published
        return f"{dataset.target} is deleted from {dataset.name.warehouse}." if is_in_a_warehouse else None

    def drop(self, workspace: Workspace, dataset: Dataset) -> None:
        """Deletes its data."""
        if not workspace.built_elsewhere(dataset):
            workspace.warehouse(dataset.name.warehouse).drop(dataset)

    def forget(self, workspace: Workspace, dataset: Dataset) -> None:
        """Takes it out of the catalog."""
        workspace.catalog.candidates.remove(dataset)
        workspace.catalog.datasets.remove(dataset)
