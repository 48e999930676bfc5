"""Which columns of a load's earlier publications its `exclude_columns` names today."""

from dataclasses import replace

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.loads.discovery import table_settings
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.loads import SourceColumn
from northstar_pipeline.model.nesting import Nesting, list_path
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.settings import Settings
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline.workspace.workspace import Workspace


def excluding_settings(settings: Settings, graph: Graph, load: Dataset) -> SourceSettings | None:
    """The load's settings, if they exclude anything. A nested list has those of the table that holds it."""
    top = _top(graph, load)
    source = settings.sources.get(top.source or "")
    own = table_settings(source, top.source_key or "") if source and not top.refs else None
    return own if own and own.exclude_columns else None


def excluded_at_source(settings: Settings, graph: Graph, load: Dataset, publication: Publication) -> set[str]:
    """JSON text that was loaded under other settings counts too, since an excluded key may lie at any depth."""
    if (own := excluding_settings(settings, graph, load)) is None:
        return set()
    named = _named(own, graph, load, publication)
    return named | {column.name for column in _doubtful_texts(load, publication, named)}


def columns_to_erase(workspace: Workspace, graph: Graph, load: Dataset, publication: Publication) -> set[str]:
    """Return only the columns that are sure to hold excluded data, and none until a load has followed the settings."""
    from northstar_pipeline.loads.exclusions import is_excluded
    from northstar_pipeline.loads.nested.exclusions import holds_excluded_key
    from northstar_pipeline.loads.partitions import DATE_COLUMN

    own, then, head = excluding_settings(workspace.settings, graph, load), publication.published, load.published
    loaded = _top(graph, load).load
    if not (own and head and loaded) or any(is_excluded(own, c.name, c.source_name) for c in loaded.columns):
        return set()
    found = _named(own, graph, load, publication)
    texts = [column for column in _doubtful_texts(load, publication, found) if column.name not in found | then.erased]
    if texts and then.snapshot_id in workspace.lake.snapshots(load):
        ref, pinned = load.name.ref, replace(load, published=replace(then, metadata_location=head.metadata_location))
        with workspace.lake.connect([Input(ref, pinned)], building=load, trusted=True) as connection:
            found |= {text.name for text in texts if holds_excluded_key(f"FROM {ref.sql()}", text, own, connection)}
    return found | {DATE_COLUMN} if then.stamp.load and then.stamp.load.partition_column in found else found


def _top(graph: Graph, load: Dataset) -> Dataset:
    return next((found for found in (load, *graph.ancestors(load)) if not found.refs), load)


def _named(own: SourceSettings, graph: Graph, load: Dataset, publication: Publication) -> set[str]:
    from northstar_pipeline.loads.exclusions import is_excluded

    then, top = publication.published.stamp.load, _top(graph, load)
    columns = then.columns if then else [SourceColumn(c.name, c.name) for c in publication.published.columns]
    nesting = (then and then.nesting) or Nesting()
    nested = {".".join(keys): keys for keys in nesting.columns}
    # A nested list's rows start with columns of their parent, under names of their own.
    carried = dict(zip(columns, nesting.carried, strict=False))
    path = list_path(top.source_key or "", load.source_key or "")
    gone = top.load.excluded if top.load else ()

    def is_named(column: SourceColumn) -> bool:
        if column in carried:
            return carried[column] in gone or is_excluded(own, carried[column])
        keys = [*path, *nested.get(column.source_name, [column.source_name])]
        spans = (keys[start:end] for end in range(1, len(keys) + 1) for start in range(end))
        return is_excluded(own, column.name, *map(".".join, spans))

    return {column.name for column in columns if is_named(column)}


def _doubtful_texts(load: Dataset, publication: Publication, named: set[str]) -> list[SourceColumn]:
    then = publication.published.stamp.load
    if not (then and then.nesting and load.load and (named or then.settings_digest != load.load.settings_digest)):
        return []
    texts = {path[0] for path in (*then.nesting.columns, *then.nesting.lists, *then.nesting.closed)}
    return [column for column in then.columns if column.source_name in texts]
