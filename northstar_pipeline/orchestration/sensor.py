"""The sensor that keeps the workspace current."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import dagster as dg

from northstar_pipeline.model.wording import first_few
from northstar_pipeline.orchestration import tags
from northstar_pipeline.orchestration.active_runs import assets_of, close_dead_runs, unfinished_runs
from northstar_pipeline.orchestration.definition_state import AssetState, asset_state
from northstar_pipeline.orchestration.keys import asset_key
from northstar_pipeline.orchestration.resources import run_config
from northstar_pipeline.orchestration.sensor_state import OPTIONS, SensorTick
from northstar_pipeline.refresh.finish import finish_run
from northstar_pipeline.workspace.workspace import Workspace

_JOB = "refresh_stale"
_ABOUT = "Loads new and changed files once they stop growing, and builds whatever else is stale."


def keep_current(
    root: Path, loaded: Mapping[int, AssetState], keys: Sequence[dg.AssetKey], problems: Sequence[str]
) -> dg.SensorDefinition:
    """The sensor. It can build `keys`, `loaded` describes each asset, and `problems` say what had to be left out."""
    selection = dg.AssetSelection.assets(*keys)

    @dg.sensor(
        name="keep_current",
        description=" ".join([_ABOUT, *problems]),
        job=dg.define_asset_job(_JOB, selection, description=_ABOUT, executor_def=dg.in_process_executor),
        # The daemon comes round every 5 seconds, and would skip a turn whenever it came a moment early.
        minimum_interval_seconds=4,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def tick(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        with Workspace(root) as workspace, workspace.catalog.lock("watch"):
            watch = SensorTick(workspace, time.time())
            answer = _decide(workspace, context.instance, watch, loaded)
            watch.save()
        if isinstance(answer, dg.RunRequest):
            return answer
        return dg.SkipReason(" ".join([answer, *problems, *watch.state.problems]))

    return tick


def _decide(
    workspace: Workspace, instance: dg.DagsterInstance, watch: SensorTick, loaded: Mapping[int, AssetState]
) -> dg.RunRequest | str:
    close_dead_runs(workspace, instance)
    watch.follow_files()
    # Before the catalog is read, so that a run which ends in between is not taken for work left undone.
    selections = [assets_of(instance, run) for run in unfinished_runs(instance)]
    graph = workspace.catalog.graph()
    under_way = {d.id for d in graph if any(keys is None or asset_key(d) in keys for keys in selections)}
    if not under_way:
        # A vanished file leaves nothing to run, and a killed run never came to its end.
        finish_run(workspace)
        graph = workspace.catalog.graph()
    unloaded = {dataset.id for dataset in graph if loaded.get(dataset.id) != asset_state(graph, dataset)}
    if chosen := watch.choose(graph, unloaded | under_way):
        return dg.RunRequest(
            asset_selection=[asset_key(dataset) for dataset in chosen],
            run_config=run_config(due=OPTIONS.due, wait_for_files=True),
            tags={tags.TRIGGER: tags.SENSOR},
        )
    if unsettled := sorted(path for paths in watch.unsettled.values() for path in paths):
        return f"Waiting for {first_few(unsettled, 1)} to stop changing."
    if unloaded:
        return "Waiting for the code location to load the latest datasets."
    return "A run is under way." if under_way else "Nothing to build."
