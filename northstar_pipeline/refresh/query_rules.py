"""Checking the alert rules that are queries, and so may read other tables."""

from collections.abc import Callable
from dataclasses import replace

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.checks import CANNOT_CHECK, CheckResult
from northstar_pipeline.model.datasets import Dataset, Published, Stamp, Status
from northstar_pipeline.model.errors import DependencyError, SqlError, UpstreamChangeError
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.rules import AlertRule, query_rules
from northstar_pipeline.refresh import kinds, staleness
from northstar_pipeline.refresh.job import Candidate, Job
from northstar_pipeline.workspace.workspace import Workspace

Reader = Callable[[Dataset, Ref], Input]


def check(
    workspace: Workspace, graph: Graph, dataset: Dataset, rule: AlertRule, read: Reader, *, rows: bool = True
) -> CheckResult:
    """Run one rule on the tables that `read` gives. Without `rows`, only find out whether it can run."""
    from northstar_pipeline.profiling.rule_queries import breaches_sql, run_rule

    warehouse, own = workspace.warehouse(dataset.name.warehouse), dataset.name.ref
    try:
        inputs = [read(_table(graph, dataset, ref), ref) for ref in dict.fromkeys((own, *rule.tables))]
        sql = breaches_sql(rule, own, {source.ref: source.dataset.columns for source in inputs}, warehouse.dialect)
    except (DependencyError, SqlError, UpstreamChangeError) as error:
        return CheckResult(rule.label, False, f"{CANNOT_CHECK} " + str(error), blocking=rule.blocking)
    try:
        with warehouse.connect(inputs) as connection:
            if rows:
                return run_rule(connection, rule, sql)
            connection.describe(sql)
    except (SqlError, UpstreamChangeError) as error:
        # The engine's words may quote a cell.
        return CheckResult(rule.label, False, f"{CANNOT_CHECK} Correct it, or remove it.", (str(error),), rule.blocking)
    return CheckResult(rule.label, True, blocking=rule.blocking)


def published(workspace: Workspace) -> Reader:
    def read(dataset: Dataset, ref: Ref) -> Input:
        if dataset.published is None:
            raise DependencyError(f"It reads {ref}, which has not been built. See " + Remedy.SHOW(dataset.name) + ".")
        return workspace.input(dataset, ref)

    return read


def check_published(workspace: Workspace, dataset: Dataset) -> list[CheckResult]:
    if not (rules := query_rules(dataset.rules)):
        return []
    graph = workspace.catalog.graph()
    results = [check(workspace, graph, dataset, rule, published(workspace)) for rule in rules]
    workspace.catalog.facts.set(_key(dataset), _state(graph, dataset))
    return results


def due(workspace: Workspace) -> list[Dataset]:
    """The datasets whose rules' tables have changed since those rules were checked."""
    graph, facts = workspace.catalog.graph(), workspace.catalog.facts
    watching = (d for d in graph if d.published and any(rule.tables for rule in d.rules))
    return [dataset for dataset in watching if facts.get(_key(dataset)) != _state(graph, dataset)]


def audited(job: Job, candidate: Candidate) -> Candidate:
    """The candidate with these rules' results. A saved one is checked too, since other tables may have changed."""
    if not (rules := query_rules(job.dataset.rules)):
        return candidate
    graph, report = job.workspace.catalog.graph(), candidate.assessment.report
    tables = _AfterRun(job.workspace, graph, _as_input(job, candidate))
    results = [check(job.workspace, graph, job.dataset, rule, tables.read) for rule in rules]
    if tables.computed:
        # The engine's words could quote the inputs of another table, which the dataset's readers may not see.
        results = [replace(result, examples=()) if result.is_unrunnable else result for result in results]
    elif all(result.passed or not result.blocking for result in results):
        job.workspace.catalog.facts.set(_key(job.dataset), _state(graph, tables.own.dataset))
    labels = {result.check for result in results}
    others = (result for result in report.checks if result.check not in labels)
    report = replace(report, checks=(*others, *results))
    return replace(candidate, assessment=replace(candidate.assessment, report=report))


class _AfterRun:
    """Reads each table as it will be once the candidate is published and the run has ended.

    A table that is still to be built, such as one below the candidate, is computed in place from its query.
    """

    def __init__(self, workspace: Workspace, graph: Graph, own: Input) -> None:
        self.own = own
        self.computed = False
        self._workspace = workspace
        self._graph = graph
        self._coming = {dataset.id for dataset in graph.descendants([own.dataset])} | staleness.lagging(graph)
        self._coming |= {dataset.id for dataset in graph if dataset.status is Status.OK and not dataset.published}

    def read(self, dataset: Dataset, ref: Ref) -> Input:
        from northstar_pipeline.queries.guard import analyse

        if dataset.id == self.own.dataset.id:
            return replace(self.own, ref=ref)
        has_query = kinds.of(dataset).has_query and dataset.head
        if not (has_query and (dataset.id in self._coming or self._waits_for_this(dataset))):
            return published(self._workspace)(dataset, ref)
        warehouse = self._workspace.warehouse(dataset.name.warehouse)
        version = self._workspace.catalog.versions.get(dataset, dataset.head)
        try:
            sql = analyse(version.definition.sql, warehouse.dialect).text
            inputs = tuple(self.read(_table(self._graph, dataset, source), source) for source in dataset.refs)
            with warehouse.connect(inputs) as connection:
                columns = connection.describe(sql)
        except (DependencyError, SqlError, UpstreamChangeError):
            # Its own refresh will fail in the same way, and keep the published rows.
            return published(self._workspace)(dataset, ref)
        self.computed = True
        return Input(ref, replace(dataset, published=Published(Stamp(""), columns, None)), sql, inputs)

    def _waits_for_this(self, dataset: Dataset) -> bool:
        """Two tables whose rules read each other would otherwise wait for each other for good."""
        return staleness.is_blocked_by_rule(dataset) and self.own.dataset.id in self._graph.watched(dataset)


def _as_input(job: Job, candidate: Candidate) -> Input:
    """The candidate, for another connection than its own. Outside the lake, its query is computed again."""
    from northstar_pipeline.lake.staging import LakeStaged
    from northstar_pipeline.queries.guard import analyse

    dataset, stamp = job.dataset, candidate.stamp(job)
    if isinstance(candidate.staged, LakeStaged):
        saved = job.workspace.lake.candidate(stamp.id) or candidate.staged.save(stamp.id)
        return Input(dataset.name.ref, replace(dataset, published=replace(saved, stamp=stamp)))
    assert job.definition is not None
    dataset = replace(dataset, published=Published(stamp, candidate.columns, candidate.rows))
    return Input(dataset.name.ref, dataset, analyse(job.definition.sql, candidate.connection.dialect).text, job.inputs)


def _table(graph: Graph, reader: Dataset, ref: Ref) -> Dataset:
    found = reader if ref == reader.name.ref else graph.resolve(reader, ref)
    if found is None or found.name.warehouse != reader.name.warehouse:
        raise DependencyError(
            f"It reads {ref}, which was dropped or could not be created. Bring that back, or remove the rule, "
            "which " + Remedy.RULES(reader.name) + " lists."
        )
    return found


def _key(dataset: Dataset) -> str:
    return f"rules checked:{dataset.id}"


def _state(graph: Graph, dataset: Dataset) -> str:
    others = [table.stamp_id for table in graph.rule_tables(dataset) if table.id != dataset.id]
    return hash_of((dataset.rules, dataset.stamp_id, others))
