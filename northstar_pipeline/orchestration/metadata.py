"""What Dagster's UI shows about a dataset. It knows nothing of grants, so `redacted` keeps cells' values out."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import dagster as dg

from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.changes import ChangeSummary, ColumnChange
from northstar_pipeline.model.cleaning import ColumnCleaning
from northstar_pipeline.model.datasets import Dataset, Report
from northstar_pipeline.model.loads import LoadState, SourceColumn
from northstar_pipeline.model.profiles import Finding, Relationship
from northstar_pipeline.orchestration.keys import asset_key
from northstar_pipeline.refresh.findings import own_findings, relationship_findings, takes_part_in_relationships


def as_plain_text(text: str) -> str:
    """Escapes Markdown. Dagster renders descriptions with it, so a name or a cell could become a link."""
    return re.sub(r"[\\`*~\[\]<>]", r"\\\g<0>", text)


def column_schema(dataset: Dataset, changes: Iterable[ColumnCleaning] = ()) -> dg.TableSchema:
    """The columns. One with no description of its own says what it is in its source, or why it was cleaned."""
    about = {column.name: _origin(column) for column in (dataset.load.columns if dataset.load else ())}
    about |= {change.column: change.why for change in changes} | dataset.declared.columns
    return dg.TableSchema(
        [dg.TableColumn(c.name, c.type, as_plain_text(about.get(c.name, "")) or None) for c in dataset.columns]
    )


def published_metadata(
    catalog: Catalog, dataset: Dataset, report: Report, *, redacted: bool, is_new: bool = False
) -> dict[str, Any]:
    """The metadata of a materialization. `is_new` says that it published this data, and did not find it unchanged."""
    assert dataset.published is not None
    metadata: dict[str, Any] = {"dagster/column_schema": column_schema(dataset, () if redacted else report.changes)}
    if dataset.rows is not None:
        metadata["dagster/row_count"] = dataset.rows
    if head := catalog.publications.head(dataset):
        metadata["publication"] = head.number
        if head.restores:
            metadata["rollback_to"] = head.restores
        if head.change:
            metadata |= _change_metadata(head.change, redacted, is_new=is_new)
    if dataset.version:
        version = catalog.versions.get(dataset, dataset.version)
        metadata["version"] = f"{version.number}, by {version.author}"
        # A query's literals and comments may quote cells.
        withheld = f"Not shown, since this workspace has users. See `northstar show {dataset.name}`."
        metadata["sql"] = dg.MetadataValue.md(withheld if redacted else _code_block(version.definition.written))
    if report.changes:
        metadata["change_report"] = _table([_change_row(change, redacted) for change in report.changes])
    if findings := own_findings(catalog, dataset):
        metadata["findings"] = _findings_table(findings, redacted)
    if joins := _known_relationships(catalog, dataset):
        metadata["relationships"] = _findings_table(joins, True)
    if state := dataset.published.stamp.load:
        metadata |= _source_metadata(dataset, state, redacted)
    return metadata


def relationship_observations(graph: Graph, relationships: Sequence[Relationship]) -> list[dg.AssetObservation]:
    by_table: dict[int, list[Relationship]] = {}
    for found in relationships:
        if {found.link.table, found.link.parent} <= graph.by_id.keys():
            by_table.setdefault(found.link.table, []).append(found)
    return [
        dg.AssetObservation(
            asset_key(graph.by_id[id_]),
            metadata={"relationships": _findings_table(relationship_findings(graph, graph.by_id[id_], found), True)},
        )
        for id_, found in by_table.items()
    ]


def _known_relationships(catalog: Catalog, dataset: Dataset) -> list[Finding]:
    """The relationships known so far. Those of new data are reported when its run ends, as an observation."""
    if not takes_part_in_relationships(dataset):
        return []
    awaiting = catalog.reports.awaiting_links()
    if dataset.id in awaiting:
        return []
    own = [r for r in catalog.reports.relationships() if r.link.table == dataset.id and r.link.parent not in awaiting]
    parents = Graph((catalog.datasets.get(found.link.parent) for found in own), ())
    return relationship_findings(parents, dataset, own)


def _change_metadata(change: ChangeSummary, redacted: bool, *, is_new: bool) -> dict[str, Any]:
    """How the publication differs from the one before. The counts are plotted, so each is reported only once."""
    counts = {"added": change.added, "removed": change.removed, "changed": change.changed}
    metadata: dict[str, Any] = {f"rows_{name}": count if is_new else 0 for name, count in counts.items()}
    if not is_new:
        return metadata
    parts = [f"{count:,} {name}" for name, count in counts.items() if count]
    columns = {"added": change.columns_added, "removed": change.columns_removed, "retyped": change.columns_retyped}
    sentences = [f"Rows: {', '.join(parts)}." if parts else "The rows are the same."]
    sentences += [f"Columns {name}: {', '.join(names)}." for name, names in columns.items() if names]
    metadata["change"] = " ".join(sentences)
    if moved := [column for column in change.columns if column.changed or column.sum_before != column.sum_after]:
        metadata["changed_columns"] = _table([_column_change_row(column, redacted) for column in moved])
    return metadata


def _column_change_row(column: ColumnChange, redacted: bool) -> dict[str, Any]:
    row = {"column": column.column, "changed": column.changed}
    return row if redacted else row | {"sum_before": column.sum_before or "", "sum_after": column.sum_after or ""}


def _origin(column: SourceColumn) -> str:
    declared = f", declared as {column.declared_type}" if column.declared_type else ""
    return f"“{column.source_name}” in the source{declared}."


def _source_metadata(dataset: Dataset, state: LoadState, redacted: bool) -> dict[str, str]:
    foreign = (f"{', '.join(k.columns)} to {k.parent} ({', '.join(k.parent_columns)})" for k in state.foreign_keys)
    facts = {
        "source": f"{dataset.source}: {dataset.source_key}",
        "primary_key": ", ".join(state.primary_key),
        "foreign_keys": "; ".join(foreign),
        "set_aside": "" if redacted else " ".join(state.set_aside),
        "notes": "" if redacted else " ".join(state.notes),
    }
    return {key: value for key, value in facts.items() if value}


def _change_row(change: ColumnCleaning, redacted: bool) -> dict[str, Any]:
    row = {"column": change.column, "what": change.what, "changed": change.changed, "lost": change.lost}
    if redacted:
        return row
    # The table has a narrow place on the page, so one example of each kind is all that stays readable.
    examples = [*change.examples[:1], *((lost, None) for lost in change.lost_examples[:1])]
    shown = (f"{before!r} → {'NULL' if after is None else after}" for before, after in examples)
    return row | {"example": "; ".join(dict.fromkeys(shown))}


def _findings_table(findings: Iterable[Finding], redacted: bool) -> dg.TableMetadataValue:
    return _table(
        [
            {"kind": finding.kind.value, "columns": ", ".join(finding.columns), "message": finding.message}
            | ({} if redacted else {"examples": ", ".join(finding.examples)})
            for finding in findings
        ]
    )


def _table(rows: list[dict[str, Any]]) -> dg.TableMetadataValue:
    columns = [dg.TableColumn(name, "int" if isinstance(value, int) else "string") for name, value in rows[0].items()]
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows], dg.TableSchema(columns))


def _code_block(sql: str) -> str:
    fence = "```"
    while fence in sql:
        fence += "`"
    return f"{fence}sql\n{sql}\n{fence}"
