"""Launching what is stale, and telling how each dataset came out."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import OUTCOME_OF_STATUS, Dataset, Failure, Outcome, Status
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.names import LAKE, Layer
from northstar_pipeline.model.remedies import MessageText, Remedy
from northstar_pipeline.refresh.finish import finish_run
from northstar_pipeline.refresh.job import RunOptions
from northstar_pipeline.refresh.staleness import lagging, select
from northstar_pipeline.service.caller import Caller

_NOT_BUILT = Failure(Label.DEPENDENCY, "It has not been built yet. Run " + Remedy.RUN() + ".")
_NOT_CAUGHT_UP = Failure(
    Label.DEPENDENCY,
    "It has not caught up with a change upstream. Unless a run is under way, run " + Remedy.RUN() + ".",
)


@dataclass(frozen=True)
class Result:
    """How one dataset came out of a run. `dataset` is None for a file in sql/ that could not become one."""

    name: str
    outcome: Outcome
    message: MessageText = ""
    label: Label | None = None
    dataset: Dataset | None = None

    @property
    def rows(self) -> int | None:
        return self.dataset.rows if self.dataset else None

    @property
    def ok(self) -> bool:
        return self.outcome.is_ok


def build(
    caller: Caller,
    options: RunOptions,
    roots: Collection[int] | None = None,
    skip: Collection[int] = (),
    run_id: str | None = None,
) -> None:
    """Build what is stale. With nothing stale there is no run, and Dagster is not even imported."""
    view = caller.visibility()
    if chosen := select(caller.workspace, view.graph, options, roots, skip):
        caller.progress("Starting", 0, len(chosen))
        from northstar_pipeline.orchestration.launch import launch

        started = count()

        def announce(dataset: Dataset) -> None:
            caller.progress(view.name(dataset) if view.sees(dataset) else "Building", next(started), len(chosen))

        launch(caller.workspace, view.graph, chosen, options, caller.interface, announce, run_id)
    else:
        # A run ends with this step itself.
        finish_run(caller.workspace)
    # The tables of nested lists are known only once their parent is loaded.
    loads = caller.catalog.graph().loads() if chosen else []
    if children := [load.id for load in loads if load.refs and load.id not in view.graph.by_id]:
        build(caller, RunOptions(due=False), children)


def results(view: Visibility, before: Graph, within: Collection[int] | None = None) -> list[Result]:
    """By layer, and then by name."""
    datasets = [d for d in view.graph if view.sees(d) and (within is None or d.id in within)]
    late = lagging(view.graph)
    return [_result(view, d, before.by_id.get(d.id), late) for d in sorted(datasets, key=reading_order)]


def shown_status(view: Visibility, dataset: Dataset, late: Collection[int]) -> tuple[Status, Failure | None]:
    """Its status as people are told it. `late` is what `lagging` gives."""
    if dataset.status is Status.OK and dataset.published is None:
        return Status.SKIPPED, _NOT_BUILT
    if dataset.id in late:
        return Status.SKIPPED, _NOT_CAUGHT_UP
    return dataset.status, view.failure(dataset)


def reading_order(dataset: Dataset) -> tuple[str, bool, str, int, str]:
    name = dataset.name
    return name.project, name.warehouse != LAKE, name.warehouse, list(Layer).index(name.layer), name.name


def _result(view: Visibility, dataset: Dataset, before: Dataset | None, late: Collection[int]) -> Result:
    name = view.name(dataset)
    was, now = (side.published.stamp.id if side and side.published else None for side in (before, dataset))
    status, failure = shown_status(view, dataset, late if was == now else ())
    if failure:
        return Result(name, OUTCOME_OF_STATUS[status], failure.detail, failure.label, dataset)
    if was == now:
        return Result(name, Outcome.UNCHANGED, dataset=dataset)
    return Result(name, Outcome.BUILT, "The view was checked." if dataset.view else "", dataset=dataset)
