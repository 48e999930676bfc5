"""Picking which of a source's tables load, and settling two that would get one name."""

import glob
from collections.abc import Collection
from dataclasses import dataclass

from northstar_pipeline.catalog import settings_file
from northstar_pipeline.loads.confinement import AllowedFolders
from northstar_pipeline.loads.discovery import list_tables
from northstar_pipeline.loads.files.folder import FileKey
from northstar_pipeline.model.datasets import Dataset, Kind
from northstar_pipeline.model.errors import NotFoundError, SettingsError
from northstar_pipeline.model.loads import SourceTable
from northstar_pipeline.model.names import LAKE, Layer
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.discovery import source_listing
from northstar_pipeline.service.admin.sources import require_plain_name, source_settings
from northstar_pipeline.service.caller import Caller


@dataclass(frozen=True)
class TableChoices:
    """A source's tables. `picked` holds keys. With `takes_new`, a table that appears later is loaded too."""

    tables: tuple[SourceTable, ...]
    picked: frozenset[str]
    takes_new: bool


@dataclass(frozen=True)
class NameClash:
    """The table `key` cannot load, since `holder` has its `name`. `suggestion` is a name that is free."""

    key: str
    name: str
    holder: str
    suggestion: str


def offered_tables(caller: Caller, source: SourceSettings) -> tuple[SourceTable, ...]:
    """List all the tables of a source that need not be saved, whichever of them are picked."""
    return _listed(caller, source, ())


def patterns_for(caller: Caller, source: SourceSettings, keys: Collection[str]) -> list[str]:
    """Return the `tables` setting that loads exactly these tables."""
    if not keys:
        raise SettingsError("Tick at least one table.")
    patterns = [glob.escape(key) for key in keys]
    matched = {table.key for table in _listed(caller, source, patterns)}
    if gone := sorted(set(keys) - matched):
        raise SettingsError(f"The source has no table {gone[0]} any more. List its tables again.")
    if alike := sorted(matched - set(keys)):
        raise SettingsError(f"The name of {alike[0]} is too like that of a ticked table. Tick both, or neither.")
    return patterns


def table_choices(caller: Caller, name: str) -> TableChoices:
    source = source_settings(caller, name)
    tables = offered_tables(caller, source)
    picked = {table.key for table in (_listed(caller, source, source.tables) if source.tables else tables)}
    return TableChoices(tables, frozenset(picked - _dropped(caller, name)), not source.tables)


def pick_tables(caller: Caller, name: str, keys: Collection[str] | None) -> None:
    """Load only these from now on, or all with None. A table that is left out keeps its data, and is outdated."""
    source = source_settings(caller, name)
    patterns = [] if keys is None else patterns_for(caller, source, keys)
    with caller.catalog.lock("settings"), settings_file.editing(caller.workspace.root) as document:
        settings_file.set_values(document["sources"][name], {"tables": patterns})
    caller.workspace.reload_settings()
    for key in _dropped(caller, name):
        if keys is None or key in keys:
            caller.catalog.dropped_loads.forget(name, key)
    caller.record("change source", name, f"tables: {', '.join(keys or ['all'])}")


def name_clashes(caller: Caller, name: str) -> list[NameClash]:
    """Return the source's tables that cannot load because their names are taken."""
    source = source_settings(caller, name)
    datasets = caller.catalog.datasets.all()
    loads = [dataset for dataset in datasets if dataset.source == name and dataset.kind is Kind.LOAD]
    tables = source_listing(caller.workspace, name, loads).tables
    offered = {table.key for table in tables}
    holders = {d.name.name: _title(d, name) for d in datasets if _holds_name(caller, d, name, offered)}
    settled = {load.source_key for load in loads} | _dropped(caller, name)
    taken, clashes = {*holders, *(table.name for table in tables)}, []
    for table in tables:
        if table.key in settled:
            continue
        if table.name in holders:
            taken.add(suggestion := _free_name(source, name, table, taken))
            clashes.append(NameClash(table.key, table.name, holders[table.name], suggestion))
        holders.setdefault(table.name, table.key)
    return clashes


def settle_clash(caller: Caller, name: str, key: str, table_name: str) -> None:
    """Give a table whose name is taken another one."""
    if key not in {clash.key for clash in name_clashes(caller, name)}:
        raise NotFoundError(f"The name of {key} is no longer in dispute. Reload the page.")
    require_plain_name("table", table_name)
    if any(_shares_names(caller, d) and d.name.name == table_name for d in caller.catalog.datasets.all()):
        raise SettingsError(f"There is a table {table_name} already. Choose another name.")
    with caller.catalog.lock("settings"), settings_file.editing(caller.workspace.root) as document:
        settings_file.table_at(document["sources"][name], "table", key)["name"] = table_name
    caller.workspace.reload_settings()
    caller.record("change source", name, f"{key} loads as {table_name}")


def _listed(caller: Caller, source: SourceSettings, patterns: Collection[str]) -> tuple[SourceTable, ...]:
    workspace = caller.workspace
    AllowedFolders.of(workspace.root, workspace.settings).require_source(source)
    return list_tables(source.model_copy(update={"tables": tuple(patterns)}), workspace.root, {}).tables


def _dropped(caller: Caller, name: str) -> set[str]:
    return {key for source, key in caller.catalog.dropped_loads.all() if source == name}


def _shares_names(caller: Caller, dataset: Dataset) -> bool:
    """Whether a new table of the same name, raw or processed, would be in its place."""
    name = dataset.name
    return (name.project, name.warehouse) == (caller.project, LAKE) and name.layer in (Layer.RAW, Layer.PROCESSED)


def _holds_name(caller: Caller, dataset: Dataset, source: str, offered: Collection[str]) -> bool:
    """Whether it keeps its name from a newcomer. A table that has left its source gives way."""
    if not _shares_names(caller, dataset) or kinds.of(dataset).cleans_raw:
        return False
    if dataset.kind is not Kind.LOAD:
        return True
    if dataset.source == source:
        return bool(dataset.refs) or dataset.source_key in offered
    return dataset.source in caller.workspace.settings.sources


def _title(dataset: Dataset, source: str) -> str:
    if dataset.kind is not Kind.LOAD:
        return f"the query {dataset.name}"
    return f"{dataset.source_key}" + ("" if dataset.source == source else f" of the source {dataset.source}")


def _free_name(source: SourceSettings, name: str, table: SourceTable, taken: Collection[str]) -> str:
    spelled = [source.prefixed(FileKey.parse(table.key).path or table.name)] if source.is_files else []
    numbered = (f"{table.name}_{number}" for number in range(2, len(taken) + 3))
    return next(free for free in (*spelled, normalize_name(f"{name} {table.name}"), *numbered) if free not in taken)
