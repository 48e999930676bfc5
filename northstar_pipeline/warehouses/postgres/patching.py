"""Patching a replica in place. PostgreSQL can change its rows and its mark in one transaction."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from northstar_pipeline.model.datasets import Published, Stamp
from northstar_pipeline.model.errors import PassingError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.warehouses.postgres.tables import lock_for_writing
from northstar_pipeline.warehouses.remote.marks import OwnerMark, target_of
from northstar_pipeline.warehouses.remote.staging import claim, own_mark

if TYPE_CHECKING:
    from northstar_pipeline.warehouses.remote.patching import Patch


class PatchedInPlace:
    """`relation` names the rows that the replica will have."""

    def __init__(self, patch: "Patch") -> None:
        self._patch, session, dataset = patch, patch.session, patch.dataset
        self._table = session.path(target_of(dataset))
        self.columns = dataset.columns
        kept = patch.kept(dataset.name.ref.sql(session.dialect), patch.gone.relation)
        self.relation = f"({kept} UNION ALL SELECT {', '.join(patch.names)} FROM {patch.arriving.relation}) AS patched"
        [(staying,)] = session.run(
            f"SELECT count(*) FROM ({patch.kept(self._table, session.path(patch.gone.location))}) k"
        )
        self.rows: int = staying + patch.arriving.rows

    def publish(self, stamp: Stamp, keep: Collection[int] = ()) -> Published:
        patch, names = self._patch, ", ".join(self._patch.names)
        session, dataset, target = patch.session, patch.dataset, target_of(patch.dataset)
        gone, arriving = session.path(patch.gone.location), session.path(patch.arriving.location)
        with session.atomically():
            claim(session, dataset, view=False)
            lock_for_writing(session, target)
            mark = own_mark(session.find(target), dataset)
            session.run(f"DELETE FROM ONLY {self._table} AS held USING {gone} AS gone WHERE {patch.match}")
            session.run(f"INSERT INTO {self._table} ({names}) SELECT {names} FROM {arriving}")
            [(held,)] = session.run(f"SELECT count(*) FROM {self._table}")
            if (mark and mark.stamp, held) != (dataset.stamp_id, self.rows):
                raise PassingError(
                    f"{target} does not hold the rows that were delivered, so it is left as it is. "
                    "Run " + Remedy.REBUILD(dataset.name) + " to deliver it whole."
                )
            session.put_mark(target, OwnerMark.of(dataset, stamp, session.owner, rows=self.rows))
        return Published(stamp, self.columns, self.rows)
