"""The Dagster job of a command's run. Each step reports its dataset, as soon as the command has built it."""

from collections.abc import Iterator, Sequence

import dagster as dg

from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import PlatformError
from northstar_pipeline.model.profiles import Relationship
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.orchestration.active_runs import close_dead_runs
from northstar_pipeline.orchestration.assets import asset_for
from northstar_pipeline.orchestration.instance import open_instance
from northstar_pipeline.orchestration.keys import COMMAND_JOB, RESOURCE_KEY
from northstar_pipeline.orchestration.metadata import relationship_observations
from northstar_pipeline.orchestration.run_messages import Finished, RunRequest, Update
from northstar_pipeline.orchestration.run_retention import delete_old_runs
from northstar_pipeline.refresh.job import Refreshed
from northstar_pipeline.workspace.workspace import Workspace

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class _Outcomes:
    """The job's resource. It hands each step its dataset's outcome, in whatever order those arrive."""

    def __init__(self, workspace: Workspace, updates: Iterator[Update]) -> None:
        self.workspace = workspace
        self._updates = updates
        self._arrived: dict[int, Refreshed] = {}
        self._relationships: Sequence[Relationship] = ()

    def refresh(self, dataset: Dataset, log: dg.DagsterLogManager) -> Refreshed | None:
        while dataset.id not in self._arrived and self._receive():
            pass
        return self._arrived.pop(dataset.id, None)

    def relationships(self) -> Sequence[Relationship]:
        while self._receive():
            pass
        return self._relationships

    def _receive(self) -> bool:
        match update := next(self._updates, None):
            case Refreshed():
                self._arrived[update.dataset.id] = update
            case Finished():
                self._relationships = update.relationships
        return update is not None


def execute(request: RunRequest, updates: Iterator[Update]) -> None:
    """Runs the job in this process. Raises only when the run itself broke down."""
    with Workspace(request.root) as workspace, open_instance(workspace) as instance:
        close_dead_runs(workspace, instance)
        delete_old_runs(instance, workspace.settings.lake.retention_hours)
        outcomes, stored = _Outcomes(workspace, updates), workspace.catalog.graph().by_id
        # One that was dropped while Dagster was loading has no query left to describe.
        datasets = [dataset for dataset in request.datasets if dataset.id in stored]
        job = dg.Definitions(
            assets=[asset_for(workspace.catalog, request.graph, dataset) for dataset in datasets],
            jobs=[dg.define_asset_job(COMMAND_JOB)],
            resources={RESOURCE_KEY: outcomes},
        ).resolve_job_def(COMMAND_JOB)
        result = job.execute_in_process(
            _QUIET, instance, tags=request.tags, run_id=request.run_id, raise_on_error=False
        )
        if not result.success and (fault := _breakdown(result)):
            raise PlatformError(redact(f"Dagster run {result.run_id} broke down: {fault} Fix that and run again."))
        relationships = outcomes.relationships()
        for observation in relationship_observations(workspace.catalog.graph(), relationships):
            instance.report_runless_asset_event(observation)


def _breakdown(result: dg.ExecuteInProcessResult) -> str | None:
    """The error that kept an outcome from being recorded, if any. A dataset that merely fails raises `Failure`."""
    for event in result.all_events:
        error = getattr(event.event_specific_data, "error", None)
        if error and error.cls_name in ("DagsterExecutionInterruptedError", "KeyboardInterrupt"):
            raise KeyboardInterrupt
        if error and error.cls_name not in ("Failure", "DagsterAssetCheckFailedError"):
            return str((error.cause or error).message).strip()
    return None
