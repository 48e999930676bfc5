"""Reading data: a guarded query, and a dataset's distributions."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import IO, Any

from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.profiles import Bar
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.values import json_value
from northstar_pipeline.profiling.distributions import distributions
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.queries.macros import expand
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.exporting.lines import json_rows
from northstar_pipeline.service.exporting.selection import Selection
from northstar_pipeline.service.reading.past import state_at
from northstar_pipeline.service.reading.states import State
from northstar_pipeline.warehouses import reading
from northstar_pipeline.warehouses.protocol import Connection


@dataclass(frozen=True)
class Answer:
    """Rows as JSON values. `behind` names the datasets read that are not current."""

    columns: tuple[Column, ...]
    rows: list[list[Any]]
    truncated: bool
    behind: tuple[str, ...]


def run_query(
    caller: Caller,
    sql: str,
    *,
    warehouse: str = LAKE,
    limit: int | None = None,
    as_of: str | None = None,
    state: State | None = None,
) -> Answer:
    with open_query(caller, sql, warehouse, as_of, state) as (connection, text, behind):
        found = reading.fetch(connection, text, limit)
    return Answer(found.columns, [[json_value(cell) for cell in row] for row in found.rows], found.truncated, behind)


def column_distributions(caller: Caller, name: str) -> dict[str, tuple[Bar, ...]]:
    dataset = caller.visibility().find(name)
    with open_query(caller, _select_all(caller, dataset), dataset.name.warehouse) as (connection, _, _):
        return dict(distributions(connection, dataset.name.ref.sql(connection.dialect), dataset.columns))


def _select_all(caller: Caller, dataset: Dataset) -> str:
    return f"SELECT * FROM {dataset.name.ref.sql(caller.workspace.warehouse(dataset.name.warehouse).dialect)}"


def write_rows(opened: AbstractContextManager[tuple[Connection, str, tuple[str, ...]]], file: IO[str]) -> Answer:
    """Writes all rows as a JSON list, a batch at a time. Returns the rest of the answer."""
    with opened as (connection, text, behind):
        selection = Selection(connection, text, connection.describe(text), None)
        file.write("[")
        file.writelines(f", {rows}" if number else rows for number, rows in enumerate(json_rows(selection)))
        file.write("]")
    return Answer(selection.columns, [], False, behind)


@contextmanager
def open_query(
    caller: Caller, sql: str, warehouse: str = LAKE, as_of: str | None = None, state: State | None = None
) -> Iterator[tuple[Connection, str, tuple[str, ...]]]:
    """Gives a connection that reads only the query's datasets, the query's text, and the datasets that are behind."""
    store, view = caller.workspace.warehouse(warehouse), caller.visibility()
    query = analyse(expand(sql, store.dialect, caller.workspace.macros()), store.dialect)
    state = state or state_at(caller, view, as_of)
    sources = {ref: state.find(warehouse, ref) for ref in query.refs}
    inputs = [state.input(source, ref) for ref, source in sources.items()]
    behind = view.names([source for source in sources.values() if state.is_behind(source)])
    with view.guarding(sources.values()), store.connect(inputs) as connection:
        yield connection, query.text, behind
