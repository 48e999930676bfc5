"""The fourth step: compute how a candidate differs from the head, and have the guard judge that."""

from dataclasses import replace
from typing import cast

from northstar_pipeline.changes.compare import Change, Side
from northstar_pipeline.changes.compare import compare as compare_sides
from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.staging import LakeStaged
from northstar_pipeline.model.candidates import EXAMPLE_ROWS
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.errors import NorthstarError, PassingError, PlatformError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh.alerts import Topic
from northstar_pipeline.refresh.incremental.deltas import files_to_keep
from northstar_pipeline.refresh.job import Candidate, Goal, Job
from northstar_pipeline.refresh.judging import guarded, must_be_judged, with_view_joins_judged
from northstar_pipeline.refresh.keys import known_keys
from northstar_pipeline.refresh.kinds import is_guarded
from northstar_pipeline.warehouses.protocol import Connection


def compare(job: Job, candidate: Candidate) -> Candidate:
    """Add the change and the guard's verdicts to a candidate. A view has no rows, so only its joins are judged."""
    if candidate.rows is None:
        return with_view_joins_judged(job, candidate)
    try:
        change = _change(job, candidate)
        derived = candidate.derived | files_to_keep(job, candidate, change)
        candidate = replace(candidate, derived=derived).assessed(change=change.summary)
        candidate = guarded(job, candidate, change)
        is_shown = candidate.assessment.holds or (job.goal is Goal.PLAN and job.dataset.published)
        return candidate.assessed(examples=change.examples(EXAMPLE_ROWS)) if is_shown else candidate
    except PassingError:
        raise
    except NorthstarError as error:
        return _uncompared(job, candidate, error)


def _uncompared(job: Job, candidate: Candidate, error: NorthstarError) -> Candidate:
    """Refuse a change that the guard should have judged, unless it is forced or replaces damaged files."""
    message = "The rows could not be compared with the published ones."
    if must_be_judged(job) and _is_head_readable(job, candidate):
        way_out = "Put that right, or publish them unjudged with " + Remedy.REBUILD(job.dataset.name) + "."
        raise PlatformError(f"{message} The last good data is kept. " + str(error) + " " + way_out) from error
    candidate = candidate.assessed(CheckResult("compare", False, message, (str(error),), blocking=False))
    if not is_guarded(job.dataset) or job.is_edit or Topic.UNJUDGED in candidate.assessment.warnings:
        return candidate
    warning = f"{message} The guard has not judged them. " + Remedy.SHOW(job.dataset.name) + " has the cause."
    return candidate.assessed(warnings=candidate.assessment.warnings | {Topic.UNJUDGED: {"": warning}})


def _is_head_readable(job: Job, candidate: Candidate) -> bool:
    try:
        connection, head, _ = _sides(job, candidate)
        if isinstance(connection, LakeConnection):
            connection.fetch(f"SELECT max(hash(COLUMNS(*))) FROM {head.relation}")
    except NorthstarError:
        return False
    return True


def _change(job: Job, candidate: Candidate) -> Change:
    dataset, catalog = job.dataset, job.workspace.catalog
    connection, before, after = _sides(job, candidate)
    head = catalog.publications.head(dataset) if dataset.published else None
    found = candidate.assessment
    keys = known_keys(catalog, dataset, [source.dataset for source in job.inputs], found.load, found.profile)
    profile, earlier = catalog.reports.profile(dataset), head.change if head else None
    unique = profile.keys if profile else ()
    return compare_sides(connection, before, after, keys, earlier, unique=unique, is_judged=is_guarded(dataset))


def _sides(job: Job, candidate: Candidate) -> tuple[Connection, Side, Side]:
    """Only the rows that the build knows to differ are read, or else the files that the two states do not share."""
    dataset, staged, rows = job.dataset, candidate.staged, candidate.rows or 0
    # Spark's tables are compared by DuckDB, on the same files.
    connection: Connection = getattr(candidate.connection, "local", candidate.connection)
    if dataset.published is None:
        return connection, Side("", (), 0), Side(candidate.relation, candidate.columns, rows)
    head, (leaving, entering) = dataset.name.ref.sql(connection.dialect), (None, None)
    if isinstance(staged, LakeStaged):
        head, delta = cast(LakeConnection, connection).head() or head, candidate.delta
        leaving, entering = (delta.removed.relation, delta.added.relation) if delta else staged.rewritten
    before = Side(head, dataset.columns, dataset.rows or 0, leaving)
    return connection, before, Side(candidate.relation, candidate.columns, rows, entering)
