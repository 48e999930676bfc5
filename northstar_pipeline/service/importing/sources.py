"""Turning dbt's seeds and sources into Northstar's sources, each table with a cleaning query that follows dbt."""

import glob
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from northstar_pipeline.model.names import DEFAULT_PROJECT, LAKE, DatasetName, Layer
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.tables import Column
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.importing import file_tables
from northstar_pipeline.service.importing.databases import Server, database_of
from northstar_pipeline.service.importing.file_tables import Conversion, DbtFileTable
from northstar_pipeline.service.importing.manifest import Manifest, Node, NotCarriedError
from northstar_pipeline.service.importing.queries import plain_name
from northstar_pipeline.workspace import sql_files
from northstar_pipeline.workspace.sql_files import SqlFile

# DuckDB reads every row of every file that is there.
_AS_A_GLOB = {"key": "none", "copies": "each", "left_files": "drop"}


@dataclass(frozen=True)
class ImportedTable:
    name: DatasetName
    file: SqlFile
    notes: list[str]
    # Empty where they are known only after a load.
    columns: list[Column]


@dataclass
class Sources:
    """Gathers the `[sources.NAME]` entries. A file or a glob is a source of its own, and so is a database's schema."""

    caller: Caller
    manifest: Manifest
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    _taken: set[str] = field(default_factory=set)

    def add(self, node: Node) -> ImportedTable:
        relation = node.relation_name or ""
        if node.resource_type == "seed":
            return self._add_files(node, file_tables.of_seed(self.manifest, node))
        if self.manifest.adapter == "duckdb" and (relation.startswith("'") or "(" in relation):
            return self._add_files(node, file_tables.of_location(self.manifest, relation))
        return self._add_database_table(node)

    def _add_files(self, node: Node, table: DbtFileTable) -> ImportedTable:
        parts = table.path.parts
        first = next((n for n, part in enumerate(parts) if glob.has_magic(part) and not table.path.is_file()), None)
        url = self._stored(Path(*parts[:first]))
        name = self._table_name(node, url)
        if first is not None:
            own = {"tables": [name], "table": {name: {"files": "/".join(parts[first:]), "answers": _AS_A_GLOB}}}
        elif normalize_name(table.path.name.partition(".")[0]) != name:
            own = {"table": {table.path.name: {"name": name}}}
        else:
            own = {}
        self.entries[name] = self._entry(url) | table.settings | own
        return self._imported(name, list(table.conversions), list(table.notes), has_more=table.has_more)

    def _add_database_table(self, node: Node) -> ImportedTable:
        database, key, conversions = database_of(self.manifest, node), node.identifier, []
        if isinstance(database, Server):
            url = database.url
            notes = [f"Set {name} in the environment, for its database." for name in database.variables]
        else:
            url, notes = f"{database.scheme}:///{self._stored(database.path)}", []
            if database.scheme == "duckdb":
                key = f"{node.schema_name}.{node.identifier}"
                conversions = file_tables.of_duckdb_table(database.path, node.schema_name or "", node.identifier)
        if not conversions:
            notes.append("Its columns get the names and the types that Northstar gives a database's.")
        name, source = self._table_name(node, url), self._source_name(normalize_name(node.source_name), url)
        entry = self.entries.setdefault(source, self._entry(url) | {"tables": [], "table": {}})
        entry["tables"].append(key)
        entry["table"][key] = {"name": name}
        return self._imported(name, conversions, notes)

    def _imported(
        self, name: str, conversions: list[Conversion], notes: list[str], *, has_more: bool = False
    ) -> ImportedTable:
        columns = ",\n".join(f"    {column.sql} AS {plain_name(column.name)}" for column in conversions) or "    *"
        if has_more:
            columns += f",\n    * EXCLUDE ({', '.join(plain_name(column.raw) for column in conversions)})"
        sql = f"-- The values and the types that dbt reads.\nSELECT\n{columns}\nFROM raw.{plain_name(name)}"
        if lossy := tuple(column.name for column in conversions if column.is_lossy):
            notes.append(
                f"dbt's type for {', '.join(lossy)} drops leading zeros, digits, units or offsets, and so does "
                f"processed.{name}. To keep them, change the cast in its query."
            )
        known = [] if has_more else [Column(column.name, column.type) for column in conversions]
        return ImportedTable(self._dataset(Layer.PROCESSED, name), SqlFile(sql, waivers=lossy), notes, known)

    def _table_name(self, node: Node, url: str) -> str:
        """Its own name where that is free, or was given to it by an earlier import."""
        workspace = self.caller.workspace
        for name in map(normalize_name, (node.name, f"{node.source_name or node.package_name}_{node.name}")):
            names = [self._dataset(layer, name) for layer in (Layer.RAW, Layer.PROCESSED)]
            is_in_use = any(map(self.caller.catalog.datasets.find, names)) or name in workspace.settings.sources
            has_file = (workspace.root / sql_files.locate(workspace.root, names[1])).exists()
            is_ours = any(
                source.url == url and name in (title, *(table.name for table in source.table.values()))
                for title, source in workspace.settings.sources.items()
            )
            if name not in self._taken and name not in self.entries and (is_ours or not (is_in_use or has_file)):
                self._taken.add(name)
                return name
        raise NotCarriedError(f"The names {normalize_name(node.name)} and {name} are both taken in this workspace.")

    def _source_name(self, name: str, url: str) -> str:
        urls = {title: source.url for title, source in self.caller.workspace.settings.sources.items()}
        urls |= {title: entry["url"] for title, entry in self.entries.items()}
        return name if urls.get(name, url) == url else self._source_name(f"{name}_db", url)

    def _entry(self, url: str) -> dict[str, Any]:
        return {"url": url} | ({} if self.caller.project == DEFAULT_PROJECT else {"project": self.caller.project})

    def _dataset(self, layer: Layer, name: str) -> DatasetName:
        return DatasetName(self.caller.project, LAKE, layer, name)

    def _stored(self, path: Path) -> str:
        path, root = path.resolve(), self.caller.workspace.root
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
