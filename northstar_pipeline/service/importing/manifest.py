"""Reading dbt's manifest.json, in which dbt has rendered the Jinja."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from northstar_pipeline.model.errors import NotFoundError, SourceError
from northstar_pipeline.model.traversal import reachable

COMPILE = "dbt compile --full-refresh"


class NotCarriedError(Exception):
    """Why one part of the project cannot be imported. The others go on."""


class NodeColumn(BaseModel):
    name: str
    description: str = ""
    data_type: str | None = None
    constraints: list[dict[str, Any]] = []


class Node(BaseModel):
    """A model, seed, snapshot, source, test or unit test. Each has only some of the fields."""

    unique_id: str
    resource_type: str
    name: str
    package_name: str = ""
    path: str = ""
    original_file_path: str = ""
    description: str = ""
    database: str | None = None
    schema_name: str | None = Field(None, alias="schema")
    relation_name: str | None = None
    config: dict[str, Any] = {}
    columns: dict[str, NodeColumn] = {}
    constraints: list[dict[str, Any]] = []
    depends_on: dict[str, list[str]] = {}
    language: str = "sql"
    raw_code: str = Field("", validation_alias=AliasChoices("raw_code", "raw_sql"))
    compiled_code: str | None = Field(None, validation_alias=AliasChoices("compiled_code", "compiled_sql"))
    extra_ctes: list[dict[str, str]] = []
    version: str | float | None = None
    latest_version: str | float | None = None
    source_name: str = ""
    identifier: str = Field("", validation_alias=AliasChoices("identifier", "alias"))
    loaded_at_field: str | None = None
    freshness: dict[str, Any] | None = None
    test_metadata: dict[str, Any] = {}
    attached_node: str | None = None
    given: list[dict[str, Any]] = []
    expect: dict[str, Any] = {}
    overrides: dict[str, Any] | None = None

    @property
    def parents(self) -> list[str]:
        return list(dict.fromkeys(self.depends_on.get("nodes", [])))

    @property
    def title(self) -> str:
        """Its name as dbt's users know it."""
        return f"{self.source_name}.{self.name}" if self.source_name else self.unique_id.split(".", 2)[-1]


class _Macro(BaseModel):
    depends_on: dict[str, list[str]] = {}
    macro_sql: str = ""


class _Document(BaseModel):
    metadata: dict[str, Any]
    nodes: dict[str, Node]
    sources: dict[str, Node] = {}
    unit_tests: dict[str, Node] = {}
    macros: dict[str, _Macro] = {}
    exposures: dict[str, Node] = {}
    metrics: dict[str, Node] = {}
    semantic_models: dict[str, Node] = {}
    saved_queries: dict[str, Node] = {}
    functions: dict[str, Node] = {}


@dataclass(frozen=True)
class Manifest:
    """A dbt project. `nodes` follow those that they read. With `is_full_refresh`, no model has an incremental branch.

    `target` is the one that dbt was told to use, if any.
    """

    folder: Path
    project: str
    adapter: str
    nodes: dict[str, Node]
    macros: dict[str, _Macro]
    is_full_refresh: bool
    target: str | None

    def of_type(self, *types: str) -> Iterator[Node]:
        return (node for node in self.nodes.values() if node.resource_type in types)

    def macros_of(self, node: Node) -> dict[str, str]:
        """The code of each macro that the node calls, directly or not, apart from dbt's own."""

        def called(caller: Node | _Macro) -> list[str]:
            names = caller.depends_on.get("macros", [])
            return [name for name in names if name in self.macros and not name.startswith("macro.dbt.")]

        return {name: self.macros[name].macro_sql for name in reachable(called(node), lambda n: called(self.macros[n]))}

    def file_of(self, node: Node) -> Path:
        is_own = node.package_name == self.project or (self.folder / node.original_file_path).is_file()
        return (self.folder if is_own else self.folder / "dbt_packages" / node.package_name) / node.original_file_path


def read(named: Path) -> Manifest:
    """Read a manifest. `named` is the project's folder, or a manifest below it."""
    named = named.expanduser().resolve()
    folder = next((path for path in (named, *named.parents) if (path / "dbt_project.yml").is_file()), None)
    if folder is None or not named.exists():
        raise NotFoundError(f"{named} is not a dbt project. Name the folder that holds dbt_project.yml.")
    advice = f"Run `{COMPILE}` in {folder}, and import again."
    path = named if named.is_file() else folder / "target" / "manifest.json"
    if not path.is_file():
        raise NotFoundError(f"There is no {path}, which dbt writes when it compiles a project. {advice}")
    try:
        document = _Document.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise SourceError(f"{path} is not a manifest of dbt 1.x ({error.errors()[0]['msg']}). {advice}") from error
    sections = (section for name, section in document if name not in ("metadata", "macros"))
    nodes: dict[str, Node] = {id_: node for section in sections for id_, node in sorted(section.items())}
    order = TopologicalSorter({id_: node.parents for id_, node in nodes.items()}).static_order()
    arguments = _arguments(path.with_name("run_results.json"), document.metadata.get("invocation_id"))
    manifest = Manifest(
        folder,
        document.metadata.get("project_name", ""),
        document.metadata.get("adapter_type", ""),
        {id_: nodes[id_] for id_ in order if id_ in nodes},
        document.macros,
        bool(arguments.get("full_refresh")),
        arguments.get("target"),
    )
    for node in manifest.of_type("model", "test"):
        if fault := _fault(manifest, node):
            raise SourceError(f"The {node.resource_type} {node.name} {fault}. {advice}")
    return manifest


def _fault(manifest: Manifest, node: Node) -> str | None:
    if node.compiled_code is None:
        return "is not compiled in the manifest"
    if "where false limit 0)" in node.compiled_code:
        return "was compiled with --empty, and would have no rows"
    file = manifest.file_of(node)
    is_checkable = file.suffix == ".sql" and node.package_name == manifest.project and file.is_file()
    if is_checkable and file.read_text(encoding="utf-8").split() != node.raw_code.split():
        return "was edited after the manifest was written"
    return None


def _arguments(results: Path, invocation: str | None) -> dict[str, Any]:
    """The options of the command that wrote the manifest, where its results are still there."""
    try:
        document = json.loads(results.read_bytes())
        return dict(document["args"]) if document["metadata"]["invocation_id"] == invocation else {}
    except (FileNotFoundError, ValueError, KeyError):
        return {}
