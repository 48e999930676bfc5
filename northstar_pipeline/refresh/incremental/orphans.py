"""Bringing a link's count of orphans up to date from the files that left its table, and those that entered."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.lake.scans import scan_sql
from northstar_pipeline.model.errors import NorthstarError
from northstar_pipeline.model.profiles import Link, Relationship
from northstar_pipeline.profiling.containment import Containment, count_containment
from northstar_pipeline.profiling.facts import TableFacts
from northstar_pipeline.refresh.incremental.expansion import CannotFollowError
from northstar_pipeline.refresh.incremental.sources import earlier_state
from northstar_pipeline.workspace.workspace import Workspace


def follow_orphans(
    workspace: Workspace, graph: Graph, tables: Mapping[int, TableFacts], changed: Collection[int]
) -> dict[Link, Containment]:
    """The counts of the known links from a large table that changed a little, to a parent that did not change."""
    counts = {}
    for known in workspace.catalog.reports.relationships():
        link = known.link
        if link.table in changed and {link.table, link.parent} <= tables.keys():
            try:
                found = _followed(workspace, graph, tables, known)
            except (CannotFollowError, NorthstarError):
                # All of its rows are counted, which needs no earlier state.
                continue
            if found:
                counts[link] = found
    return counts


def _followed(
    workspace: Workspace, graph: Graph, tables: Mapping[int, TableFacts], known: Relationship
) -> Containment | None:
    link, lake = known.link, workspace.lake
    table, parent = graph.by_id[link.table], graph.by_id[link.parent]
    is_large = (table.rows or 0) >= workspace.settings.lake.incremental_rows
    if not (is_large and known.stamps and known.stamps[1] == parent.stamp_id):
        return None
    now, then = lake.contents(table), lake.contents(earlier_state(workspace.catalog, table, known.stamps[0]))
    left, entered = then.without(now), now.without(then)
    if then.layout.schema.fields != now.layout.schema.fields or left.rows + entered.rows >= now.rows:
        return None
    with lake.connect([workspace.input(table), workspace.input(parent)], trusted=True, earlier=[left]) as connection:
        gone, new = (
            count_containment(connection, link, tables[table.id], tables[parent.id], f"({scan_sql(files)})")
            for files in (left, entered)
        )
    return replace(new, orphans=known.orphans - gone.orphans + new.orphans)
