"""The warehouse protocol, over any adapter's session."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.database_url import DatabaseUrl
from northstar_pipeline.model.datasets import Dataset, Kind, Published, Stamp
from northstar_pipeline.model.errors import SqlError, TargetError, UpstreamChangeError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.lake_settings import Limits
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.ownership import Owner
from northstar_pipeline.model.secrets import expand
from northstar_pipeline.model.tables import BOOKKEEPING_PREFIX, Column
from northstar_pipeline.warehouses.protocol import Connection, Staged
from northstar_pipeline.warehouses.remote import views
from northstar_pipeline.warehouses.remote.connection import RemoteConnection, stored_columns
from northstar_pipeline.warehouses.remote.marks import OwnerMark, target_of
from northstar_pipeline.warehouses.remote.session import WarehouseSession
from northstar_pipeline.warehouses.remote.staging import (
    claim,
    is_anothers,
    own_mark,
    prepare_target,
    sweep,
)

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class SqlWarehouse:
    """Holds no connection between calls, so threads may share it, and a retry starts afresh."""

    name: str
    url: str = field(repr=False)
    limits: Limits
    engine: type[WarehouseSession]
    owner: Owner

    @property
    def dialect(self) -> str:
        return self.engine.dialect

    def connect(self, inputs: Sequence[Input], building: Dataset | None = None) -> closing[RemoteConnection]:
        return closing(RemoteConnection(partial(self._session, writes=building is not None), inputs, building))

    def stored_columns(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        return stored_columns(self.engine, columns)

    def check_rights(self, dataset: Dataset, inputs: Sequence[Input]) -> list[Problem]:
        external = dataset.kind is Kind.EXTERNAL
        with closing(self._session(writes=not external)) as session:
            if locked_out := session.missing_entry_rights():
                return locked_out
            if external:
                return session.missing_read_rights(target_of(dataset))
            try:
                claim(session, dataset, dataset.view)
            except TargetError as refusal:
                problems = [Problem("target", str(refusal))]
            else:
                problems = session.missing_write_rights(target_of(dataset), dataset.view)
            for source in _built_sources(inputs):
                problems += session.missing_read_rights(source)
        return list({problem.statement or problem.message: problem for problem in problems}.values())

    def publish_view(self, dataset: Dataset, sql: str, inputs: Sequence[Input], stamp: Stamp) -> Published:
        target = target_of(dataset)
        with self.connect(inputs, dataset) as connection:
            session, bound = connection.session, connection.bound(sql)
            self.stored_columns(session.describe(bound))
            prepare_target(session, dataset, view=True)
            views.put_view(session, target, bound, OwnerMark.of(dataset, stamp, self.owner, sql=bound))
            return Published(stamp, session.columns_of(target), None)

    def failing_when(self, sql: str, repeats: str) -> str:
        return views.failing_when(self.engine, sql, repeats)

    def unique_keys(self, table: Target) -> list[list[str]]:
        with closing(self._session(writes=False)) as session:
            return session.unique_keys(table)

    def hold_view(self, dataset: Dataset) -> None:
        target = target_of(dataset)
        with closing(self._session(writes=True)) as session:
            mark = own_mark(session.find(target), dataset)
            if mark and not is_anothers(session, mark, dataset):
                views.hold(session, target, mark)

    def recover(self, dataset: Dataset) -> Published | None:
        target = target_of(dataset)
        with closing(self._session(writes=True)) as session:
            found = session.find(target)
            mark = own_mark(found, dataset)
            if not is_anothers(session, mark, dataset):
                sweep(session, dataset)
            if found is None or mark is None:
                return None
            try:
                columns = session.columns_of(target)
            except (SqlError, UpstreamChangeError):
                if not found.is_view:
                    raise
                # A view whose input changed cannot be described, yet it is still what was published.
                columns = dataset.columns
            return Published(mark.stamp_for(dataset), columns, mark.rows)

    def drop(self, dataset: Dataset) -> None:
        target = target_of(dataset)
        with closing(self._session(writes=True)) as session:
            found = session.find(target)
            if is_anothers(session, mark := own_mark(found, dataset), dataset):
                return
            sweep(session, dataset)
            if found and mark:
                views.drop(session, target, found.is_view)

    def take_over(self, dataset: Dataset) -> bool:
        target = target_of(dataset)
        with closing(self._session(writes=True)) as session:
            mark = own_mark(session.find(target), dataset)
            if mark is None or not is_anothers(session, mark, dataset):
                return False
            mark = replace(mark, owner=self.owner.id)
            if mark.sql:
                views.put_view(session, target, mark.sql, mark)
            else:
                session.put_mark(target, mark)
        return True

    def default_target(self, schema: str, table: str) -> Target:
        return Target(self.engine.fold(schema), self.engine.fold(table))

    def list_schemas(self) -> list[str]:
        with closing(self._session(writes=False)) as session:
            return sorted(session.schemas())

    def list_tables(self, schema: str) -> list[Target]:
        with closing(self._session(writes=False)) as session:
            stored = schema if session.has_schema(schema) else session.fold(schema)
            names = session.tables_in(stored)
        return [Target(stored, name) for name in sorted(names) if not name.lower().startswith(BOOKKEEPING_PREFIX)]

    def inspect(self, target: Target) -> tuple[Column, ...] | None:
        with closing(self._session(writes=False)) as session:
            if session.find(target):
                return session.columns_of(target)
            # MySQL and ClickHouse hide a table from an account that may not read it, and say so only when it is read.
            with suppress(SqlError, UpstreamChangeError):
                session.columns_of(target)
            return None

    def stamp_at(self, dataset: Dataset) -> str | None:
        with closing(self._session(writes=False)) as session:
            found = session.find(target_of(dataset))
        if found is None:
            return None
        mark = own_mark(found, dataset)
        return mark.stamp if mark else ""

    def identity(self, target: Target) -> str | None:
        if not self.engine.views_follow_renames:
            return None
        with closing(self._session(writes=False)) as session:
            found = session.find(target)
        return found.id if found else None

    def check_delivery(self, columns: Sequence[Column]) -> list[Problem]:
        from northstar_pipeline.warehouses.remote.replicas import replica_columns

        try:
            replica_columns(self.engine, columns)
        except TargetError as refusal:
            return [Problem("target", str(refusal))]
        return []

    @contextmanager
    def deliver(
        self, dataset: Dataset, columns: Sequence[Column], batches: "pa.RecordBatchReader"
    ) -> Iterator[tuple[Connection, Staged]]:
        with self.connect([Input(dataset.name.ref, dataset)], dataset) as connection:
            yield connection, connection.stage_batches(columns, batches)

    def _session(self, writes: bool) -> WarehouseSession:
        seconds = self.limits.build_seconds if writes else self.limits.query_seconds
        return self.engine(DatabaseUrl.parse(expand(self.url), f"warehouse {self.name}"), seconds, writes, self.owner)


def _built_sources(inputs: Sequence[Input]) -> Iterator[Target]:
    for source in inputs:
        if source.sql is None:
            yield target_of(source.dataset)
        else:
            yield from _built_sources(source.inputs)
