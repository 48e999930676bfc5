"""One DuckDB connection over pinned inputs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from northstar_pipeline.lake import erasure, staging
from northstar_pipeline.lake.commits import TableUpdate
from northstar_pipeline.lake.destination import Destination
from northstar_pipeline.lake.failures import Budget, engine_errors, storage_errors
from northstar_pipeline.lake.interrupts import interruptible
from northstar_pipeline.lake.snapshots import Contents
from northstar_pipeline.lake.staging import LakeStaged, Subquery
from northstar_pipeline.lake.staging_area import StagingArea
from northstar_pipeline.lake.statements import subquery
from northstar_pipeline.lake.storage import Disk
from northstar_pipeline.model.datasets import Published
from northstar_pipeline.model.errors import PermissionDeniedError
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.model.tables import Column, Rows

if TYPE_CHECKING:
    import pyarrow as pa

_STREAM_CELLS = 200_000
_ARROW_ROWS = 65_536


class LakeConnection:
    dialect = "duckdb"

    def __init__(
        self,
        engine: DuckDBPyConnection,
        scratch: Path,
        budget: Budget,
        destination: Destination | None,
        *,
        trusted: bool,
        closing: ExitStack,
    ) -> None:
        self.duckdb = engine
        self.scratch = scratch
        self._budget = budget
        self._destination = destination
        self._trusted = trusted
        self._closing = closing
        self._area = StagingArea(engine, scratch, budget)
        closing.enter_context(interruptible(engine))

    def describe(self, sql: str) -> tuple[Column, ...]:
        with engine_errors(self._budget):
            return self._describe(subquery(self.duckdb, sql))

    def fetch(self, sql: str, limit: int | None = None) -> Rows:
        with engine_errors(self._budget):
            source = subquery(self.duckdb, sql)
            result = self.duckdb.execute(f"SELECT * FROM {source}" + ("" if limit is None else f" LIMIT {limit + 1}"))
            columns = _columns(result)
            rows = result.fetchall()
            return Rows(self._as_written(columns, source), rows[:limit], limit is not None and len(rows) > limit)

    def stream(self, sql: str) -> Iterator[Rows]:
        with engine_errors(self._budget):
            cursor = self._cursor()
            source = subquery(self.duckdb, sql)
            columns = self._as_written(_columns(cursor.execute(f"SELECT * FROM {source}")), source)
            size = max(1, _STREAM_CELLS // len(columns))
            yield Rows(columns, cursor.fetchmany(size))
            while rows := cursor.fetchmany(size):
                yield Rows(columns, rows)

    def arrow(self, sql: str) -> "pa.RecordBatchReader":
        """On a trusted connection it sees registered objects, and must be read to its end before the next query."""
        import pyarrow as pa

        with engine_errors(self._budget):
            engine = self.duckdb if self._trusted else self._cursor()
            reader = engine.sql(f"SELECT * FROM {subquery(engine, sql)}").to_arrow_reader(_ARROW_ROWS)

        def batches() -> Iterator[pa.RecordBatch]:
            with engine_errors(self._budget):
                yield from reader

        return pa.RecordBatchReader.from_batches(reader.schema, batches())

    def temporary_table(self, sql: str) -> str:
        """Keep a query's rows until the connection closes, and return the table's name. They spill to disk."""
        # Cursors would not see a TEMP table.
        name = f"memory.main.{self._area.new_name()}"
        with engine_errors(self._budget):
            self.duckdb.execute(f"CREATE TABLE {name} AS SELECT * FROM {subquery(self.duckdb, sql)}")
        return name

    def view(self, sql: str) -> str:
        """Name a relation over a query."""
        name = self._area.new_name()
        with engine_errors(self._budget):
            self.duckdb.execute(f"CREATE VIEW {name} AS SELECT * FROM {subquery(self.duckdb, sql)}")
        return name

    @contextmanager
    def rebound(self, ref: Ref, relation: str) -> Iterator[None]:
        """Let an input's name stand for another relation, within the block."""
        aside, schema = self._area.new_name(), quote_name(ref.schema)
        with engine_errors(self._budget):
            self.duckdb.execute(
                f"ALTER VIEW {ref.sql()} RENAME TO {aside}; CREATE VIEW {ref.sql()} AS SELECT * FROM {relation}"
            )
        try:
            yield
        finally:
            with engine_errors(self._budget):
                self.duckdb.execute(
                    f"DROP VIEW {ref.sql()}; ALTER VIEW {schema}.{aside} RENAME TO {quote_name(ref.name)}"
                )

    def write_file(self, sql: str) -> Path:
        """Write a query's rows to a plain Parquet file, which lasts as long as the connection."""
        path = self.scratch / f"{self._area.new_name()}.parquet"
        with engine_errors(self._budget):
            self.duckdb.execute(
                f"COPY (SELECT * FROM {subquery(self.duckdb, sql)}) TO {quote_text(str(path))} "
                "(FORMAT parquet, COMPRESSION snappy, DICTIONARY_SIZE_LIMIT 0, WRITE_BLOOM_FILTER false)"
            )
        return path

    def borrow_file(self, path: Path) -> Path | None:
        """Give a file of this machine a second name, which the connection may read. None if there is no such file."""
        borrowed = self.scratch / f"{self._area.new_name()}.parquet"
        with storage_errors():
            try:
                Disk().put(str(path), str(borrowed))
            except FileNotFoundError:
                return None
        return borrowed

    def head(self) -> str | None:
        """Name a relation over the published rows of the table that is being built. None if it has none yet."""
        with engine_errors(self._budget):
            contents = self.head_contents()
            return self._area.view(contents) if contents else None

    def head_contents(self) -> Contents | None:
        """The files of those rows, for another engine to read."""
        return self._building.head(self._building.load())

    def stage(self, sql: str, *, partition_by: str | None = None) -> LakeStaged:
        """Stage a query's rows in place of the table's."""
        with engine_errors(self._budget):
            return self._staged(staging.replacement(self._area, self._building, self._subquery(sql), partition_by))

    def merge(
        self, added_sql: str | None, removed_sql: str | None, key: Sequence[str] | None, partition_by: str | None = None
    ) -> LakeStaged:
        """Stage the table's rows, less the removed ones, followed by the added ones.

        With a key, every row goes that matches a removed row on it, and NULL matches NULL. With none, each removed row
        takes out one row that equals it in all of its columns. Only the files that hold such rows are rewritten.
        """
        with engine_errors(self._budget):
            added, removed = (None if sql is None else self._subquery(sql) for sql in (added_sql, removed_sql))
            return self._staged(
                staging.merge(
                    self._area, self._building, added=added, removed=removed, key=key, partition_by=partition_by
                )
            )

    def restage(self, published: Published) -> LakeStaged:
        """Stage a saved candidate, or an earlier snapshot of the table, without copying or computing a row."""
        with engine_errors(self._budget):
            return self._staged(staging.restoration(self._area, self._building, published))

    def erase(self, columns: Mapping[int, frozenset[str]]) -> tuple[dict[int, int], str]:
        """Copy earlier snapshots with these columns emptied. Returns the copies' ids, and the new metadata file."""
        with engine_errors(self._budget):
            return erasure.erase(self._area, self._building, columns)

    @property
    def _building(self) -> Destination:
        if self._destination is None:
            raise PermissionDeniedError("This connection only reads. Connect with the dataset that is being built.")
        return self._destination

    def _subquery(self, sql: str) -> Subquery:
        source = subquery(self.duckdb, sql)
        return Subquery(source, self._describe(source))

    def _staged(self, change: TableUpdate) -> LakeStaged:
        return LakeStaged(self._area.view(change.contents), change, self._area, self._area.view)

    def _cursor(self) -> DuckDBPyConnection:
        """A second line to the same database, so that other queries can run while a result is being read."""
        cursor = self.duckdb.cursor()
        self._closing.callback(cursor.close)
        self._closing.enter_context(interruptible(cursor))
        return cursor

    def _describe(self, source: str) -> tuple[Column, ...]:
        return tuple(Column(row[0], row[1]) for row in self.duckdb.execute(f"DESCRIBE {source}").fetchall())

    def _as_written(self, columns: tuple[Column, ...], source: str) -> tuple[Column, ...]:
        """Selecting from a subquery renames its second `a` to `a_1`."""
        names = {column.name.lower() for column in columns}
        parts = (name.rpartition("_") for name in names)
        return self._describe(source) if any(stem in names and end.isdigit() for stem, _, end in parts) else columns


def _columns(result: DuckDBPyConnection) -> tuple[Column, ...]:
    return tuple(Column(column[0], str(column[1])) for column in result.description)
