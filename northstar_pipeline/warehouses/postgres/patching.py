"""Delivering only a table's changed rows. PostgreSQL can change them and the table's mark in one transaction."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from northstar_pipeline.model.datasets import Dataset, Published, Stamp
from northstar_pipeline.model.errors import PassingError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.tables import Column
from northstar_pipeline.warehouses.postgres.tables import lock_for_writing
from northstar_pipeline.warehouses.remote.connection import RemoteConnection
from northstar_pipeline.warehouses.remote.marks import Mark, target_of
from northstar_pipeline.warehouses.remote.replicas import replica_batches, replica_columns
from northstar_pipeline.warehouses.remote.staging import StagedTable, claim, own_mark

if TYPE_CHECKING:
    import pyarrow as pa


class StagedPatch:
    """The rows to take out of a replica and to put in, in tables of their own. `relation` names the outcome.

    `columns` are the lake's. `key` names some of them that find a row quickly, and may be empty.
    """

    def __init__(
        self, connection: RemoteConnection, dataset: Dataset, columns: Sequence[Column], key: Sequence[str]
    ) -> None:
        self._session = session = connection.session
        self._dataset = dataset
        self._given = columns
        self._key = [session.name(session.fold(name)) for name in key]
        self._removed, self._added = connection.begin_staging(), connection.begin_staging()
        self._table = session.path(target_of(dataset))
        self.columns = dataset.columns
        self._names = ", ".join(session.name(column.name) for column in self.columns)
        old, removed, added = (
            f"SELECT {self._names} FROM {relation}"
            for relation in (dataset.name.ref.sql(session.dialect), self._removed.relation, self._added.relation)
        )
        self.relation = f"({old} EXCEPT ALL {removed} UNION ALL {added}) AS patched"

    @property
    def rows(self) -> int:
        return (self._dataset.rows or 0) - self._removed.rows + self._added.rows

    def load_removed(self, batches: "pa.RecordBatchReader") -> None:
        self._load(self._removed, batches)

    def load_added(self, batches: "pa.RecordBatchReader") -> None:
        self._load(self._added, batches)

    def fits(self) -> bool:
        """Whether the table has the columns and the number of rows that were delivered, and each row that is to go."""
        session = self._session
        if not {*session.columns_of(target_of(self._dataset))} == {*self.columns} == {*self._added.columns}:
            return False
        [counts] = session.run(f"SELECT count(*), (SELECT count(*) FROM ({self._leaving}) AS l) FROM {self._table}")
        return tuple(counts) == (self._dataset.rows, self._removed.rows)

    def publish(self, stamp: Stamp, keep: Collection[int] = ()) -> Published:
        session, target = self._session, target_of(self._dataset)
        with session.atomically():
            claim(session, self._dataset, view=False)
            lock_for_writing(session, target)
            mark = own_mark(session.find(target), self._dataset)
            deleting = f"DELETE FROM ONLY {self._table} WHERE ctid = ANY (ARRAY({self._leaving})) RETURNING 1"
            [(deleted,)] = session.run(f"WITH gone AS ({deleting}) SELECT count(*) FROM gone")
            added = session.path(self._added.location)
            session.run(f"INSERT INTO {self._table} ({self._names}) SELECT {self._names} FROM {added}")
            [(held,)] = session.run(f"SELECT count(*) FROM {self._table}")
            if (mark and mark.stamp, deleted, held) != (self._dataset.stamp_id, self._removed.rows, self.rows):
                raise PassingError(
                    f"{target} does not hold the rows that were delivered, so it is left as it is. "
                    "Run " + Remedy.REBUILD(self._dataset.name) + " to deliver it whole."
                )
            session.put_mark(target, Mark.of(self._dataset, stamp, session.owner, rows=self.rows))
        return Published(stamp, self.columns, self.rows)

    @property
    def _leaving(self) -> str:
        """A query for the place of each row that goes. Rows are compared as text, in which NULL equals NULL."""
        whole, keys = f"CAST(ROW({self._names}) AS text) AS _ns_row", "".join(f"{name}, " for name in self._key)
        removed = f"SELECT {keys}{whole}, count(*) AS _ns_copies FROM {self._session.path(self._removed.location)}"
        return (
            "SELECT _ns_place FROM (SELECT _ns_place, _ns_copies, row_number() OVER (PARTITION BY _ns_row) AS _ns_copy "
            f"FROM (SELECT {keys}{whole}, ctid AS _ns_place FROM ONLY {self._table}{self._among_removed}) AS held "
            f"JOIN ({removed} GROUP BY {keys}_ns_row) AS removed USING ({keys}_ns_row)) AS matches "
            "WHERE _ns_copy <= _ns_copies"
        )

    @property
    def _among_removed(self) -> str:
        """Spares writing out every row as text."""
        if not self._removed.rows:
            return " WHERE false"
        key, removed = ", ".join(self._key), self._session.path(self._removed.location)
        return f" WHERE ({key}) IN (SELECT {key} FROM {removed})" if key else ""

    def _load(self, table: StagedTable, batches: "pa.RecordBatchReader") -> None:
        engine = type(self._session)
        self._session.create_table(table.location, replica_columns(engine, self._given))
        self._session.load(table.location, replica_batches(engine, self._given, batches))
        table.measure()
