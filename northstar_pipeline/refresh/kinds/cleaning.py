"""A processed table: its raw table, cleaned row for row."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from northstar_pipeline.model.candidates import Assessment
from northstar_pipeline.model.checks import CLEANING_CHECKS
from northstar_pipeline.model.cleaning import Cleaning, ColumnCleaning
from northstar_pipeline.model.datasets import Dataset, Definition, Origin, Report, Status
from northstar_pipeline.model.errors import Label
from northstar_pipeline.model.loads import DECIMAL_COMMA_COLUMN, FILE_COLUMN
from northstar_pipeline.model.questions import LOST_VALUES
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.type_names import kind_of
from northstar_pipeline.refresh.alerts import Topic
from northstar_pipeline.refresh.job import AuditError, AwaitsReviewError, Candidate, Job, Recipe
from northstar_pipeline.refresh.kinds.base import ELSEWHERE, DatasetKind
from northstar_pipeline.refresh.raw_tables import cleaning_definition, load_state, raw_table
from northstar_pipeline.refresh.sizes import stored_size
from northstar_pipeline.warehouses.protocol import PartitioningConnection
from northstar_pipeline.workspace import mirror
from northstar_pipeline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from northstar_pipeline.cleaning.audit import Audit


class CleaningKind(DatasetKind):
    caption = "Cleaned table"
    has_query = True
    cleans_raw = True
    checks = CLEANING_CHECKS

    def description(self, dataset: Dataset) -> str:
        return "Its raw table, cleaned row for row."

    def size(self, workspace: Workspace, dataset: Dataset, inputs: Sequence[Dataset]) -> int | None:
        if head := workspace.catalog.versions.head(dataset):
            is_own = head.origin is Origin.RULES and bool(dataset.rows)
        else:
            is_own = not (workspace.settings.ai.model_name or mirror.on_disk(workspace, dataset))
        return input_size(workspace, dataset, inputs[0]) if is_own and inputs else None

    def reads_files(self, dataset: Dataset) -> bool:
        """Until it has a first query, its file in sql/ is read with no `apply`."""
        return not dataset.version

    def define(
        self, workspace: Workspace, dataset: Dataset, given: Definition, waivers: tuple[str, ...]
    ) -> tuple[Dataset, Definition]:
        cleaning = replace(given.cleaning or Cleaning(given.sql), sql=given.sql, waivers=waivers)
        head = workspace.catalog.versions.head(dataset) if dataset.head else None
        answers = head.cleaning.answers if head and head.cleaning else {}
        return dataset, replace(given, cleaning=replace(cleaning, answers=answers | cleaning.answers))

    def with_definition(self, job: Job) -> Job:
        return super().with_definition(replace(job, dataset=_give_first_version(job)) if _needs_drafting(job) else job)

    def recipe(self, job: Job) -> Recipe | None:
        given, raw = job.definition, job.inputs[0].dataset
        if given is None or given.cleaning is None:
            return None
        table = vars(replace(raw_table(raw), rows=0, file_counts={}))
        form = [sorted(fact) if isinstance(fact, frozenset) else fact for fact in table.values()]
        settings = job.workspace.settings.cleaning.model_dump_json()
        facts = (
            form,
            load_state(raw).partition_column,
            given.waivers,
            sorted(given.cleaning.answers.items()),
            settings,
        )
        return Recipe(given.sql, facts, frozenset({DECIMAL_COMMA_COLUMN, FILE_COLUMN}), keeps_order=True)

    @contextmanager
    def stage(self, job: Job) -> Iterator[Candidate]:
        from northstar_pipeline.refresh.incremental.cleaning import clean_changes
        from northstar_pipeline.refresh.incremental.expansion import CannotFollowError
        from northstar_pipeline.refresh.incremental.following import Following

        warehouse, recipe = job.workspace.compute(job.dataset), self.recipe(job)
        assert recipe is not None
        if warehouse is not job.workspace.lake:
            with warehouse.connect(job.inputs, building=job.dataset) as elsewhere:
                yield _clean_whole(job, cast(PartitioningConnection, elsewhere)).built_whole(ELSEWHERE)
            return
        following = Following.of(job, recipe)
        with following.connect(trusted=job.is_edit and job.run.drafter.wrote(recipe.sql)) as connection:
            try:
                done, candidate = clean_changes(following, connection, partial(_partition_column, job, connection))
                candidate = _assessed(job, done, candidate)
            except CannotFollowError as error:
                candidate = _clean_whole(job, connection).built_whole(str(error))
            yield candidate

    def drop_warning(self, dataset: Dataset) -> str:
        return "A run does not bring it back; " + Remedy.CLEAN(dataset.name) + " does."


def input_size(workspace: Workspace, cleaning: Dataset, raw: Dataset) -> int | None:
    """About how many bytes the raw table holds. None where Spark reads it."""
    return stored_size(workspace, raw) if workspace.compute(cleaning) is workspace.lake else None


def _needs_drafting(job: Job) -> bool:
    """A table that was never published is drafted again after a failure, since its raw data or its file may differ."""
    dataset = job.dataset
    if dataset.version is None:
        return not dataset.pending or dataset.status is Status.ERROR
    if dataset.rows or dataset.pending or not job.inputs[0].dataset.rows:
        return False
    from northstar_pipeline.refresh import authoring

    return job.workspace.catalog.versions.get(dataset, dataset.version).definition.note == authoring.DRAFTED_ON_NO_ROWS


def _give_first_version(job: Job) -> Dataset:
    workspace, dataset, raw = job.workspace, job.dataset, job.inputs[0].dataset
    from northstar_pipeline.refresh import authoring

    catalog, path = workspace.catalog, workspace.sql_path(dataset)
    waiting = AwaitsReviewError(f"Its cleaning query waits for review. Read {path}, then run " + Remedy.APPLY() + ".")
    if catalog.mirrors.of(dataset).held and mirror.on_disk(workspace, dataset):
        raise waiting
    draft = job.run.drafter.take(dataset, raw)
    if file := authoring.users_file(workspace, dataset):
        definition = authoring.from_file(file, raw, draft)
        dataset = catalog.datasets.update(dataset, rules=file.rules, schedule=file.schedule, declared=file.declared)
    else:
        definition = authoring.write_afresh(workspace, dataset, raw, draft)
        if workspace.settings.cleaning.review:
            mirror.hold_for_review(workspace, dataset, definition)
            raise waiting
    last = catalog.versions.head(dataset)
    if last is None or (last.sql.strip(), last.waivers, last.note) != (
        definition.sql.strip(),
        definition.waivers,
        definition.note,
    ):
        dataset = catalog.versions.propose(dataset, definition, definition.implied_author)
    mirror.write(workspace, dataset)
    return dataset


def _clean_whole(job: Job, connection: PartitioningConnection) -> Candidate:
    from northstar_pipeline.cleaning.audit import audit
    from northstar_pipeline.refresh.incremental.cleaning import with_file_counts

    assert job.definition is not None and job.definition.cleaning is not None
    raw = raw_table(job.inputs[0].dataset)
    done = audit(
        connection,
        raw,
        job.definition.cleaning,
        job.workspace.settings.cleaning,
        stage=lambda sql: connection.stage(sql, partition_by=_partition_column(job, connection, sql)),
        refresh=_is_refresh(job.definition),
        may_retype=partial(_is_unread, job),
    )
    if not done.passed or done.staged is None:
        next_step = _next_step(job.workspace, job.dataset)
        raise AuditError(done.failure_label or Label.SQL_ERROR, _reported(job, done, Report()), next_step)
    candidate = _assessed(job, done, Candidate.of(connection, done.staged))
    return with_file_counts(candidate, raw) if raw.rows >= job.workspace.settings.lake.incremental_rows else candidate


def _assessed(job: Job, done: "Audit", candidate: Candidate) -> Candidate:
    from northstar_pipeline.queries.definition import traced

    given = job.definition
    assert given is not None and given.cleaning is not None
    is_new = _is_refresh(given) and done.cleaning.sql != given.cleaning.sql
    if is_new:
        definition = replace(cleaning_definition(done.cleaning, Origin.RULES, job.inputs[0].dataset), note=done.note)
    else:
        definition = replace(given, cleaning=done.cleaning)
    if is_new or not _is_refresh(given):
        definition = traced(definition, candidate.connection.dialect, job.inputs, candidate.columns)
    report = _reported(job, done, candidate.assessment.report)
    warnings = _warnings(job, definition, report, done.dirtied)
    found = Assessment(definition, is_new, report=report, warnings=warnings)
    return replace(candidate, assessment=found)


def _reported(job: Job, done: "Audit", report: Report) -> Report:
    return replace(
        report,
        checks=done.checks,
        changes=_with_usual_losses(job, done.changes),
        findings=done.findings,
        questions=done.questions,
        cell_counts=done.cell_counts,
    )


def _is_refresh(given: Definition) -> bool:
    """A version that was validated before it was applied is held to what it was accepted on, like a published one."""
    return bool(given.cleaning and given.cleaning.input_types and given.lineage)


def _partition_column(job: Job, connection: PartitioningConnection, sql: str) -> str | None:
    """Return the raw table's partition column, if it has become a date."""
    name = load_state(job.inputs[0].dataset).partition_column
    is_date = name and any(c.name == name and kind_of(c.type).is_moment for c in connection.describe(sql))
    return name if is_date else None


def _next_step(workspace: Workspace, dataset: Dataset) -> str:
    if dataset.version is None:
        return f"Correct or delete {workspace.sql_path(dataset)}, and run again."
    return "The last good data is kept. Correct the source, or run " + Remedy.REPAIR(dataset.name) + "."


def _is_unread(job: Job, column: str) -> bool:
    """Whether no query reads this column of the table, which a new type would stop."""
    catalog = job.workspace.catalog
    readers = (catalog.versions.head(reader) for reader in catalog.graph().dependents(job.dataset))
    return not any(column in read for reader in readers if reader for read in reader.reads.values())


def _with_usual_losses(job: Job, changes: Sequence[ColumnCleaning]) -> tuple[ColumnCleaning, ...]:
    """Add the loss that a person has seen to each column: in the first build, in a plan, or by accepting its alert."""
    catalog, dataset = job.workspace.catalog, job.dataset
    if not dataset.published or not any(change.lost for change in changes):
        return tuple(replace(change, usual_loss=change.lost) for change in changes)
    before = {change.column: change for change in catalog.reports.report(dataset).changes}
    alerted = {alert.topic for alert in catalog.alerts.open(dataset.id)}

    def usual(change: ColumnCleaning) -> int:
        last = before.get(change.column)
        if last and f"{Topic.JUNK}:{change.column}" in alerted:
            return last.usual_loss
        return change.lost if job.is_edit else last.lost if last else 0

    return tuple(replace(change, usual_loss=min(usual(change), change.lost)) for change in changes)


def _warnings(job: Job, definition: Definition, report: Report, dirtied: Sequence[str]) -> dict[str, dict[str, str]]:
    from northstar_pipeline.refresh.authoring import MODEL_WAS_DOWN

    dataset = job.dataset
    junk = {
        change.column: f"{change.lost:,} of the values of {change.column} could not be read and became NULL, up from "
        f"{change.usual_loss:,}. "
        + Remedy.SHOW(dataset.name)
        + " has examples. Correct the source, or run "
        + Remedy.ANSWER(dataset.name, f"{LOST_VALUES} accept")
        + "."
        for change in report.changes
        if change.lost > change.usual_loss
    }
    dirt = {
        column: f"The column {column} needed no cleaning, and now does. "
        + Remedy.REPAIR(dataset.name)
        + " proposes it."
        for column in dirtied
    }
    warnings: dict[str, dict[str, str]] = {Topic.JUNK: junk, Topic.DIRT: dirt}
    if job.is_edit:
        note = definition.note or ""
        copied = {"raw": note} if definition.origin is Origin.COPY or note.startswith(MODEL_WAS_DOWN) else {}
        warnings |= {Topic.JOIN: {}, Topic.COPY: copied}
    return warnings
