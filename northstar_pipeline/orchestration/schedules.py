"""A schedule for each source that is not watched, and for each dataset that nothing else keeps current.

A tick only requests a run. Sources and warehouses are reached in the run, since a tick has a time limit.
"""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import dagster as dg

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset, Schedule
from northstar_pipeline.orchestration import tags
from northstar_pipeline.orchestration.active_runs import close_dead_runs, unfinished_runs
from northstar_pipeline.orchestration.definition_state import DefinitionState
from northstar_pipeline.orchestration.jobs import discovery_config
from northstar_pipeline.orchestration.keys import asset_key, op_name, source_tag
from northstar_pipeline.orchestration.resources import run_config
from northstar_pipeline.refresh import kinds
from northstar_pipeline.workspace.workspace import Workspace

_SCHEDULE_TAG = "dagster/schedule_name"


def schedules(
    root: Path, graph: Graph, state: DefinitionState, built: Collection[int], discovery: dg.JobDefinition
) -> Iterator[dg.ScheduleDefinition]:
    """Yield the workspace's schedules. `built` are the datasets that have an asset to run."""

    def refreshing(
        name: str, about: str, schedule: Schedule, roots: Sequence[Dataset], sources: list[str]
    ) -> Iterator[dg.ScheduleDefinition]:
        if datasets := [d for d in (*roots, *graph.descendants(roots)) if d.id in built]:
            keys = dg.AssetSelection.assets(*map(asset_key, datasets))
            job = dg.define_asset_job(f"refresh_{name}", keys, description=about, executor_def=dg.in_process_executor)
            external = {a.name.in_full() for d in datasets for a in graph.ancestors(d) if not kinds.of(a).is_built}
            config = run_config(wait_for_files=True, discover=sources, observe=sorted(external))
            yield _schedule(root, name, about, schedule, job, config)
        elif sources:
            yield _schedule(root, name, about, schedule, discovery, discovery_config(sources))

    for source, schedule in state.source_schedules.items():
        loads = [dataset for dataset in graph if kinds.of(dataset).reads_source and dataset.source == source]
        about = f"Reads the source {source}, finds its new tables, and refreshes what depends on it."
        yield from refreshing(f"source_{source_tag(source)}", about, schedule, loads, [source])
    for id_, schedule in state.dataset_schedules.items():
        dataset = graph.by_id[id_]
        about = f"Refreshes {dataset.name.in_full()}, and what depends on it."
        yield from refreshing(op_name(dataset), about, schedule, [dataset], [])


def daily(job: dg.JobDefinition) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        job=job,
        description=job.description,
        cron_schedule=Schedule().cron,
        execution_timezone=Schedule().timezone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def _schedule(
    root: Path, name: str, about: str, schedule: Schedule, job: Any, config: dict[str, Any]
) -> dg.ScheduleDefinition:
    name = f"{name}_schedule"

    def tick(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        with Workspace(root) as workspace:
            close_dead_runs(workspace, context.instance)
        if any(run.tags.get(_SCHEDULE_TAG) == name for run in unfinished_runs(context.instance)):
            return dg.SkipReason("Its last run has not finished.")
        return dg.RunRequest(run_config=config, tags={tags.TRIGGER: tags.SCHEDULE})

    return dg.ScheduleDefinition(
        name=name,
        description=about,
        job=job,
        cron_schedule=schedule.cron,
        execution_timezone=schedule.timezone,
        execution_fn=tick,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
