"""Having the agent write a query. It is told only of what the caller may see."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.agent.briefs import TableBrief
from northstar_pipeline.agent.client import require_model
from northstar_pipeline.agent.query import write_query
from northstar_pipeline.agent.relevance import relevant
from northstar_pipeline.agent.suggestions import Suggestion
from northstar_pipeline.model.checks import CheckResult, Problem
from northstar_pipeline.model.datasets import Dataset, Origin
from northstar_pipeline.model.errors import PermissionDeniedError
from northstar_pipeline.model.names import SHARED, Layer, Ref
from northstar_pipeline.model.plans import Step
from northstar_pipeline.queries.layers import layer_fault
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.briefs import brief
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes.planner import Planner
from northstar_pipeline.service.changes.requests import Request

# What no other query could put right. The plan shows these to the user instead.
_NOT_ABOUT_THE_QUERY = (
    "permission",
    "target",
    "name",
    "layer",
    "fixed",
    "view",
    "kind",
    "waiver",
    "schedule",
    "platform_error",
)


@dataclass(frozen=True)
class ModelContext:
    tables: list[TableBrief]
    joins: list[str]
    dataset_ids: frozenset[int]


def ask_for_query(
    caller: Caller, request: Request, words: str, *, current_sql: str | None = None, problem: str | None = None
) -> Step:
    settings = caller.workspace.settings.ai
    require_model(settings)
    request = replace(request, origin=Origin.AI)
    blank = Planner(caller, trial=False).plan(request)
    if not query_faults([blank]):
        return blank
    view, dataset = caller.visibility(), blank.dataset
    downstream = {dataset.id, *(found.id for found in view.graph.descendants([dataset]))}
    tables = {
        ref: source
        for ref, source in readable(view, dataset.name.warehouse).items()
        if source.id not in downstream
        and (ref in dataset.refs if kinds.of(dataset).cleans_raw else not layer_fault(dataset, ref))
    }
    current = view.graph.by_id.get(dataset.id)
    context = gather(caller, dataset.name.warehouse, words, tables, current.refs if current else ())
    steps = [blank]

    def validate(suggestion: Suggestion) -> Sequence[CheckResult]:
        caller.progress("Checking the model's query", 0, 1)
        steps.append(Planner(caller).plan(replace(request, sql=suggestion.sql, note=suggestion.explanation or None)))
        return query_faults(steps[-1:])

    caller.progress("Asking the model", 0, 1)
    if kinds.of(dataset).cleans_raw:
        words += "\n(This is a cleaning query: keep every row and every column, with one expression for each.)"
    dialect = caller.workspace.warehouse(dataset.name.warehouse).dialect
    answer = write_query(settings, words, dialect, context.tables, context.joins, validate, current_sql, problem)
    step = steps[-1]
    if answer.suggestion is None:
        gave_up = Problem(
            "agent", f"The model wrote no valid query in {answer.usage.attempts} attempts. Reword it, or write SQL."
        )
        step = replace(step, problems=(gave_up, *map(Problem.of, answer.problems)))
    return replace(step, definition=step.definition and replace(step.definition, usage=answer.usage))


def query_faults(steps: Sequence[Step]) -> list[CheckResult]:
    """The problems that the agent could mend by writing another query."""
    return [
        CheckResult(problem.check, False, f"{step.dataset.name.ref}: " + problem.message, problem.examples)
        for step in steps
        for problem in step.problems
        if problem.check not in _NOT_ABOUT_THE_QUERY
    ]


def readable(view: Visibility, warehouse: str) -> dict[Ref, Dataset]:
    """The active datasets that a query of the caller's could name."""
    shared = {
        Ref(SHARED, s.name): view.graph.by_id[s.dataset_id] for s in view.graph.shares if s.project == view.project
    }
    named = {dataset.name.ref: dataset for dataset in view.datasets() if dataset.name.warehouse == warehouse} | shared
    return {ref: d for ref, d in named.items() if d.active and d.name.warehouse == warehouse and view.sees(d)}


def gather(
    caller: Caller, warehouse: str, words: str, tables: dict[Ref, Dataset], needed: Collection[Ref]
) -> ModelContext:
    """Schemas, samples and relationships of `needed`, and of the tables that bear most on `words`."""
    workspace, refs = caller.workspace, {dataset.id: ref for ref, dataset in tables.items()}
    links = [r for r in caller.catalog.reports.relationships() if r.link.table in refs and r.link.parent in refs]
    # A view that is failing may not be readable, and raw is a poor second where its cleaned table is at hand.
    usable = {
        ref: dataset.columns
        for ref, dataset in tables.items()
        if not (dataset.view and dataset.failure)
        and not (ref.schema == Layer.RAW and Ref(Layer.PROCESSED, ref.name) in tables and str(ref) not in words)
    }
    ranked = relevant(words, usable, [(refs[r.link.table], refs[r.link.parent]) for r in links])
    chosen = list(dict.fromkeys([*(ref for ref in needed if ref in tables), *ranked]))
    with caller.visibility().guarding([tables[ref] for ref in chosen]):
        inputs = [workspace.input(tables[ref], ref) for ref in chosen]
        with workspace.warehouse(warehouse).connect(inputs) as connection:
            briefs = [brief(workspace, connection, source) for source in inputs]
    joins = [
        f"{refs[r.link.table]} ({', '.join(r.link.columns)}) joins {refs[r.link.parent]} "
        f"({', '.join(r.link.parent_columns)}), with {r.orphan_percent:.3g}% of rows unmatched"
        for r in links
        if refs[r.link.table] in chosen and refs[r.link.parent] in chosen
    ]
    return ModelContext(briefs, joins, frozenset(tables[ref].id for ref in chosen))


def readable_sql(caller: Caller, dataset: Dataset) -> str | None:
    """The dataset's newest query, for a prompt."""
    if not caller.visibility().sees_inputs(dataset):
        raise PermissionDeniedError(
            f"The query of {dataset.name} reads data that you cannot see. Write a new one in SQL."
        )
    head = caller.catalog.versions.head(dataset)
    return head.written if head else None
