"""A lake table, delivered to a user's warehouse."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import TargetError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.refresh.job import Candidate, Job, Recipe
from northstar_pipeline.refresh.kinds.base import DatasetKind
from northstar_pipeline.workspace.workspace import Workspace


class ReplicaKind(DatasetKind):
    caption = "Replica"
    # It equals its original.
    is_profiled = False
    takes_query_rules = False

    def description(self, dataset: Dataset) -> str:
        return f"A lake table, delivered to {dataset.name.warehouse}."

    def column_lineage(self, workspace: Workspace, dataset: Dataset) -> Mapping[str, Sequence[tuple[str, str]]]:
        """It has its original's columns, though a warehouse may change their case."""
        return {column.name: [(str(dataset.refs[0]), column.name.lower())] for column in dataset.columns}

    def recipe(self, job: Job) -> Recipe:
        [original] = job.inputs
        names = ", ".join(quote_name(column.name) for column in original.dataset.columns if not column.is_bookkeeping)
        return Recipe(f"SELECT {names} FROM {original.ref.sql()}", (job.dataset.target,))

    @contextmanager
    def stage(self, job: Job) -> Iterator[Candidate]:
        from northstar_pipeline.refresh.incremental.expansion import CannotFollowError
        from northstar_pipeline.refresh.incremental.following import Following
        from northstar_pipeline.refresh.incremental.replicas import stage_changes
        from northstar_pipeline.warehouses.remote.connection import RemoteConnection

        dataset, [original], recipe = job.dataset, job.inputs, self.recipe(job)
        columns = [column for column in original.dataset.columns if not column.is_bookkeeping]
        warehouse, following = job.workspace.remote(dataset.name.warehouse), Following.of(job, recipe)
        reason = following.why_whole
        with following.connect() as lake:
            if reason is None:
                with warehouse.connect([Input(dataset.name.ref, dataset)], dataset) as connection:
                    assert isinstance(connection, RemoteConnection)
                    try:
                        patch = stage_changes(following, lake, connection, columns)
                    except CannotFollowError as error:
                        reason = str(error)
                    else:
                        yield patch
                        return
            with warehouse.deliver(dataset, columns, lake.arrow(recipe.sql)) as (connection, staged):
                if staged.rows != original.dataset.rows:
                    raise TargetError(
                        f"{dataset.target} took {staged.rows:,} of {original.dataset.rows:,} rows, "
                        "so the last delivery is kept. Check the warehouse's log, and run again."
                    )
                yield Candidate.of(connection, staged).built_whole(reason)
