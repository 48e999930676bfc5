"""A workspace's real Dagster definitions and instance, with the daemon's part played by the test."""

import os
import time

import dagster as dg

from northstar_pipeline.orchestration.code_location import workspace_definitions
from northstar_pipeline.orchestration.file_settling import QUIET_SECONDS
from northstar_pipeline.orchestration.instance import open_instance
from northstar_pipeline.workspace.workspace import Workspace

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Clock:
    """Stands in for the sensor's `time` module. It is ahead, so no file seems to have only just been written."""

    def __init__(self):
        self.now = time.time() + 3600

    def time(self):
        return self.now


class DagsterSite:
    def __init__(self, ws, clock):
        self.ws, self.clock = ws, clock
        with Workspace(ws.root) as workspace:
            self.instance = open_instance(workspace)
        self.reload()

    def reload(self):
        self.repository = workspace_definitions(self.ws.root).get_repository_def()

    def tick(self, after=0):
        """The sensor's run request, or its reason to make none."""
        self.clock.now += after
        context = dg.build_sensor_context(instance=self.instance, repository_def=self.repository)
        return _answer(self.repository.get_sensor_def("keep_current").evaluate_tick(context))

    def settle(self):
        """Two ticks, with no change to any file in between."""
        first = self.tick()
        return first if isinstance(first, dg.RunRequest) else self.tick(after=QUIET_SECONDS)

    def fire(self, name):
        schedule = self.repository.get_schedule_def(name)
        context = dg.build_schedule_context(instance=self.instance, repository_def=self.repository)
        answer = _answer(schedule.evaluate_tick(context))
        return answer if isinstance(answer, str) else answer.with_replaced_attrs(job_name=schedule.job_name)

    def job_for(self, request):
        if request.asset_selection is None:
            return self.repository.get_job(request.job_name)
        checks = request.asset_check_keys
        return self.repository.get_implicit_global_asset_job_def().get_subset(
            asset_selection=set(request.asset_selection), asset_check_selection=None if checks is None else set(checks)
        )

    def execute(self, request):
        config = {**request.run_config, **QUIET}
        return self.job_for(request).execute_in_process(config, self.instance, raise_on_error=False, tags=request.tags)

    def enqueue(self, request, status, **tags):
        """A run that no process is working on."""
        job = self.job_for(request)
        run = self.instance.create_run_for_job(job, tags=tags, asset_selection=set(request.asset_selection))
        if status is not dg.DagsterRunStatus.NOT_STARTED:
            self.instance.report_dagster_event(dg.DagsterEvent("PIPELINE_START", job.name), run.run_id)
        return run

    def deliver(self, name, content):
        """Writes a file that was finished a while ago."""
        self.ws.write(name, content)
        finished = time.time_ns() - 60 * 10**9
        os.utime(self.ws.data / name, ns=(finished, finished))


def names(request):
    assert isinstance(request, dg.RunRequest), request
    return {".".join(key.path) for key in request.asset_selection}


def built(result):
    """The datasets that a run published anew."""
    events = (event.materialization for event in result.get_asset_materialization_events())
    return {".".join(event.asset_key.path) for event in events if event.metadata["outcome"].value == "built"}


def _answer(tick):
    return tick.run_requests[0] if tick.run_requests else tick.skip_message
