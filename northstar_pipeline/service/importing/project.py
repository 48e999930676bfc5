"""Importing a dbt project: its parts become files in sql/ and sources in northstar.toml, and nothing is built."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

import duckdb
from sqlglot.errors import SqlglotError

from northstar_pipeline.access.visibility import require_admin
from northstar_pipeline.catalog import settings_file
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import LAKE, DatasetName, Layer, Ref
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.rules import AlertRule, tables_named
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.importing import dbt_tests
from northstar_pipeline.service.importing.manifest import Manifest, Node, NotCarriedError
from northstar_pipeline.service.importing.models import descriptions, model_file
from northstar_pipeline.service.importing.queries import relation_of
from northstar_pipeline.service.importing.report import ImportReport
from northstar_pipeline.service.importing.schemas import Schemas, why_unstorable
from northstar_pipeline.service.importing.sources import Sources
from northstar_pipeline.workspace import mirror, sql_files, unit_test_files
from northstar_pipeline.workspace.sql_files import SqlFile
from northstar_pipeline.workspace.unit_test_files import UnitTest

_LEFT_OUT = {
    "snapshot": "Its past rows are only in dbt's warehouse. Northstar keeps the history of every table by itself.",
    "analysis": "dbt builds nothing from it. " + Remedy.QUERY(filler="--file") + " runs such SQL.",
    "operation": "Northstar runs no statements before or after a build.",
}


def import_project(caller: Caller, manifest: Manifest) -> ImportReport:
    require_admin(caller.user, "import projects")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as engine:
        job = _Import(caller, manifest, Schemas(engine))
        job.convert()
    job.write()
    caller.record("import dbt", str(manifest.folder), job.report.summary)
    return job.report


class _Import:
    """One import, all worked out before anything is written. `_refs` has the dataset that stands for each node."""

    def __init__(self, caller: Caller, manifest: Manifest, schemas: Schemas) -> None:
        self.report = ImportReport()
        self._caller = caller
        self._root = caller.workspace.root
        self._manifest = manifest
        self._sources = Sources(caller, manifest)
        self._schemas = schemas
        self._refs: dict[str, Ref] = {}
        self._files: dict[Ref, SqlFile] = {}
        # A source often names the table that a seed makes.
        self._same_table: dict[str, Ref] = {}
        self._folders: dict[Ref, tuple[str, ...]] = {}
        self._tests: dict[Ref, list[UnitTest]] = defaultdict(list)

    def convert(self) -> None:
        steps = {"seed": self._table, "source": self._table, "model": self._model}
        tests = {"test": self._data_test, "unit_test": self._unit_test}
        for node in sorted(
            self._manifest.nodes.values(), key=lambda n: (n.resource_type in tests, n.resource_type != "seed")
        ):
            try:
                if (step := (steps | tests).get(node.resource_type)) is None:
                    raise NotCarriedError(_LEFT_OUT.get(node.resource_type, "Northstar has nothing like it."))
                self.report.carry(node, step(node))
            except (NotCarriedError, SqlError, SqlglotError) as error:
                self._leave(node, error)

    def write(self) -> None:
        for ref, file in self._files.items():
            path = sql_files.locate(self._root, self._name(ref))
            if (found := mirror.digest_at(self._root, path)) is None:
                self._save(Path(path.parent, *self._folders.get(ref, ()), path.name), sql_files.render(file))
            elif found != mirror.digest(file):
                self.report.kept.append(path.as_posix())
        for ref, tests in self._tests.items():
            path, text = (
                unit_test_files.folder_of(self._caller.project) / f"{ref.name}.toml",
                unit_test_files.render(tests),
            )
            if not (self._root / path).exists():
                self._save(path, text)
            elif (self._root / path).read_bytes() != text.encode():
                self.report.kept.append(path.as_posix())
        self._write_sources()

    def _write_sources(self) -> None:
        known = self._caller.workspace.settings.sources
        for name, entry in self._sources.entries.items():
            if name not in known:
                with self._caller.catalog.lock("settings"):
                    settings_file.add_entry(self._root, "sources", name, entry)
                self._caller.catalog.dropped_loads.forget(name)
            elif known[name].tables and not set(entry.get("tables", ())) <= set(known[name].tables):
                self.report.kept.append(f"[sources.{name}] in {settings_file.FILE_NAME}")
        if self._sources.entries.keys() - known.keys():
            self.report.written.append(settings_file.FILE_NAME)
            self._caller.workspace.reload_settings()

    def _table(self, node: Node) -> Ref:
        if same := self._same_table.get(relation_of(node)):
            self._refs[node.unique_id] = same
            self._files[same] = replace(self._files[same], declared=descriptions(node) | self._files[same].declared)
            return same
        table = self._sources.add(node)
        self._same_table[relation_of(node)] = table.name.ref
        self._schemas.add(table.name.ref, [] if why_unstorable(table.columns) else table.columns, is_stored=True)
        fresh = dbt_tests.freshness_rule(node)
        self.report.note(node, *table.notes)
        return self._add(
            node, table.name.ref, replace(table.file, declared=descriptions(node), rules=(fresh,) if fresh else ())
        )

    def _model(self, node: Node) -> Ref:
        ref = self._ref_of(node)
        file, columns, notes = model_file(self._manifest, node, self._refs, self._schemas)
        self._schemas.add(ref, columns, is_stored=not file.view)
        self.report.note(node, *notes)
        package = () if node.package_name == self._manifest.project else (node.package_name,)
        folders = (*package, *PurePosixPath(node.path.replace("\\", "/")).parent.parts)
        self._folders[ref] = tuple(filter(None, map(normalize_name, folders)))
        return self._add(node, ref, file)

    def _data_test(self, node: Node) -> Ref:
        ref = self._imported(dbt_tests.tested_node(self._manifest, node))
        file, rules = self._files[ref], dbt_tests.rules_of(self._manifest, node, self._refs)
        if file.view and any(rule.blocking for rule in rules):
            self.report.note_once(self._node_of(ref), "It is a view, so its tests warn, and cannot block.")
            rules = [replace(rule, blocking=False) for rule in rules]
        self._files[ref] = replace(file, rules=_distinct([*file.rules, *rules]))
        return ref

    def _unit_test(self, node: Node) -> Ref:
        ref = self._imported(node.parents[0])
        reads = set(tables_named(self._files[ref].sql))
        self._tests[ref].append(dbt_tests.unit_test_of(self._manifest, node, self._refs, reads))
        return ref

    def _leave(self, node: Node, error: Exception) -> None:
        """A dataset that the user has made in its place lets what reads it be carried over."""
        reason = str(error).splitlines()[0]
        if node.resource_type in ("model", "snapshot", "seed", "source"):
            ref = self._ref_of(node)
            name = self._name(ref)
            has_file = (self._root / sql_files.locate(self._root, name)).is_file()
            if ref not in self._files and (has_file or self._caller.catalog.datasets.find(name)):
                self._refs[node.unique_id] = ref
                reason += f" Your {ref} stands in for it."
            elif all(parent in self._refs for parent in node.parents):
                reason += f" To carry over what reads it, make {ref} yourself, and import again."
        self.report.leave(node, reason)

    def _ref_of(self, node: Node) -> Ref:
        if node.resource_type != "model":
            return Ref(Layer.PROCESSED.value, normalize_name(node.name))
        name = node.name if node.version == node.latest_version else node.title
        ref = Ref(Layer.RESULTS.value, normalize_name(name))
        return replace(ref, name=normalize_name(f"{node.package_name}_{name}")) if ref in self._refs.values() else ref

    def _add(self, node: Node, ref: Ref, file: SqlFile) -> Ref:
        self._refs[node.unique_id], self._files[ref] = ref, file
        return ref

    def _imported(self, node_id: str) -> Ref:
        if (ref := self._refs.get(node_id)) is None or ref not in self._files:
            raise NotCarriedError(f"It tests {node_id.split('.', 2)[-1]}, which is not carried over.")
        return ref

    def _node_of(self, ref: Ref) -> Node:
        return next(self._manifest.nodes[id_] for id_, found in self._refs.items() if found == ref)

    def _name(self, ref: Ref) -> DatasetName:
        return DatasetName(self._caller.project, LAKE, Layer(ref.schema), ref.name)

    def _save(self, path: Path, text: str) -> None:
        (self._root / path).parent.mkdir(parents=True, exist_ok=True)
        settings_file.replace_file(self._root / path, text)
        self.report.written.append(path.as_posix())


def _distinct(rules: list[AlertRule]) -> tuple[AlertRule, ...]:
    """Keep one of the rules that say the same, as a constraint and a test may: the one that blocks."""
    blocking = {rule.label for rule in rules if rule.blocking}
    return tuple({rule.label: rule for rule in rules if rule.blocking or rule.label not in blocking}.values())
