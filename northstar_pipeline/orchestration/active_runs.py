"""Which runs are under way, and which only seem to be because their process was killed."""

import socket
import time
from collections.abc import Sequence

import dagster as dg
import psutil

from northstar_pipeline.orchestration.instance import is_own_instance
from northstar_pipeline.orchestration.tags import PROCESS, this_process
from northstar_pipeline.workspace.workspace import Workspace

_BEGUN = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_CLAIM_SECONDS = 180
_OTHER_HOST_SECONDS = 24 * 3600
# A process's start is known only to the second, and moves when the clock is set.
_CLOCK_SLACK_SECONDS = 30


def claim(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """Tags the run with this process. A run that is executed again has inherited the first one's tag."""
    if run.tags.get(PROCESS) != this_process():
        instance.add_run_tags(run.run_id, {PROCESS: this_process()})


def close_dead_runs(workspace: Workspace, instance: dg.DagsterInstance) -> None:
    """Marks runs whose process is gone as failed, since they would hold a place in the queue for ever."""
    if not is_own_instance(workspace, instance):
        return
    for record in instance.get_run_records(dg.RunsFilter(statuses=_BEGUN)):
        if not _is_alive(record, shared=bool(workspace.catalog_url)):
            instance.report_run_failed(
                record.dagster_run, "Its process ended before the run did. The next run catches up."
            )


def unfinished_runs(instance: dg.DagsterInstance) -> Sequence[dg.DagsterRun]:
    return instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED, *_BEGUN]))


def assets_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> set[dg.AssetKey] | None:
    """The assets that the run builds, or None where it does not say."""
    # A run of a whole job, as the command makes, has an empty selection.
    if run.asset_selection:
        return set(run.asset_selection)
    if run.execution_plan_snapshot_id and (
        plan := instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id)
    ):
        return set(plan.asset_selection)
    return None


def _is_alive(record: dg.RunRecord, *, shared: bool) -> bool:
    """Whether its process may still be running. A `shared` instance serves several hosts."""
    run, updated = record.dagster_run, record.update_timestamp.timestamp()
    host, _, pid = run.tags.get(PROCESS, "").rpartition(":")
    is_claimed = pid.isdecimal() and not (run.parent_run_id and run.status is not dg.DagsterRunStatus.STARTED)
    if not is_claimed:
        return time.time() - updated < _CLAIM_SECONDS
    if host != socket.gethostname():
        return shared and time.time() - updated < _OTHER_HOST_SECONDS
    try:
        process = psutil.Process(int(pid))
        # A younger process only has the same number, as after a restart of the machine.
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < updated + _CLOCK_SLACK_SECONDS
    except psutil.Error:
        return False
