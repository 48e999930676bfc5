"""What follows the last dataset of a run: statuses downstream, rules, expiry, relationships, and proposals."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.conversations import Draft, Message, Proposal, Speaker, source_conversation
from northstar_pipeline.model.datasets import Origin
from northstar_pipeline.model.names import LAKE, DatasetName, Layer
from northstar_pipeline.model.profiles import Relationship
from northstar_pipeline.refresh import query_rules
from northstar_pipeline.refresh.discovery import discover_children
from northstar_pipeline.refresh.findings import takes_part_in_relationships
from northstar_pipeline.refresh.raw_tables import declared_links
from northstar_pipeline.refresh.rechecks import recheck
from northstar_pipeline.refresh.retention import expire_history
from northstar_pipeline.refresh.status import carry_downstream
from northstar_pipeline.refresh.webhook import send_due
from northstar_pipeline.warehouses.protocol import Connection
from northstar_pipeline.workspace.workspace import Workspace

if TYPE_CHECKING:
    from northstar_pipeline.profiling.facts import TableFacts

RELATIONSHIPS_LOCK = "relationships"


def finish_run(workspace: Workspace) -> list[Relationship]:
    """Returns the relationships found. Whatever a killed run left undone is done by the next."""
    catalog = workspace.catalog
    discover_children(workspace)
    carry_downstream(workspace)
    for due in query_rules.due(workspace):
        recheck(workspace, due)
    send_due(workspace)
    expire_history(workspace)
    if not catalog.reports.awaiting_links():
        return []
    found = []
    with catalog.lock(RELATIONSHIPS_LOCK):
        stamps, graph = catalog.reports.awaiting_links(), catalog.graph()
        for project in sorted({graph.by_id[id_].name.project for id_ in stamps}):
            changed = {id_: stamp for id_, stamp in stamps.items() if graph.by_id[id_].name.project == project}
            tables = _profiled_tables(workspace, graph, project)
            relationships = _relate(workspace, graph, tables, changed)
            catalog.reports.replace_relationships(changed, relationships)
            for source in sorted({source for id_ in changed if (source := graph.by_id[id_].source)}):
                _post_proposals(workspace, graph, project, tables, source)
            found += relationships
    return found


def _profiled_tables(workspace: Workspace, graph: Graph, project: str) -> "list[TableFacts]":
    from northstar_pipeline.profiling.facts import TableFacts

    return [
        TableFacts(dataset.id, dataset.name.name, profile)
        for dataset in graph
        if dataset.name.project == project
        and takes_part_in_relationships(dataset)
        and (profile := workspace.catalog.reports.profile(dataset))
    ]


def _relate(
    workspace: Workspace, graph: Graph, tables: "Sequence[TableFacts]", changed: Collection[int]
) -> list[Relationship]:
    from northstar_pipeline.profiling.relationships import find_relationships
    from northstar_pipeline.refresh.incremental.orphans import follow_orphans

    def connect(ids: Sequence[int]) -> AbstractContextManager[Connection]:
        return workspace.lake.connect([workspace.input(graph.by_id[id_]) for id_ in ids], trusted=True)

    declared = declared_links(graph, [graph.by_id[table.id] for table in tables])
    counted = follow_orphans(workspace, graph, {table.id: table for table in tables}, changed)
    found = find_relationships(
        tables, [table.id for table in tables if table.id in changed], declared, connect, counted
    )
    return [replace(r, stamps=(graph.by_id[r.link.table].stamp_id, graph.by_id[r.link.parent].stamp_id)) for r in found]


def _post_proposals(
    workspace: Workspace, graph: Graph, project: str, tables: "Sequence[TableFacts]", source: str
) -> None:
    """Only when they differ from the last ones, so that a daily load does not fill the conversation."""
    from northstar_pipeline.profiling.proposals import propose
    from northstar_pipeline.queries.guard import analyse

    catalog, known = workspace.catalog, {table.id for table in tables}
    focus = [table.id for table in tables if graph.by_id[table.id].source == source]
    relationships = [r for r in catalog.reports.relationships() if {r.link.table, r.link.parent} <= known]
    drafts = [
        Draft(f"{Layer.RESULTS}.{idea.name}", idea.sql, origin=Origin.RULES, reason=idea.title)
        for idea in propose(tables, relationships, focus)
    ]
    posted = [message.proposals for message in catalog.messages.of(source_conversation(source)) if message.proposals]
    if not drafts or (posted and [proposal.draft for proposal in posted[-1]] == drafts):
        return

    def inputs(draft: Draft) -> tuple[int, ...]:
        names = (DatasetName(project, LAKE, Layer.PROCESSED, ref.name) for ref in analyse(draft.sql, "duckdb").refs)
        return tuple(graph.by_name[name].id for name in names)

    proposals = tuple(Proposal(draft, inputs(draft)) for draft in drafts)
    text = "The load succeeded. These results could be built from it."
    catalog.messages.post(source_conversation(source), Message(Speaker.NORTHSTAR, text, now(), proposals=proposals))
