"""Plans that write a cleaning query afresh, or mend a failing dataset. Nothing is applied unasked."""

from dataclasses import replace

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.cleaning import rules
from northstar_pipeline.cleaning.masks import masks
from northstar_pipeline.cleaning.renames import PublishedTable
from northstar_pipeline.model.datasets import Dataset, Definition, Kind, Origin, Status
from northstar_pipeline.model.errors import DependencyError, Label, NorthstarError
from northstar_pipeline.model.names import DatasetName, Layer
from northstar_pipeline.model.plans import Plan
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.refresh import authoring, kinds
from northstar_pipeline.refresh.discovery import cleaning_of
from northstar_pipeline.refresh.drafting import RulesDraft, draft_together, join_types
from northstar_pipeline.refresh.raw_tables import cleaning_definition, raw_table
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes import asking
from northstar_pipeline.service.changes.planner import Planner
from northstar_pipeline.service.changes.plans import single
from northstar_pipeline.service.changes.requests import Request
from northstar_pipeline.service.reading.browsing import calls_for_repair

_REPAIR = "Repair the query so that it runs on the tables as they are now, and means what it meant."
_NOT_THE_QUERY = (Label.SOURCE, Label.PERMISSION, Label.TARGET, Label.PLATFORM_ERROR)


def plan_clean(caller: Caller, name: str, *, rules_only: bool = False) -> Plan:
    """It also brings back a processed table that was dropped."""
    planner = Planner(caller)
    view, wanted = planner.view, DatasetName.parse(name, caller.project)
    raw = view.lookup(replace(wanted, layer=Layer.RAW))
    processed = replace(wanted, layer=Layer.PROCESSED)
    if raw and raw.kind is Kind.LOAD and wanted.layer is not Layer.RESULTS and processed not in view.graph.by_name:
        dataset = replace(cleaning_of(raw), id=-1)
    else:
        dataset = view.find(str(processed) if raw and wanted.layer is Layer.RAW else name)
    view.require_change(dataset)
    graph = view.graph.with_datasets([dataset])
    raw, draft = _raw_of(graph, dataset), _draft(caller, graph, dataset)
    if rules_only:
        definition = cleaning_definition(draft.cleaning, Origin.RULES, raw)
    elif raw.rows and caller.workspace.settings.ai.model_name:
        definition = authoring.ask_agent(caller.workspace, dataset, raw, draft)
    else:
        definition = authoring.write_afresh(caller.workspace, dataset, raw, draft)
    if definition.origin is Origin.COPY and dataset.published:
        raise DependencyError(
            f"The model wrote no query that passes the checks, so {dataset.name} stays as it is. "
            + Remedy.CLEAN_BY_RULES(dataset.name)
            + " leaves the model out."
        )
    return single(caller, planner.plan(Request.to_edit(dataset, definition.sql).written_as(definition)))


def plan_repair(caller: Caller, name: str) -> Plan:
    planner = Planner(caller)
    dataset = planner.view.find_to_change(name)
    failure, head = planner.view.failure(dataset), caller.catalog.versions.head(dataset)
    if failure is None and not any(map(calls_for_repair, caller.catalog.alerts.open(dataset.id))):
        other_way = " " + Remedy.EDIT(dataset.name) + " changes it." if head else ""
        raise DependencyError(f"{dataset.name} is not failing, so there is nothing to repair." + other_way)
    elsewhere = failure and (dataset.status is Status.SKIPPED or failure.cause or failure.label in _NOT_THE_QUERY)
    if head is None or elsewhere:
        raise DependencyError(f"No new query would mend {dataset.name}." + (" " + failure.message if failure else ""))
    request = Request.to_edit(dataset, head.sql, head.waivers)
    if kinds.of(dataset).cleans_raw:
        definition = _repair_cleaning(caller, planner.view.graph, dataset, head)
        return single(caller, planner.plan(replace(request, waivers=definition.waivers).written_as(definition)))
    sql = asking.readable_sql(caller, dataset)
    step = planner.plan(replace(request, origin=head.origin, note="Accepted on its inputs as they are now."))
    if not step.valid and caller.workspace.settings.ai.model_name:
        problem = failure.message if failure else None
        step = asking.ask_for_query(caller, request, _REPAIR, current_sql=sql, problem=problem)
    elif not step.valid:
        advice = (
            "Correct it with " + Remedy.EDIT(dataset.name) + ". "
            "For a proposal from a model, set " + Remedy.SET_MODEL() + "."
        )
        step = replace(step, warnings=(*step.warnings, advice))
    elif failure:
        step = replace(
            step, warnings=(*step.warnings, "The query is unchanged. Check its rows, because: " + failure.message)
        )
    return single(caller, step)


def plan_answer(caller: Caller, name: str, question: str, choice: str) -> Plan:
    """A new version of a cleaning query, which follows the answer to one of its questions and remembers it."""
    planner, workspace = Planner(caller), caller.workspace
    dataset = planner.view.find_to_change(name)
    raw, head = _raw_of(planner.view.graph, dataset), caller.catalog.versions.head(dataset)
    assert head is not None and head.cleaning is not None
    failure = dataset.failure
    if failure and not failure.cause and all(asked.id != question for asked in failure.questions):
        raise DependencyError(f"{dataset.name} is failing, so mend that first. " + failure.message)
    with workspace.compute(dataset).connect([workspace.input(raw)], building=dataset) as connection:
        answered = rules.answer(
            connection, raw_table(raw), head.cleaning, workspace.settings.cleaning, question, choice
        )
    definition = replace(cleaning_definition(answered, head.origin, raw), note=f"Answered {question}: {choice}.")
    return single(caller, planner.plan(Request.to_edit(dataset, head.sql, answered.waivers).written_as(definition)))


def _repair_cleaning(caller: Caller, graph: Graph, dataset: Dataset, head: Definition) -> Definition:
    """The rules' fix, which the agent may improve where the table is failing and no mask or rename is at stake."""
    workspace, raw = caller.workspace, _raw_of(graph, dataset)
    assert head.cleaning is not None
    settings, table = workspace.settings.cleaning, raw_table(raw)
    inputs, before = [workspace.input(raw)], None
    if dataset.published:
        inputs.append(workspace.input(dataset))
        before = PublishedTable(dataset.name.ref.sql(), {column.name: column.type for column in dataset.columns})
    with workspace.compute(dataset).connect(inputs, building=dataset) as connection:
        mended, note = rules.repair(connection, table, head.cleaning, settings, before)
        types = {column.name: column.type for column in connection.describe(analyse(mended.sql, "duckdb").text)}
        masked = masks(mended, types)
        own = {column.name: types[column.name] for column in raw.columns if column.name in types}
        wanted = join_types(workspace, graph, dataset.name.project, {dataset.id: own}).get(dataset.id, {})
        if wanted := {name: type_ for name, type_ in wanted.items() if name not in masked}:
            mended = rules.retype(connection, table, mended, wanted, settings)
    if dataset.failure and workspace.settings.ai.model_name and not masked and not mended.renames:
        draft = RulesDraft(mended, wanted, {}, raw.published)
        proposed = authoring.ask_agent_if_up(workspace, dataset, raw, draft, dataset.failure.message)
        if proposed.origin is not Origin.COPY:
            return proposed
    return replace(cleaning_definition(mended, Origin.RULES, raw), note=note)


def _raw_of(graph: Graph, dataset: Dataset) -> Dataset:
    if not kinds.of(dataset).cleans_raw:
        raise DependencyError(f"{dataset.name} is not a cleaned table. Name the processed table of a loaded one.")
    for raw in graph.inputs(dataset):
        if raw.published:
            return raw
    raise DependencyError(f"{dataset.refs[0]} is not loaded. Run " + Remedy.RUN() + " first.")


def _draft(caller: Caller, graph: Graph, dataset: Dataset) -> RulesDraft:
    drafts, _ = draft_together(caller.workspace, graph, [dataset])
    draft = drafts[dataset.id]
    if isinstance(draft, NorthstarError):
        raise draft
    return draft
