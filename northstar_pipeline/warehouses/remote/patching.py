"""Delivering only a replica's changed rows.

A patch names rows by their values in some columns. Every row with such values goes, and those of them that the lake
still has are sent again with the new ones. So no engine has to tell equal rows apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.tables import BOOKKEEPING_PREFIX, Column
from northstar_pipeline.warehouses.protocol import Staged
from northstar_pipeline.warehouses.remote.connection import RemoteConnection
from northstar_pipeline.warehouses.remote.marks import target_of
from northstar_pipeline.warehouses.remote.session import WarehouseSession
from northstar_pipeline.warehouses.remote.staging import StagedTable, own_mark

if TYPE_CHECKING:
    import pyarrow as pa

# The last column of the values that go. It is never NULL, so an outer join shows by it whether a row matched.
GONE = Column(f"{BOOKKEEPING_PREFIX}gone", "INTEGER")


@dataclass(frozen=True)
class Patch:
    """Two tables beside a replica's. `match` is true where the values in a row `gone` name a row `held`."""

    session: WarehouseSession
    dataset: Dataset
    gone: StagedTable
    arriving: StagedTable
    match: str

    @property
    def names(self) -> list[str]:
        return [self.session.name(column.name) for column in self.dataset.columns]

    def kept(self, held: str, gone: str) -> str:
        """Return a query for the rows that stay, given how to name the replica and the values that go."""
        names = ", ".join(f"held.{name} AS {name}" for name in self.names)
        if not self.gone.rows:
            return f"SELECT {names} FROM {held} AS held"
        marker = self.session.name(self.gone.columns[-1].name)
        return (
            f"SELECT {names} FROM {held} AS held LEFT JOIN {gone} AS gone ON {self.match} WHERE gone.{marker} IS NULL"
        )

    def with_kept_rows(self) -> StagedTable:
        """Have the warehouse copy the rows that stay to those that arrive. That table is swapped in like any other."""
        session = self.session
        kept = self.kept(session.path(target_of(self.dataset)), session.path(self.gone.location))
        session.insert(self.arriving.location, self.dataset.columns, kept)
        self.arriving.measure()
        return self.arriving


def stage_patch(
    connection: RemoteConnection,
    dataset: Dataset,
    matched: Sequence[Column],
    gone: "pa.RecordBatchReader",
    arriving: StagedTable,
) -> Staged | None:
    """Stage the replica's next rows, or return None if its table is not what was delivered.

    `gone` has the columns `matched`, and then `GONE`.
    """
    session, target = connection.session, target_of(dataset)
    mark = own_mark(session.find(target), dataset)
    if mark is None or mark.stamp != dataset.stamp_id:
        return None
    if not {*session.columns_of(target)} == {*dataset.columns} == {*arriving.columns}:
        return None
    values = connection.stage_batches([*matched, GONE], gone)
    return session.patched(Patch(session, dataset, values, arriving, _match(session, values)))


def _match(session: WarehouseSession, gone: StagedTable) -> str:
    """Compare by `=` where no value is NULL, since every engine joins fastest on that."""
    names = [session.name(column.name) for column in gone.columns[:-1]]
    if not gone.rows:
        return "false"
    [filled] = session.run(f"SELECT {', '.join(f'count({name})' for name in names)} FROM {session.path(gone.location)}")
    return " AND ".join(
        ("{} = {}" if count == gone.rows else session.null_safe_equality).format(f"held.{name}", f"gone.{name}")
        for name, count in zip(names, filled, strict=True)
    )
