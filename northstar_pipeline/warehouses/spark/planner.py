"""DuckDB binds each query over empty stand-ins of the tables. That settles every name, type and implicit cast."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from northstar_pipeline.lake.binding import Binder
from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.snapshots import Contents
from northstar_pipeline.lake.statements import subquery
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.warehouses.spark.jobs import ParquetField, ParquetScan
from northstar_pipeline.warehouses.spark.refusals import UntranslatableError
from northstar_pipeline.warehouses.spark.translation.expressions import Expressions
from northstar_pipeline.warehouses.spark.translation.plans import PlanTranslator
from northstar_pipeline.warehouses.spark.translation.relations import TranslatedQuery
from northstar_pipeline.warehouses.spark.translation.types import scanned_type, spark_type
from northstar_pipeline.warehouses.spark.translation.vocabulary import refuse_unknown_parts


class SparkPlanner:
    """Binds and translates queries. `empty` is a connection of its own, without inputs."""

    def __init__(self, empty: LakeConnection, read: Callable[[Dataset], Contents]) -> None:
        self.describe = empty.describe
        self._engine = engine = empty.duckdb
        self._read = read
        self._tables: dict[str, Contents] = {}
        self._expressions = Expressions(cache(lambda sql: engine.execute(f"SELECT {sql}").fetchall()[0][0]))

    def bind(self, inputs: Sequence[Input]) -> None:
        Binder(self._engine, self._read).bind([self._over_stand_ins(entry) for entry in inputs])

    def stand_in(self, contents: Contents) -> str:
        """The name under which queries read these files."""
        name = f"_ns_table_{len(self._tables)}"
        columns = ", ".join(f"{quote_name(column.name)} {column.type}" for column in contents.layout.columns)
        self._engine.execute(f"CREATE TABLE {name} ({columns})")
        self._tables[name] = contents
        return name

    def translate(self, sql: str, *, measuring: bool = False) -> tuple[TranslatedQuery, tuple[ParquetScan, ...]]:
        """Translate a query. With `measuring`, the query may take any rows as a sample, and may estimate."""
        for column in self.describe(sql):
            spark_type(column.type)
        query = f"SELECT * FROM {subquery(self._engine, sql)}"
        [(text,)] = self._engine.execute("SELECT json_serialize_plan(?, optimize := false)", [query]).fetchall()
        bound = json.loads(text)
        if bound["error"] or len(bound["plans"]) != 1:
            raise UntranslatableError("this form of query, such as a PIVOT without its list of values,")
        plans = PlanTranslator(replace(self._expressions, measuring=measuring), self._tables)
        relation = plans.relation(bound["plans"][0])
        refuse_unknown_parts(bound["plans"][0])
        return relation, tuple(self._scan(name, ids) for name, ids in plans.fields_read.items())

    def _scan(self, name: str, ids: set[int]) -> ParquetScan:
        layout = self._tables[name].layout
        fields = [
            ParquetField(field.name, scanned_type(column.type), field.field_id)
            for field, column in zip(layout.schema.fields, layout.columns, strict=True)
            if field.field_id in ids
        ]
        # A count reads no column, but a schema needs one. No file has this id.
        fields = fields or [ParquetField("_ns_none", "INT", 0)]
        return ParquetScan(name, tuple(fields), tuple(file.path for file in self._tables[name].files))

    def _over_stand_ins(self, entry: Input) -> Input:
        if entry.sql is not None:
            return replace(entry, inputs=tuple(map(self._over_stand_ins, entry.inputs)))
        return replace(entry, sql=f"SELECT * FROM memory.main.{self.stand_in(self._read(entry.dataset))}")
