"""The table that a connection builds, and the state that it is in."""

from collections.abc import Callable
from dataclasses import dataclass

from pyiceberg.table import Table

from northstar_pipeline.lake.candidates import Candidates
from northstar_pipeline.lake.folders import TableFolder
from northstar_pipeline.lake.snapshots import Contents
from northstar_pipeline.lake.sweeping import sweep
from northstar_pipeline.lake.tables import Tables
from northstar_pipeline.model.datasets import Dataset


@dataclass(frozen=True)
class Destination:
    """The table being built. `read` gives a snapshot's contents, and no reader runs for longer than `grace_seconds`."""

    dataset: Dataset
    tables: Tables
    candidates: Candidates
    read: Callable[[str, int], Contents]
    grace_seconds: float

    def load(self) -> Table | None:
        return self.tables.load(self.dataset.name)

    def head(self, table: Table | None) -> Contents | None:
        if table is None or table.metadata.current_snapshot_id is None:
            return None
        return self.read(table.metadata_location, table.metadata.current_snapshot_id)

    def folder_of(self, table: Table) -> TableFolder:
        return TableFolder(self.tables.io, table.location())

    def find_folder(self) -> TableFolder | None:
        """The table's folder. The table is read only where its catalog chose the place."""
        if folder := self.tables.folder(self.dataset.name):
            return folder
        return self.folder_of(table) if (table := self.load()) else None

    def sweep(self, table: Table) -> None:
        recorded = self.dataset.published.metadata_location if self.dataset.published else None
        sweep(self.folder_of(table), table, self.grace_seconds, recorded)
