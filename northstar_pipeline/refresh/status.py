"""Setting a dataset's status, and carrying trouble downstream."""

from collections.abc import Callable

from northstar_pipeline.model.clock import now
from northstar_pipeline.model.datasets import Dataset, Failure, Status
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.names import SHARED, Ref
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh import alerts
from northstar_pipeline.workspace.workspace import Workspace

Resolver = Callable[[Dataset, Ref], Dataset | None]


def mark_ok(workspace: Workspace, dataset: Dataset) -> Dataset:
    if dataset.status is Status.OK:
        return dataset
    alerts.resolve(workspace, dataset, alerts.Topic.FAILURE)
    return workspace.catalog.datasets.update(dataset, status=Status.OK, failure=None, behind_since=None)


def mark_behind(workspace: Workspace, dataset: Dataset, status: Status, failure: Failure) -> Dataset:
    """Only the dataset where the trouble starts posts an alert."""
    if status is not Status.SKIPPED and failure.cause is None:
        alerts.post_failure(workspace, dataset, failure.label, failure.message)
    if (dataset.status, dataset.failure) == (status, failure):
        return dataset
    since = dataset.behind_since or now()
    return workspace.catalog.datasets.update(dataset, status=status, failure=failure, behind_since=since)


def blocking_input(dataset: Dataset, resolve: Resolver) -> tuple[Status, Failure] | None:
    """What upstream keeps the dataset from being current."""
    sources = {ref: resolve(dataset, ref) for ref in dataset.refs}
    for ref, source in sources.items():
        if source is None:
            gone = "is no longer shared with this project" if ref.schema == SHARED else "was dropped"
            kept = "A view holds no data, so it cannot be read" if dataset.view else "The last data is kept"
            message = f"Its input {ref} {gone}. {kept}. Bring the input back, or edit or drop this dataset."
            return Status.OUTDATED, Failure(Label.DEPENDENCY, message)
    behind = [source for source in sources.values() if source and source.status is not Status.OK]
    if not behind:
        return None
    source = min(behind, key=lambda source: source.status is not Status.OUTDATED)
    status = Status.OUTDATED if source.status is Status.OUTDATED else Status.SKIPPED
    if source.failure and source.failure.cause:
        return status, Failure(Label.DEPENDENCY, source.failure.message, cause=source.failure.cause)
    name = source.name.seen_from(dataset.name.project)
    state = {Status.ERROR: "failed", Status.OUTDATED: "is outdated", Status.SKIPPED: "is waiting"}[source.status]
    state = "is held" if source.failure and source.failure.held else state
    message = f"Not refreshed, because {name} {state}. See " + Remedy.SHOW(source.name) + "."
    return status, Failure(Label.DEPENDENCY, message, cause=source.id)


def carry_downstream(workspace: Workspace) -> None:
    """Set the status of the datasets below a failure, since Dagster never starts their assets."""
    graph = workspace.catalog.graph()
    current = dict(graph.by_id)

    def resolve(reader: Dataset, ref: Ref) -> Dataset | None:
        source = graph.resolve(reader, ref)
        return source and current[source.id]

    for dataset in graph.ordered:
        if found := blocking_input(dataset, resolve):
            current[dataset.id] = mark_behind(workspace, dataset, *found)
