"""Staging a source table as the next data of its raw table."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.failures import storage_errors
from northstar_pipeline.lake.layout import LOAD_DATE
from northstar_pipeline.loads.databases.snapshots import Snapshots
from northstar_pipeline.loads.databases.source import anchored
from northstar_pipeline.loads.discovery import table_settings
from northstar_pipeline.loads.file_loads import load_file
from northstar_pipeline.loads.files.folder import Folder
from northstar_pipeline.loads.files.table import FileTable
from northstar_pipeline.loads.nested.exclusions import without_keys
from northstar_pipeline.loads.partitions import DATE_COLUMN
from northstar_pipeline.loads.remote_loads import load_api, load_database
from northstar_pipeline.loads.set_loads import load_set
from northstar_pipeline.loads.target import Loaded, LoadTarget
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.loads import LoadState
from northstar_pipeline.model.source_settings import SourceSettings


def stage_load(
    connection: LakeConnection,
    source: SourceSettings,
    root: Path,
    dataset: Dataset,
    *,
    accept: bool = False,
    force: bool = False,
    snapshots: Snapshots | None = None,
    rejected: frozenset[str] = frozenset(),
) -> Loaded | LoadState:
    """Returns only a state if the published rows stay. Loads that share `snapshots` see a database at one moment."""
    with storage_errors():
        loaded = _load(LoadTarget(connection, source, dataset, accept, force, rejected), root, snapshots)
    earlier = dataset.load
    if isinstance(loaded, LoadState) or loaded.has_new_rows or force or earlier is None:
        return loaded
    # What cleaning and alerts read must be published, so that they hear of it.
    facts = [
        (state.columns, state.primary_key, state.foreign_keys, state.hints_decimal_comma, state.nesting, state.warnings)
        for state in (earlier, loaded.state)
    ]
    is_same = facts[0] == facts[1] and loaded.staged.columns == dataset.columns
    return replace(loaded.state, replaces_rows=earlier.replaces_rows) if is_same else loaded


def _load(target: LoadTarget, root: Path, snapshots: Snapshots | None) -> Loaded | LoadState:
    """Load from the source's kind. `target` has the settings of the whole source so far."""
    source, key = target.settings, target.dataset.source_key or ""
    if source.is_files:
        files = FileTable(Folder.of(source, root), target.dataset, rescan=target.force)
        target = replace(target, settings=files.settings)
        if same := target.unchanged(files.digest):
            return replace(same, files=files.marks)
        with files.held_still():
            return _pruned(target, load_file(target, files) if files.key.path else load_set(target, files))
    settings = table_settings(source, key)
    if settings.is_api:
        target = replace(target, settings=settings)
        return _pruned(target, load_api(target))
    settings = anchored(settings, root)
    with closing(Snapshots()) as own:
        return load_database(replace(target, settings=settings), key, (snapshots or own).of(settings))


def _pruned(target: LoadTarget, loaded: Loaded | LoadState) -> Loaded | LoadState:
    """When the settings change, the rows that the source no longer has lose their excluded JSON keys too."""
    earlier, connection = target.earlier, target.connection
    if isinstance(loaded, LoadState) or not (earlier and target.settings.exclude_columns):
        return loaded
    if earlier.settings_digest == loaded.state.settings_digest:
        return loaded
    rows = without_keys(f"SELECT * FROM {loaded.staged.relation}", loaded.state, target.settings, connection)
    dates = (column.name for column in loaded.staged.columns if column.name in (LOAD_DATE, DATE_COLUMN))
    partition_by = next(dates, loaded.state.partition_column)
    return Loaded(connection.stage(rows, partition_by=partition_by), loaded.state) if rows else loaded
