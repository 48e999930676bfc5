"""A connection whose queries DuckDB binds and Spark runs."""

import glob
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.failures import Budget, engine_errors, storage_errors
from northstar_pipeline.lake.layout import Layout
from northstar_pipeline.lake.scans import scan_sql
from northstar_pipeline.lake.snapshots import Contents
from northstar_pipeline.lake.staging import LakeStaged
from northstar_pipeline.lake.statements import subquery
from northstar_pipeline.lake.types import refuse_repeats
from northstar_pipeline.model.datasets import Published
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.model.tables import Column, Rows
from northstar_pipeline.warehouses.spark.exchange import Exchange, Written
from northstar_pipeline.warehouses.spark.files import table_files
from northstar_pipeline.warehouses.spark.jobs import ParquetField, SparkJob
from northstar_pipeline.warehouses.spark.planner import SparkPlanner
from northstar_pipeline.warehouses.spark.translation.relations import TranslatedQuery
from northstar_pipeline.warehouses.spark.translation.types import spark_type

_PARTITION = "_ns_partition"


class SparkConnection:
    """Runs queries on Spark. `local` is DuckDB on the same data, and reads what executors write to `exchange`."""

    dialect = "duckdb"

    def __init__(
        self,
        local: LakeConnection,
        planner: SparkPlanner,
        budget: Budget,
        exchange: Exchange,
        run: Callable[[SparkJob], None],
    ) -> None:
        self.local = local
        self._planner = planner
        self._budget = budget
        self._exchange = exchange
        self._run = run
        self._jobs = count(1)

    def describe(self, sql: str) -> tuple[Column, ...]:
        """Return the columns, and refuse what `stage` would, without starting Spark. Users' queries start here."""
        columns = self._planner.describe(sql)
        with engine_errors(self._budget):
            self._planner.translate(sql)
        return columns

    def fetch(self, sql: str, limit: int | None = None) -> Rows:
        with self._answer(sql, None if limit is None else limit + 1) as (columns, query):
            return replace(self.local.fetch(query, limit), columns=columns)

    def stream(self, sql: str) -> Iterator[Rows]:
        with self._answer(sql, None) as (columns, query):
            yield from (replace(batch, columns=columns) for batch in self.local.stream(query))

    def stage(self, sql: str, *, partition_by: str | None = None) -> LakeStaged:
        refuse_repeats(self._planner.describe(sql))
        with engine_errors(self._budget):
            source = subquery(self.local.duckdb, sql)
            relation, scans = self._planner.translate(sql)
        # Staging no rows gives the layout and the change that DuckDB's own rows would have had.
        empty = self.local.stage(f"SELECT * FROM {source} LIMIT 0", partition_by=partition_by)
        layout, folder = empty.contents.layout, self._new_folder()
        fields = tuple(
            ParquetField(field.name, spark_type(column.type), field.field_id)
            for field, column in zip(layout.schema.fields, layout.columns, strict=True)
        )
        keys = _partition_keys(relation, layout)
        written = self._write(
            SparkJob(_select(relation, fields, keys), scans, fields, folder, _PARTITION if keys else None)
        )
        with engine_errors(self._budget):
            contents = Contents(layout, table_files(self._exchange.store, written, layout))
            return LakeStaged(self._view(contents), replace(empty.change, contents=contents), empty.area, self._view)

    def restage(self, published: Published) -> LakeStaged:
        """Stage a saved candidate or an earlier snapshot. Spark does no work, and can read the result."""
        staged = self.local.restage(published)
        with engine_errors(self._budget):
            return replace(staged, relation=self._view(staged.contents), view=self._view)

    def head(self) -> str | None:
        """Name a relation over the published rows of the table that is being built. None if it has none yet."""
        with engine_errors(self._budget):
            contents = self.local.head_contents()
            return self._view(contents) if contents else None

    def _view(self, contents: Contents) -> str:
        """Name a relation over these files, which both Spark and the local connection can read."""
        name = self._planner.stand_in(contents)
        self.local.duckdb.execute(f"CREATE VIEW {name} AS {scan_sql(contents)}")
        return name

    @contextmanager
    def _answer(self, sql: str, limit: int | None) -> Iterator[tuple[tuple[Column, ...], str]]:
        """Have Spark write the answer to files, and yield DuckDB's query over them, for the usual Python values."""
        columns, folder = self._planner.describe(sql), self._new_folder()
        with engine_errors(self._budget):
            relation, scans = self._planner.translate(sql, measuring=True)
        fields = tuple(ParquetField(f"c{n}", spark_type(column.type), n) for n, column in enumerate(columns, start=1))
        query = _select(relation, fields) + ("" if limit is None else f" LIMIT {limit}")
        job = SparkJob(query, scans, fields, folder)
        try:
            paths = ", ".join(quote_text(glob.escape(path)) for path, _ in self._write(job))
            nothing = f"(SELECT {', '.join(f'NULL AS {field.name}' for field in fields)} WHERE false)"
            rows = f"read_parquet([{paths}], hive_partitioning = false)" if paths else nothing
            values = (f"CAST({quote_name(f.name)} AS {column.type})" for f, column in zip(fields, columns, strict=True))
            yield columns, f"SELECT {', '.join(values)} FROM {rows}"
        finally:
            with storage_errors():
                self._exchange.discard(job)

    def _write(self, job: SparkJob) -> list[Written]:
        with storage_errors():
            job = self._exchange.reachable(job)
        self._run(job)
        with storage_errors():
            return self._exchange.written(job)

    def _new_folder(self) -> str:
        return f"{self._exchange.folder}/spark_{next(self._jobs)}"


def _select(relation: TranslatedQuery, fields: Sequence[ParquetField], more: Sequence[str] = ()) -> str:
    values = (f"CAST({name} AS {field.type})" for name, field in zip(relation.columns, fields, strict=True))
    return f"SELECT {', '.join([*values, *more])} FROM {relation.source}"


def _partition_keys(relation: TranslatedQuery, layout: Layout) -> list[str]:
    if layout.partition_source is None:
        return []
    day = f"CAST({relation.columns[layout.schema.fields.index(layout.partition_source)]} AS DATE)"
    return [f"(year({day}) - 1970) * 12 + month({day}) - 1"]
