"""Listing and describing datasets."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from northstar_pipeline.access.visibility import HIDDEN_CAUSE, Visibility
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.cleaning import ColumnCleaning
from northstar_pipeline.model.conversations import Alert
from northstar_pipeline.model.datasets import (
    Build,
    Dataset,
    Failure,
    Kind,
    ModelUsage,
    Schedule,
    SchemaChange,
    Status,
    Version,
)
from northstar_pipeline.model.expansions import used_in
from northstar_pipeline.model.incremental import Method
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.names import Layer
from northstar_pipeline.model.profiles import Finding, Profile
from northstar_pipeline.model.questions import Question
from northstar_pipeline.model.rules import AlertRule
from northstar_pipeline.model.tables import Column
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.findings import own_findings, relationship_findings
from northstar_pipeline.refresh.staleness import lagging, schedule_of, source_schedule
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes.questions import open_questions
from northstar_pipeline.service.reading.conversations import list_alerts
from northstar_pipeline.service.reading.lineage import visible_relationships
from northstar_pipeline.service.runs.building import reading_order, shown_status


@dataclass(frozen=True)
class Summary:
    name: str
    warehouse: str
    layer: Layer
    kind: Kind
    view: bool
    status: Status
    error: Failure | None
    behind_since: datetime | None
    rows: int | None
    version: int | None
    refreshed_at: datetime | None
    owner: str | None
    source: str | None
    description: str


@dataclass(frozen=True)
class VersionInfo:
    """A version as the caller sees it: no `sql` if it reads something hidden. `state` is current, pending or past."""

    number: int
    origin: str
    author: str
    created_at: datetime
    state: str
    sql: str | None
    note: str | None
    waivers: tuple[str, ...]
    usage: ModelUsage | None
    # The macros and `$variables` that it uses.
    macros: tuple[str, ...]


@dataclass(frozen=True)
class Details:
    """All about a dataset. `refresh` says what keeps it current. `teams` maps each to the admin who gave it, if any."""

    summary: Summary
    columns: tuple[Column, ...]
    query: VersionInfo | None
    # A newer version that was applied, and whose build has not succeeded.
    pending: VersionInfo | None
    inputs: tuple[str, ...]
    dependents: tuple[str, ...]
    changes: tuple[ColumnCleaning, ...]
    checks: tuple[CheckResult, ...]
    findings: tuple[Finding, ...]
    profile: Profile | None
    schema_changes: tuple[SchemaChange, ...]
    builds: tuple[Build, ...]
    alerts: tuple[Alert, ...]
    load: LoadState | None
    metadata_location: str | None
    target: str | None
    refresh: str
    schedule: Schedule | None
    rules: tuple[AlertRule, ...]
    teams: dict[str, str | None]
    session_id: int | None
    may_change: bool
    column_descriptions: dict[str, str]
    contract: dict[str, str]
    questions: tuple[Question, ...]
    # Which way the last build went, and why.
    method: Method | None
    method_reason: str


def list_datasets(caller: Caller) -> list[Summary]:
    """In a constant number of catalog queries."""
    view = caller.visibility()
    return summarize(view, sorted(view.datasets(), key=reading_order))


def summarize(view: Visibility, datasets: Iterable[Dataset]) -> list[Summary]:
    late = lagging(view.graph)
    return [_summary(view, dataset, *shown_status(view, dataset, late)) for dataset in datasets]


def _summary(view: Visibility, dataset: Dataset, status: Status, error: Failure | None) -> Summary:
    return Summary(
        name=view.name(dataset),
        warehouse=dataset.name.warehouse,
        layer=dataset.name.layer,
        kind=dataset.kind,
        view=dataset.view,
        status=status,
        error=error,
        behind_since=dataset.behind_since,
        rows=dataset.rows,
        version=dataset.version,
        refreshed_at=dataset.published_at,
        owner=dataset.owner,
        source=dataset.source,
        description=dataset.declared.description,
    )


def describe(caller: Caller, name: str) -> Details:
    catalog, view = caller.catalog, caller.visibility()
    dataset = view.find(name)
    report, open_book = catalog.reports.report(dataset), view.sees_through(dataset)
    report = replace(report, checks=tuple(check for check in report.checks if view.sees_check(dataset, check.check)))
    numbers = (dataset.version or dataset.pending, dataset.version and dataset.pending)
    query, pending = (_version_info(view, dataset, catalog.versions.get(dataset, n)) if n else None for n in numbers)
    links = relationship_findings(view.graph, dataset, visible_relationships(caller, view))
    schedule = _schedule(caller, view, dataset)
    raw_findings = () if open_book else report.findings
    findings = [replace(f, examples=()) if f in raw_findings else f for f in own_findings(catalog, dataset)]
    return Details(
        summary=summarize(view, [dataset])[0],
        columns=dataset.columns,
        query=query,
        pending=pending,
        inputs=view.names(view.graph.inputs(dataset)),
        dependents=view.names(view.graph.dependents(dataset)),
        changes=report.changes if open_book else tuple(map(_without_raw_values, report.changes)),
        checks=report.checks if open_book else tuple(replace(c, message="", examples=()) for c in report.checks),
        findings=(*findings, *links),
        profile=catalog.reports.profile(dataset),
        schema_changes=tuple(catalog.builds.schema_changes(dataset)),
        builds=tuple(_build_as_seen(view, dataset, build) for _, build in catalog.builds.latest([dataset.id])),
        alerts=tuple(a for a in list_alerts(caller) if a.dataset_id == dataset.id and a.resolved_at is None),
        load=_load_as_seen(view, dataset),
        metadata_location=dataset.published.metadata_location if dataset.published and caller.user.is_admin else None,
        target=dataset.target.written() if dataset.target else None,
        refresh=_refresh_mode(view, dataset, schedule),
        schedule=schedule,
        rules=view.with_rules_as_seen(dataset).rules,
        teams={grant.team: grant.granted_by for grant in view.teams.grants(dataset)},
        session_id=dataset.session_id,
        may_change=view.may_change(dataset),
        column_descriptions=dataset.declared.columns,
        contract=dataset.declared.contract,
        method=report.method,
        method_reason=report.method_reason,
        questions=open_questions(catalog, view, dataset),
    )


def list_versions(caller: Caller, name: str) -> list[VersionInfo]:
    """Oldest first."""
    view = caller.visibility()
    dataset = view.find(name)
    return [_version_info(view, dataset, version) for version in caller.catalog.versions.of(dataset)]


def _version_info(view: Visibility, dataset: Dataset, version: Version) -> VersionInfo:
    definition = version.definition
    state = {dataset.version: "current", dataset.pending: "pending"}.get(version.number, "past")
    sql, note = (definition.written, definition.note) if view.sees_version(dataset, version) else (None, None)
    return VersionInfo(
        version.number,
        definition.origin,
        version.author,
        version.created_at,
        state,
        sql,
        note,
        definition.waivers,
        definition.usage,
        tuple(used_in(definition.sql)) if sql else (),
    )


def _without_raw_values(change: ColumnCleaning) -> ColumnCleaning:
    """Leave out the examples and the reason, which may quote raw values too."""
    return replace(change, why="", examples=(), lost_examples=())


def _build_as_seen(view: Visibility, dataset: Dataset, build: Build) -> Build:
    if view.sees_event(dataset, build.at):
        return build
    return replace(build, inputs={}, message=build.message and HIDDEN_CAUSE)


def _load_as_seen(view: Visibility, dataset: Dataset) -> LoadState | None:
    state = dataset.load
    if state is None or view.user.is_admin:
        return state
    visible = {other.source_key for other in view.datasets() if other.source == dataset.source}
    return replace(state, foreign_keys=tuple(key for key in state.foreign_keys if key.parent in visible), sheets=())


def _schedule(caller: Caller, view: Visibility, dataset: Dataset) -> Schedule | None:
    source = caller.workspace.settings.sources.get(dataset.source or "")
    return source_schedule(source) if source and kinds.of(dataset).reads_source else schedule_of(view.graph, dataset)


def _refresh_mode(view: Visibility, dataset: Dataset, schedule: Schedule | None) -> str:
    if not kinds.of(dataset).is_built:
        return "by someone else"
    if dataset.view:
        return "always current; checked when an input changes"
    timed = [f"on the schedule {schedule.cron} ({schedule.timezone})"] if schedule else []
    if kinds.of(dataset).reads_source:
        return timed[0] if timed else "when its file changes"
    managed = any(kinds.of(source).is_built for source in view.graph.inputs(dataset))
    return ", and ".join([*(["after each update of an input"] if managed else []), *timed]) or "on demand"
