"""An open workspace: its settings, its catalog and its warehouses."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from northstar_pipeline.access.source_teams import follow_source_teams
from northstar_pipeline.catalog import settings_file
from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.model.datasets import Dataset, Kind
from northstar_pipeline.model.errors import DependencyError, SettingsError, TargetError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.macros import MacroLibrary
from northstar_pipeline.model.names import LAKE, Ref
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.secrets import expand
from northstar_pipeline.model.settings import Settings
from northstar_pipeline.warehouses.protocol import RemoteWarehouse, Warehouse
from northstar_pipeline.workspace import ownership, sql_files
from northstar_pipeline.workspace.macro_files import read_library

if TYPE_CHECKING:
    from northstar_pipeline.lake.lake import Lake

Connector = Callable[[], AbstractContextManager[Any]]


class Workspace:
    """An open workspace. `connector` supplies the lake's DuckDB connections; a Dagster run passes its resource."""

    def __init__(self, root: Path, connector: Connector | None = None) -> None:
        self.root = root
        self.home = root / ".northstar"
        self.settings: Settings = settings_file.read(root)
        self._connector = connector
        self._lake: Lake | None = None
        self._remotes: dict[str, RemoteWarehouse] = {}
        self._make_home()
        self.catalog_url = expand(self.settings.catalog.url) if self.settings.catalog.url else None
        self.catalog = Catalog(self.home, self.catalog_url)
        ownership.settle_identity(self.catalog, self.home)
        self._follow_move()
        self._follow_teams(self.settings)

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, *_: object) -> None:
        if self._lake:
            self._lake.close()
        self.catalog.close()

    def reload_settings(self) -> None:
        settings = settings_file.read(self.root)
        if settings != self.settings:
            self._follow_teams(settings)
            self.settings, self._lake, self._remotes = settings, None, {}

    @property
    def lake(self) -> "Lake":
        if self._lake is None:
            from northstar_pipeline.catalog.database import postgres_url
            from northstar_pipeline.lake.lake import Lake

            url = self.catalog_url and postgres_url(self.catalog_url).render_as_string(hide_password=False)
            settings = self.settings
            self._lake = Lake(
                self.home / "lake", settings.lake, settings.limits, url, self._connector, may_write=self._require_lake
            )
        return self._lake

    def macros(self) -> MacroLibrary:
        return read_library(self.root, self.settings)

    def sql_path(self, dataset: Dataset) -> Path:
        """Where its query is mirrored, relative to the workspace."""
        return sql_files.locate(self.root, dataset.name)

    def remote(self, name: str) -> RemoteWarehouse:
        if name not in self._remotes:
            from northstar_pipeline.warehouses.registry import open_warehouse

            if name not in self.settings.warehouses:
                raise SettingsError(f"There is no warehouse {name}. Add it with " + Remedy.ADD_WAREHOUSE(name) + ".")
            url, owner = self.settings.warehouses[name].url, ownership.owner(self.catalog)
            self._remotes[name] = open_warehouse(name, url, self.settings.limits, owner)
        return self._remotes[name]

    def warehouse(self, name: str) -> Warehouse:
        return self.lake if name == LAKE else self.remote(name)

    def compute(self, dataset: Dataset) -> Warehouse:
        """Where the dataset's own queries run: its warehouse, or the lake as Spark computes it."""
        spark = self.settings.spark
        # A view has no build: it is computed by whoever reads it.
        if spark is None or dataset.view or not spark.computes(dataset.name):
            return self.warehouse(dataset.name.warehouse)
        from northstar_pipeline.warehouses.spark.warehouse import SparkLake

        return SparkLake(self.lake, spark, self.settings.limits, self.home / "spark.log")

    def input(self, dataset: Dataset, ref: Ref | None = None) -> Input:
        """A published dataset as a connection reads it. A lake view is computed from its own inputs."""
        ref = ref or dataset.name.ref
        if self.built_elsewhere(dataset):
            raise TargetError(
                f"Another workspace or a person has replaced {dataset.target}, so it no longer holds {dataset.name}. "
                "Give each workspace its own targets, or run " + Remedy.TAKE_OVER() + " and then " + Remedy.RUN() + ". "
                "If a person made that table, its owner has to drop it first."
            )
        if not dataset.view:
            return Input(ref, dataset)
        if self.catalog.candidates.held(dataset):
            raise DependencyError(
                f"{dataset.name} is held, because one of its joins has begun to repeat rows. A view keeps no earlier "
                "rows, so it cannot be read until that is settled. See " + Remedy.SHOW(dataset.name) + "."
            )
        from northstar_pipeline.queries.definition import require_readable_view

        definition = self.catalog.versions.get(dataset, dataset.version).definition
        inputs = self.inputs(dataset, definition.refs)
        require_readable_view(definition, self.warehouse(dataset.name.warehouse).dialect, inputs)
        return Input(ref, dataset, definition.sql, inputs) if dataset.name.warehouse == LAKE else Input(ref, dataset)

    def inputs(self, reader: Dataset, refs: Iterable[Ref]) -> tuple[Input, ...]:
        found = []
        for ref in refs:
            source = self.catalog.resolve(reader, ref)
            if source is None or source.published is None:
                raise DependencyError(
                    f"An input of {reader.name} is gone. " + Remedy.SHOW(reader.name) + " says which."
                )
            found.append(self.input(source, ref))
        return tuple(found)

    def built_elsewhere(self, dataset: Dataset) -> bool:
        """Whether its target in a user's warehouse holds something that this catalog did not build."""
        if dataset.name.warehouse == LAKE or dataset.kind is Kind.EXTERNAL:
            return False
        remote = self.remote(dataset.name.warehouse)
        stamp = remote.stamp_at(dataset)
        if stamp is None or (dataset.published and stamp == dataset.published.stamp.id):
            return False
        # A run here may be publishing, and the catalog forgets a build once a later one has replaced it.
        return not self.catalog.reports.was_staged(dataset, stamp) and remote.stamp_at(dataset) == stamp

    def _require_lake(self) -> None:
        ownership.require_own_lake(self.catalog, self.lake, self.settings.lake)

    def _make_home(self) -> None:
        """Create `.northstar/`, and close it to other accounts: it holds every table, and the passwords' hashes."""
        self.home.mkdir(0o700, exist_ok=True)
        status = self.home.stat()
        if status.st_mode & 0o077 and os.geteuid() in (0, status.st_uid):
            self.home.chmod(status.st_mode & ~0o077)
        if not (self.home / ".gitignore").exists():
            (self.home / ".gitignore").write_text("*\n")

    def _follow_teams(self, settings: Settings) -> None:
        follow_source_teams(self.catalog, {name: source.teams for name, source in settings.sources.items()})

    def _follow_move(self) -> None:
        """Give a moved or copied workspace metadata of its own, since Iceberg's holds absolute paths."""
        if self.settings.lake.is_remote or self.catalog.facts.get("home") == str(self.home):
            return
        with self.catalog.lock("move"):
            old = self.catalog.facts.get("home")
            stored = [d for d in self.catalog.datasets.all() if d.published and d.published.metadata_location]
            moved = {}
            if stored and old and old != str(self.home):
                self._refuse_second_folder(Path(old))
                moved = self.lake.relocate(stored)
            with self.catalog.transaction():
                for dataset in stored:
                    if dataset.id in moved:
                        self.catalog.datasets.update(dataset, published=moved[dataset.id])
                self.catalog.facts.set("home", str(self.home))

    def _refuse_second_folder(self, old: Path) -> None:
        """Refuse a copy that shares a PostgreSQL catalog, since two folders would take its tables from each other."""
        has_moved = (self.home / "lake" / "tables").exists() and (not old.exists() or old.samefile(self.home))
        if self.catalog_url and not has_moved:
            raise SettingsError(
                f"This catalog keeps its lake in {old}, which is another folder's. To share one lake, set "
                "lake.location or [lake.rest] in northstar.toml. For a workspace of its own, change [catalog] url."
            )
