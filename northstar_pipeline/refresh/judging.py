"""Having the guard judge a candidate: whose change it is, and what becomes of the verdicts."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import pairwise

from northstar_pipeline.changes.compare import Change
from northstar_pipeline.changes.guard.joins import (
    REPEATING_JOIN,
    UNMATCHED_JOIN,
    judge_joins,
    last_counts,
    subject_of,
    would_be_held,
)
from northstar_pipeline.changes.guard.judge import judge
from northstar_pipeline.changes.joins import measure_joins, repeat_conditions
from northstar_pipeline.loads.discovery import table_settings
from northstar_pipeline.model.changes import GUARD_CHECK, ChangeSummary, JoinCount, Verdict
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.names import LAKE, Ref
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.refresh import alerts, kinds
from northstar_pipeline.refresh.alerts import Topic
from northstar_pipeline.refresh.job import Candidate, Goal, Job
from northstar_pipeline.refresh.join_counts import count_joins, earlier_counts, inputs_of, views_among
from northstar_pipeline.workspace.workspace import Workspace

_REMEMBERED = 60
# A database cannot be cut short as a file can, so up to this share of its rows are taken to be deleted on purpose.
_ORDINARY_DELETES = 0.2
_LOSSES = ("missing_rows", "missing_group")


class _Author(Enum):
    PERSON = auto()
    SOURCE = auto()


def guarded(job: Job, candidate: Candidate, change: Change) -> Candidate:
    """The candidate with its joins, the guard's verdicts and check, and the warnings to post if it is published."""
    if not kinds.is_guarded(job.dataset):
        return candidate
    history, uncounted = _history(job), list[str]()
    authors = _authors(job, history[-1]) if history else {_Author.PERSON} if job.is_edit else set()
    joins = () if job.restores else count_joins(job, candidate, uncounted)
    summary = replace(change.summary, joins=joins, is_edit=_Author.PERSON in authors)
    earlier = earlier_counts(job, joins, history)
    is_judged = history and not job.restores
    verdicts = (
        _verdicts(job, change, _join_verdicts(job, joins, earlier, history), history, authors) if is_judged else []
    )
    sentences = [verdict.sentence for verdict in verdicts]
    if job.goal is Goal.PLAN and any(verdict.holds for verdict in verdicts):
        sentences.append("That came from the source, and stays held until it is corrected or accepted.")
    sentences += [f"The join with {name} cannot be counted, so the guard does not watch it." for name in uncounted]
    check = CheckResult(
        GUARD_CHECK,
        passed=not (verdicts or (uncounted and job.is_edit)),
        message=" ".join(sentences),
        examples=tuple(example for verdict in verdicts for example in verdict.examples),
        blocking=False,
    )
    warnings = candidate.assessment.warnings | _warnings(job, candidate, summary, verdicts)
    if history and not job.is_edit and len(joins) < len(last_counts(history)) and uncounted:
        warnings[Topic.UNJUDGED] = {"": f"{sentences[-1]} It could be before. Check the totals of {job.dataset.name}."}
    return candidate.assessed(check, change=summary, verdicts=tuple(verdicts), earlier_joins=earlier, warnings=warnings)


def must_be_judged(job: Job) -> bool:
    """Return whether the guard could hold this refresh: a source's change enters here, or the query has joins."""
    dataset, workspace = job.dataset, job.workspace
    is_persons = job.is_edit or job.is_forced or job.is_accepted or job.restores or job.goal is not Goal.PUBLISH
    if is_persons or not (dataset.published and kinds.is_guarded(dataset)) or _only_warns(workspace, dataset):
        return False
    return _reads_a_source(job) or bool(last_counts(_history(job)))


def _reads_a_source(job: Job) -> bool:
    """Return whether it reads a load or an external table, itself or through views."""
    workspace, inputs = job.workspace, [source.dataset for source in job.inputs]
    read = [*inputs, *(source for view in views_among(workspace, inputs) for source in inputs_of(workspace, view))]
    return any(kinds.of(source).brings_change for source in read)


def with_view_joins_judged(job: Job, candidate: Candidate) -> Candidate:
    """Hold a view while a join newly repeats rows. Where a person caused or allowed that, it gets an alert."""
    workspace, view, history = job.workspace, job.dataset, _history(job)
    if not (view.view and job.goal is Goal.PUBLISH and job.definition):
        return candidate
    joins = measure_joins(candidate.connection, job.definition.sql)
    earlier = earlier_counts(job, joins, history)
    found = [verdict for verdict in judge_joins(joins, earlier, history) if verdict.rule == REPEATING_JOIN]
    verdicts = _verdicts(job, None, found, history, _authors(job, history[-1])) if found else []
    holds = tuple(verdict for verdict in verdicts if verdict.holds)
    subjects = {v.column for v in verdicts if not v.holds} | alerts.open_subjects(workspace, view, Topic.REPEATING)
    warnings = {
        subject: f"The join of {join.table} with {subject} now matches several rows, which count more than once in "
        "this view. Correct the source, or edit the view."
        for join in joins
        if join.repeated and (subject := subject_of(join)) in subjects
    }
    all_warnings = candidate.assessment.warnings | {Topic.REPEATING: warnings}
    return candidate.assessed(verdicts=holds, view_joins=joins, earlier_joins=earlier, warnings=all_warnings)


def self_checking_sql(job: Job, candidate: Candidate) -> str:
    """Return a view's query as it is published. In a warehouse, it fails from the moment that a join repeats rows.

    Other programs write to its tables and read it there, between any two checks of Northstar's.
    """
    workspace, view, history = job.workspace, job.dataset, _history(job)
    if view.name.warehouse == LAKE or _only_warns(workspace, view):
        return candidate.sql
    joins, warehouse = candidate.assessment.view_joins or (), workspace.remote(view.name.warehouse)
    unwatched = {subject_of(join) for join in joins if not would_be_held(join, history)}
    tables = {source.ref: source.dataset.target for source in job.inputs}

    def is_unique(ref: Ref, columns: Collection[str]) -> bool:
        keys = warehouse.unique_keys(table) if (table := tables.get(ref)) else []
        return any({name.lower() for name in key} <= {name.lower() for name in columns} for key in keys)

    watched = [join for join in joins if subject_of(join) not in unwatched]
    conditions = " OR ".join(repeat_conditions(candidate.connection, candidate.sql, watched, is_unique))
    return warehouse.failing_when(candidate.sql, conditions) if conditions else candidate.sql


def _history(job: Job) -> Sequence[Publication]:
    return job.workspace.catalog.publications.of(job.dataset, latest=_REMEMBERED) if job.dataset.published else []


def _join_verdicts(
    job: Job, joins: Sequence[JoinCount], earlier: Sequence[JoinCount], history: Sequence[Publication]
) -> list[Verdict]:
    warned = alerts.open_subjects(job.workspace, job.dataset, Topic.UNMATCHED) if joins else set()
    return judge_joins(joins, earlier, history, warned)


def _verdicts(
    job: Job,
    change: Change | None,
    verdicts: list[Verdict],
    history: Sequence[Publication],
    authors: Collection[_Author],
) -> list[Verdict]:
    """Add the verdicts on a table's `change` to those on its joins, and decide which of them hold.

    What a person did is not held. But where the source moved too, its accident must not pass behind that.
    """
    workspace, inputs = job.workspace, [source.dataset for source in job.inputs]
    held = workspace.catalog.candidates.held(job.dataset)
    has_moved = held is not None or _Author.SOURCE in authors or not authors
    if job.is_edit and not has_moved:
        return []
    if change and has_moved and _reads_a_source(job):
        verdicts = [*verdicts, *judge(change, history)]
    if any(source.load and source.load.checksums for source in inputs):
        verdicts = [
            replace(v, holds=False) if v.rule in _LOSSES and (v.size or 0) < _ORDINARY_DELETES else v for v in verdicts
        ]
    if _Author.PERSON in authors:
        still = {(verdict.rule, verdict.column) for verdict in held.assessment.holds} if held else set()
        if _Author.SOURCE in authors and not job.is_edit:
            still |= {(verdict.rule, verdict.column) for verdict in verdicts if verdict.rule == REPEATING_JOIN}
        verdicts = [replace(v, holds=v.holds and (v.rule, v.column) in still) for v in verdicts]
        if change and held and held.published.stamp.inputs == job.input_stamps:
            verdicts += [verdict for verdict in held.assessment.holds if _is_out_of_sight(verdict, change)]
    if any(v.holds for v in verdicts) and _only_warns(workspace, job.dataset):
        return [replace(verdict, holds=False) for verdict in verdicts]
    return verdicts


def _is_out_of_sight(verdict: Verdict, change: Change) -> bool:
    """Whether an edit may have kept the verdict's column, under a name or a type that cannot be compared."""
    summary = change.summary
    is_retyped = verdict.column in summary.columns_retyped and any(
        column.name == verdict.column and column.kind is TypeKind.OTHER for column in change.shared
    )
    return is_retyped or (verdict.column in summary.columns_removed and bool(summary.columns_added))


def _warnings(
    job: Job, candidate: Candidate, summary: ChangeSummary, verdicts: Sequence[Verdict]
) -> dict[str, dict[str, str]]:
    """A warning on a change is open until the rows change again. One on unmatched rows is open while they are."""
    name, warned = job.dataset.name, [verdict for verdict in verdicts if not verdict.holds]
    unmatched = {v.column or "": v.sentence for v in warned if v.rule == UNMATCHED_JOIN}
    warnings: dict[str, dict[str, str]] = {Topic.UNMATCHED: unmatched, Topic.UNJUDGED: {}}
    if sentences := " ".join(v.sentence for v in warned if v.rule != UNMATCHED_JOIN):
        message = (
            f"{sentences} It is published. See "
            + Remedy.LAST_CHANGE(name)
            + ", and "
            + Remedy.ROLLBACK(name)
            + " to take it back."
        )
        warnings[Topic.GUARD] = {candidate.stamp_id: message}
    elif not summary.same_rows:
        warnings[Topic.GUARD] = {}
    return warnings


def _authors(job: Job, head: Publication) -> set[_Author]:
    """Who made the change since the head. A plan is a person's, and so are all that it builds."""
    authors = {_Author.PERSON} if job.is_edit or job.restores or job.goal is Goal.PLAN else set()
    publications = job.workspace.catalog.publications
    numbers = publications.numbers(job.input_stamps.values())
    # A change that touched nothing that the table reads was passed over without a publication.
    seen = head.inputs if head.restores else head.inputs | publications.numbers(head.published.stamp.inputs.values())
    for source in (entry.dataset for entry in job.inputs):
        then, now = seen.get(source.id), numbers.get(source.id)
        if then is not None and now is not None and then < now:
            authors |= _authors_of(source, publications.between(source, then - 1, now))
    return authors


def _authors_of(source: Dataset, publications: Sequence[Publication]) -> set[_Author]:
    """Who made each publication after the first. A rollback replaces all that came before it."""
    authors: set[_Author] = set()
    for before, after in pairwise(publications):
        authors = (set() if after.restores else authors) | {_author(source, before, after)}
    return authors


def _author(source: Dataset, before: Publication, after: Publication) -> _Author:
    """Say who made a change. A person makes an edit, a rollback or a setting, and takes on a change by accepting it."""
    is_edit = (after.change and after.change.is_edit) or (source.view and before.version != after.version)
    is_read_anew = _is_read_anew(before.published.stamp.load, after.published.stamp.load)
    return _Author.PERSON if after.restores or after.accepted or is_edit or is_read_anew else _Author.SOURCE


def _is_read_anew(then: LoadState | None, now: LoadState | None) -> bool:
    """Whether a load's rows differ through how its source is read, and not through what it holds."""
    if then is None or now is None:
        return False
    if then.files and now.files:
        return {(mark.path, mark.digest) for mark in then.files} == {(mark.path, mark.digest) for mark in now.files}
    return bool(then.settings_digest) and then.settings_digest != now.settings_digest


def _only_warns(workspace: Workspace, dataset: Dataset) -> bool:
    """Whether `guard = "warn"` is set for every load and external table that the dataset comes from."""
    kind, settings = kinds.of(dataset), workspace.settings
    if dataset.refs or not kind.brings_change:
        inputs = inputs_of(workspace, dataset)
        return bool(inputs) and all(_only_warns(workspace, source) for source in inputs)
    if not kind.reads_source:
        return settings.warehouses[dataset.name.warehouse].guard == "warn"
    source, key = settings.sources.get(dataset.source or ""), dataset.source_key or ""
    if source is None:
        return False
    return table_settings(source, key).guard == "warn"
