"""A table or view that a SELECT makes from other datasets in its warehouse."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from northstar_pipeline.model.datasets import Dataset, Definition
from northstar_pipeline.model.errors import NorthstarError, SqlError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import is_nested
from northstar_pipeline.refresh.job import Candidate, Goal, Job, Recipe
from northstar_pipeline.refresh.kinds.base import ELSEWHERE, DatasetKind
from northstar_pipeline.warehouses.protocol import Connection, Warehouse
from northstar_pipeline.warehouses.reading import as_relation, is_duckdb
from northstar_pipeline.workspace.workspace import Workspace


class QueryKind(DatasetKind):
    caption = "Table"
    has_query = True
    may_be_view = True

    def description(self, dataset: Dataset) -> str:
        return "A query, computed when it is read." if dataset.view else "The stored result of a query."

    def define(
        self, workspace: Workspace, dataset: Dataset, given: Definition, waivers: tuple[str, ...]
    ) -> tuple[Dataset, Definition]:
        from northstar_pipeline.queries.guard import analyse

        query = analyse(given.sql, workspace.warehouse(dataset.name.warehouse).dialect)
        return replace(dataset, refs=query.refs, reads_clock=query.reads_clock), given

    def recipe(self, job: Job) -> Recipe | None:
        return Recipe(job.definition.sql) if job.definition and not job.dataset.view else None

    @contextmanager
    def stage(self, job: Job) -> Iterator[Candidate]:
        from northstar_pipeline.queries.definition import require_unchanged_inputs, retraced, traced
        from northstar_pipeline.queries.guard import analyse

        dataset, inputs, definition = job.dataset, job.inputs, job.definition
        assert definition is not None
        warehouse = job.workspace.compute(dataset)
        # A new version may have been planned on drafts, so its first build settles the types that it is accepted on.
        if not job.is_edit or (job.goal is Goal.PUBLISH and _was_tried(job)):
            require_unchanged_inputs(str(dataset.name), definition, warehouse.dialect, inputs)
        sql = analyse(definition.sql, warehouse.dialect).text
        with _rows(job, warehouse, sql) as candidate:
            trace = traced if job.is_edit else retraced
            yield candidate.assessed(definition=trace(definition, warehouse.dialect, inputs, candidate.columns))

    def explain(self, workspace: Workspace, dataset: Dataset, error: NorthstarError) -> str:
        """Add the next step to an engine's error, which says only what is wrong."""
        if not isinstance(error, SqlError):
            return str(error)
        said = str(error) + ("" if str(error).endswith(".") else ".")
        return said + f" Correct {workspace.sql_path(dataset)}, or run " + Remedy.REPAIR(dataset.name) + "."


@contextmanager
def _rows(job: Job, warehouse: Warehouse, sql: str) -> Iterator[Candidate]:
    dataset, is_written = job.dataset, _is_written(job)
    if is_written and warehouse is job.workspace.lake:
        from northstar_pipeline.refresh.incremental.following import Following
        from northstar_pipeline.refresh.incremental.results import stage_result

        following = Following.of(job, Recipe(sql))
        with following.connect() as lake:
            yield stage_result(following, lake, sql)
        return
    with warehouse.connect([*job.inputs, *_head(dataset)], building=dataset if is_written else None) as connection:
        if is_written:
            yield Candidate.of(connection, connection.stage(sql)).built_whole(ELSEWHERE)
        else:
            yield _computed(job, warehouse, connection, sql)


def _is_written(job: Job) -> bool:
    """A view stores no rows, and a plan creates nothing in a user's warehouse."""
    in_lake = job.dataset.name.warehouse == LAKE
    return not job.dataset.view and (job.goal is Goal.PUBLISH or (job.goal is Goal.PLAN and in_lake))


def _head(dataset: Dataset) -> list[Input]:
    """The published table in a warehouse, to compare with. The lake's connections know their own."""
    is_there = dataset.published and not dataset.view and dataset.name.warehouse != LAKE
    return [Input(dataset.name.ref, dataset)] if is_there else []


def _computed(job: Job, warehouse: Warehouse, connection: Connection, sql: str) -> Candidate:
    view, relation, columns = job.dataset.view, as_relation(sql), connection.describe(sql)
    stored = columns if view else warehouse.stored_columns(columns)
    rows = None if job.goal is Goal.DESCRIBE else _compute_all(connection, relation, columns)
    return Candidate(connection, relation, sql, stored, None if view else rows)


def _compute_all(connection: Connection, relation: str, columns: Sequence[Column]) -> int:
    """Counts the rows and computes every cell, so that a cast that fails on the last row fails here."""
    measures = ["count(*)"]
    for column in columns:
        name = quote_name(column.name, connection.dialect)
        # DuckDB knows that a list or a struct which the query builds is not NULL, and would count it uncomputed.
        measures.append(f"max(hash({name}))" if is_nested(column.type) and is_duckdb(connection) else f"count({name})")
    listed = ", ".join(f"{measure} AS _ns_{position}" for position, measure in enumerate(measures))
    return int(connection.fetch(f"SELECT {listed} FROM {relation}").rows[0][0])


def _was_tried(job: Job) -> bool:
    latest = job.workspace.catalog.builds.latest([job.dataset.id], limit=1)
    return any(build.version == job.dataset.head for _, build in latest)
