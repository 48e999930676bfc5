"""Counting a candidate's joins, and finding the earlier counts to judge them by."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from northstar_pipeline.changes.guard.joins import last_counts
from northstar_pipeline.changes.joins import LastCounts, measure_joins
from northstar_pipeline.model.changes import JoinCount
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.refresh.job import Candidate, Job
from northstar_pipeline.workspace.workspace import Workspace


def count_joins(job: Job, candidate: Candidate, uncounted: list[str] | None = None) -> tuple[JoinCount, ...]:
    """The joins of its query, and of the views that it reads, which have no publication of their own to hold."""
    # A source's tables are cleaned row for row.
    if job.dataset.source or job.definition is None:
        return ()
    workspace, connection = job.workspace, getattr(candidate.connection, "local", candidate.connection)
    joins = measure_joins(connection, job.definition.sql, _since_last_count(job, candidate), uncounted)
    for view in views_among(workspace, [source.dataset for source in job.inputs]):
        definition = workspace.catalog.versions.get(view, view.version or 0).definition
        if len(definition.refs) > 1 or "join" in definition.sql.lower():
            inputs = workspace.inputs(view, definition.refs)
            with workspace.warehouse(view.name.warehouse).connect(inputs) as connection:
                joins += measure_joins(connection, definition.sql, uncounted=uncounted)
    return joins


def earlier_counts(job: Job, joins: Sequence[JoinCount], history: Sequence[Publication]) -> tuple[JoinCount, ...]:
    """The last stored counts. An upgraded dataset has none, so its joins are run on the inputs that it had."""
    if not history:
        return ()
    if (stored := history[-1].published.joins or last_counts(history)) or not any(join.repeated for join in joins):
        return tuple(stored)
    if (held := job.workspace.catalog.candidates.held(job.dataset)) and held.assessment.earlier_joins:
        return held.assessment.earlier_joins
    if job.definition is None or job.dataset.name.warehouse != LAKE:
        return ()
    numbers = job.workspace.catalog.publications.numbers(history[-1].published.stamp.inputs.values())
    inputs = [_as_it_was(job.workspace, source, numbers.get(source.dataset.id, 0)) for source in job.inputs]
    with job.workspace.lake.connect(inputs) as connection:
        return measure_joins(connection, job.definition.sql)


def inputs_of(workspace: Workspace, reader: Dataset) -> list[Dataset]:
    return [source for ref in reader.refs if (source := workspace.catalog.resolve(reader, ref))]


def views_among(workspace: Workspace, datasets: Sequence[Dataset]) -> Iterator[Dataset]:
    """The published views among these datasets, and those that they read in turn."""
    for view in datasets:
        if view.view and view.version:
            yield view
            yield from views_among(workspace, inputs_of(workspace, view))


def _since_last_count(job: Job, candidate: Candidate) -> LastCounts | None:
    if candidate.input_changes is None:
        return None
    head = job.workspace.catalog.publications.head(job.dataset)
    changes = {ref: (delta.removed, delta.added) for ref, delta in candidate.input_changes.items()}
    return LastCounts(head.change.joins, changes) if head and head.change else None


def _as_it_was(workspace: Workspace, source: Input, number: int) -> Input:
    """The input at that publication, or as it is now where those rows cannot be read."""
    then, now = workspace.catalog.publications.find(source.dataset, number), source.dataset.published
    if source.sql or not (then and then.kept and now):
        return source
    published = replace(then.published, metadata_location=now.metadata_location)
    return replace(source, dataset=replace(source.dataset, published=published))
