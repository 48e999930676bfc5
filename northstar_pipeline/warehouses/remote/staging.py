"""A dataset's next table: written beside its target under a name of its own, and swapped in."""

import logging
import secrets
from collections.abc import Collection

from northstar_pipeline.model.datasets import Dataset, Published, Stamp
from northstar_pipeline.model.errors import NorthstarError, SqlError, TargetError
from northstar_pipeline.model.hashing import hash_text
from northstar_pipeline.model.names import Ref, Target
from northstar_pipeline.model.ownership import TAKE_OVER
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.tables import BOOKKEEPING_PREFIX, Column
from northstar_pipeline.warehouses.remote import views
from northstar_pipeline.warehouses.remote.marks import OwnerMark, target_of
from northstar_pipeline.warehouses.remote.session import Relation, WarehouseSession

_log = logging.getLogger(__name__)


class StagedTable:
    """SQL names it by `ref`, which follows the rows to the target when they are published."""

    rewritten = None

    def __init__(self, session: WarehouseSession, dataset: Dataset) -> None:
        self._session = session
        self._dataset = dataset
        name = staging_prefix(dataset) + secrets.token_hex(4)
        self._staging = Target(target_of(dataset).schema, session.fold(name))
        self.location = self._staging
        self.ref = Ref(dataset.name.layer.value, name)
        self.relation = self.ref.sql(session.dialect)
        self.columns: tuple[Column, ...] = ()
        self.rows = 0

    def measure(self) -> None:
        self.columns = self._session.columns_of(self._staging)
        self.rows = int(self._session.run(f"SELECT count(*) FROM {self._session.path(self._staging)}")[0][0])

    def publish(self, stamp: Stamp, keep: Collection[int] = ()) -> Published:
        """Swap the rows in. `keep` is ignored, as a warehouse keeps no earlier states."""
        session, target = self._session, target_of(self._dataset)
        with session.atomically():
            replaces = claim(session, self._dataset, view=False)
            old = session.columns_of(target) if replaces else ()
            with views.changing(session, target, old, self.columns):
                self._swap(OwnerMark.of(self._dataset, stamp, session.owner, rows=self.rows), replaces)
        self.location = target
        return Published(stamp, session.columns_of(target), self.rows)

    def discard(self) -> None:
        try:
            self._session.drop(self._staging)
        except NorthstarError as error:
            # Raising would hide the build's own outcome, and the next build sweeps the table anyway.
            _log.warning("%s is left for the next build to drop. %s", self._staging, error)

    def _swap(self, mark: OwnerMark, replaces: bool) -> None:
        target = target_of(self._dataset)
        try:
            self._session.swap(self._staging, target, mark, replaces)
        except SqlError as error:
            # The query has run by now, so the fault lies with something attached to the table.
            raise TargetError(f"{target} could not take the new rows. " + str(error)) from error


def staging_prefix(dataset: Dataset) -> str:
    identity = repr((dataset.name.project, str(dataset.name), str(target_of(dataset))))
    return f"{BOOKKEEPING_PREFIX}{hash_text(identity)[:16]}_"


def sweep(session: WarehouseSession, dataset: Dataset) -> None:
    schema, prefix = target_of(dataset).schema, staging_prefix(dataset)
    for name in session.tables_in(schema):
        if name.lower().startswith(prefix):
            session.drop_leftover(Target(schema, name))


def own_mark(found: Relation | None, dataset: Dataset) -> OwnerMark | None:
    mark = OwnerMark.read(found.comment, target_of(dataset)) if found else None
    return mark if mark and mark.is_of(dataset) else None


def is_anothers(session: WarehouseSession, mark: OwnerMark | None, dataset: Dataset) -> bool:
    """Return whether another workspace built this dataset at the target."""
    return mark is not None and not session.owner.owns(mark.owner, dataset, mark.stamp)


def claim(session: WarehouseSession, dataset: Dataset, view: bool) -> bool:
    """Refuses a target that is not the dataset's to write, and says whether an earlier build is there."""
    target = target_of(dataset)
    session.check_name(target.schema)
    session.check_name(target.table)
    found = session.find(target)
    if found is None:
        return False
    if own_mark(found, dataset) is None:
        other = OwnerMark.read(found.comment, target)
        whose = "Northstar built it for another dataset" if other else "Northstar did not create it"
        raise TargetError(
            f"{target} already exists in {session.address.owner}, and {whose}, so it is left alone. "
            "Choose another target, or have its owner drop it."
        )
    if is_anothers(session, own_mark(found, dataset), dataset):
        raise TargetError(
            f"{target} in {session.address.owner} was built by another workspace, such as the one that this was "
            f"copied or cloned from, so it is left alone. Choose another target or warehouse. "
            + TAKE_OVER
            + " For this table alone: "
            + Remedy.TAKE_OVER_TABLE(dataset.name, target.sql("postgres"))
        )
    if found.is_view != view:
        raise TargetError(
            f"{target} was built as a {'view' if found.is_view else 'table'}, and cannot change its kind. "
            "Choose another target, or drop it first."
        )
    return True


def prepare_target(session: WarehouseSession, dataset: Dataset, view: bool) -> None:
    schema = target_of(dataset).schema
    if not claim(session, dataset, view) and not session.has_schema(schema):
        session.create_schema(schema)
