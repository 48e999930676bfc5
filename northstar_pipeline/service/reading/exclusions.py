"""Which columns of a load's earlier publications its `exclude_columns` names today."""

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.loads.discovery import table_settings
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.loads import SourceColumn
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.settings import Settings


def excluded_at_source(settings: Settings, graph: Graph, load: Dataset, publication: Publication) -> set[str]:
    """JSON text that was loaded under other settings counts too, since an excluded key may lie at any depth."""
    from northstar_pipeline.loads.exclusions import is_excluded

    # The table of a nested list is read by the settings of the table that holds the list.
    top = next((found for found in (load, *graph.ancestors(load)) if not found.refs), load)
    source, key = settings.sources.get(top.source or ""), top.source_key or ""
    if source is None or top.refs:
        return set()
    own = table_settings(source, key)
    if not own.exclude_columns:
        return set()
    then = publication.published.stamp.load
    columns = then.columns if then else [SourceColumn(c.name, c.name) for c in publication.published.columns]
    excluded = {column.name for column in columns if is_excluded(own, column.name, *_endings(column.source_name))}
    if then and load.refs:
        # A key stays a column once it was seen, so only the settings take one away.
        excluded |= {column.name for column in columns} - {column.name for column in load.columns}
    if then and then.nesting and load.load and (excluded or then.settings_digest != load.load.settings_digest):
        texts = {path[0] for path in (*then.nesting.columns, *then.nesting.lists, *then.nesting.closed)}
        excluded |= {column.name for column in columns if column.source_name in texts}
    return excluded


def _endings(name: str) -> list[str]:
    """Return the names that match a nested key: itself alone, and after each of its parents."""
    keys = name.split(".")
    return [".".join(keys[start:]) for start in range(len(keys))]
