"""Running queries that name datasets, in a warehouse that knows only tables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import TYPE_CHECKING

from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import PassingError, PermissionDeniedError, SqlError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.tables import Column, Rows
from northstar_pipeline.queries.binding import bind
from northstar_pipeline.warehouses.remote.marks import target_of
from northstar_pipeline.warehouses.remote.session import WarehouseSession
from northstar_pipeline.warehouses.remote.staging import StagedTable, prepare_target

if TYPE_CHECKING:
    import pyarrow as pa


class RemoteConnection:
    def __init__(
        self, open_session: Callable[[], WarehouseSession], inputs: Sequence[Input], building: Dataset | None = None
    ) -> None:
        self._open_session = open_session
        self._inputs = inputs
        self._building = building
        self._staged: list[StagedTable] = []
        self.session = open_session()
        self.dialect = self.session.dialect

    def describe(self, sql: str) -> tuple[Column, ...]:
        return self.session.describe(self.bound(sql))

    def fetch(self, sql: str, limit: int | None = None) -> Rows:
        bound = self.bound(sql)
        columns = self.session.describe(bound)
        enough = None if limit is None else limit + 1
        with closing(self.session.read(bound, enough)) as batches:
            rows = list(islice(chain.from_iterable(batches), enough))
        self._confirm(bound, columns)
        return Rows(columns, rows[:limit], truncated=len(rows) == enough)

    def stream(self, sql: str) -> Iterator[Rows]:
        bound = self.bound(sql)
        columns = self.session.describe(bound)
        empty = True
        # A driver's connection is busy until its last row is read, so a stream gets one of its own.
        with closing(self._open_session()) as session, closing(session.read(bound)) as batches:
            for batch in batches:
                empty = False
                yield Rows(columns, list(batch))
        self._confirm(bound, columns)
        if empty:
            yield Rows(columns, [])

    def stage(self, sql: str) -> StagedTable:
        bound = self.bound(sql)
        stored_columns(type(self.session), self.session.describe(bound))
        staged = self.begin_staging()
        self.session.create_table_as(staged.location, bound)
        staged.measure()
        return staged

    def stage_batches(self, columns: Sequence[Column], batches: "pa.RecordBatchReader") -> StagedTable:
        """Stage rows from the lake, whose `columns` have DuckDB's types."""
        from northstar_pipeline.warehouses.remote.replicas import replica_batches, replica_columns

        engine = type(self.session)
        stored, staged = replica_columns(engine, columns), self.begin_staging()
        self.session.create_table(staged.location, stored)
        self.session.load(staged.location, replica_batches(engine, columns, batches))
        staged.measure()
        return staged

    def begin_staging(self) -> StagedTable:
        if self._building is None:
            raise PermissionDeniedError("This connection is read-only. Open one that is building a dataset.")
        prepare_target(self.session, self._building, view=False)
        self._staged.append(StagedTable(self.session, self._building))
        return self._staged[-1]

    def bound(self, sql: str) -> str:
        staged = {table.ref: self.session.path(table.location) for table in self._staged}
        return bind(sql, self.dialect, _relations(self._inputs, self.dialect) | staged)

    def close(self) -> None:
        with closing(self.session):
            for staged in self._staged:
                staged.discard()

    def _confirm(self, bound: str, columns: Sequence[Column]) -> None:
        """Refuse rows whose `SELECT *` was rebuilt after it was described, which would put values under wrong names."""
        if "*" in bound and [c.name for c in self.session.describe(bound)] != [c.name for c in columns]:
            raise PassingError("A table's columns changed while it was being read. Run the query again.")


def stored_columns(engine: type[WarehouseSession], columns: Sequence[Column]) -> tuple[Column, ...]:
    stored: dict[str, Column] = {}
    for column in columns:
        engine.check_name(column.name, is_column=True)
        if column.name.lower() in stored:
            raise SqlError(f"The query has two columns named {column.name}. Rename one with AS.")
        stored_type = engine.stored_type(column.type)
        if stored_type is None:
            raise SqlError(
                f"{engine.title} cannot store column {column.name}, whose type is {column.type}. "
                "Cast it to a type that a table can have."
            )
        stored[column.name.lower()] = Column(column.name, stored_type)
    return tuple(stored.values())


def _relations(inputs: Sequence[Input], dialect: str) -> dict[Ref, str]:
    return {
        source.ref: target_of(source.dataset).sql(dialect)
        if source.sql is None
        else f"({bind(source.sql, dialect, _relations(source.inputs, dialect))}\n)"
        for source in inputs
    }
