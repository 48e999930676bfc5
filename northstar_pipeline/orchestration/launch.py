"""Building datasets in this process, as a Dagster run that shows in the UI like any other."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from uuid import uuid4

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.orchestration import tags
from northstar_pipeline.orchestration.run_messages import Finished, RunRequest, Update
from northstar_pipeline.refresh.job import Run, RunOptions
from northstar_pipeline.workspace.workspace import Workspace


def launch(
    workspace: Workspace,
    graph: Graph,
    datasets: Sequence[Dataset],
    options: RunOptions,
    trigger: str,
    on_start: Callable[[Dataset], None],
    run_id: str | None = None,
) -> None:
    """Builds the datasets, whose outcomes are then in the catalog. Raises only when the run itself broke down."""
    run_tags = {tags.TRIGGER: trigger, tags.PROCESS: tags.this_process()}
    request = RunRequest(workspace.root, run_id or str(uuid4()), graph, tuple(datasets), run_tags)
    # Loading Dagster and storing its events take as long as a small refresh, so a command leaves both to another core.
    if trigger == tags.COMMAND and "dagster" not in sys.modules:
        from northstar_pipeline.orchestration.job_process import execute
    else:
        from northstar_pipeline.orchestration.command_job import execute
    with closing(_build(request, options, on_start)) as updates:
        execute(request, updates)


def _build(
    request: RunRequest, options: RunOptions, on_start: Callable[[Dataset], None]
) -> Generator[Update, None, None]:
    from northstar_pipeline.refresh.finish import finish_run
    from northstar_pipeline.refresh.scheduler import refresh_all

    # A workspace of its own keeps one set of settings for the whole run.
    with Workspace(request.root) as workspace:
        with Run(workspace, request.run_id, options) as run:
            yield from refresh_all(run, request.graph, request.datasets, on_start)
        yield Finished(tuple(finish_run(workspace)))
