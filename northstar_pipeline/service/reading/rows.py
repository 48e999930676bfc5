"""Sorting, filtering and paging a set of rows. The engine that holds them does the work."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from northstar_pipeline.model.errors import NotFoundError, SqlError
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import TypeKind
from northstar_pipeline.model.values import json_value
from northstar_pipeline.profiling.fields import Field
from northstar_pipeline.service.reading.row_filters import RowFilter
from northstar_pipeline.warehouses import reading
from northstar_pipeline.warehouses.protocol import Connection

PAGE_ROWS = 100
_MOST_FILTERS = 20


@dataclass(frozen=True)
class RowSet:
    """A query on an open connection. `title` says which rows they are, where they are not all of a table.

    `count` is given where it is known without reading. `is_stable` says that they come in the same order each time.
    `order` is how they are sorted unless the reader chooses, and `key` has columns that tell every row from the rest.
    """

    connection: Connection
    sql: str
    behind: tuple[str, ...] = ()
    title: str = ""
    count: int | None = None
    is_stable: bool = False
    order: tuple[str, ...] = ()
    key: tuple[str, ...] = ()


OpenRows = AbstractContextManager[RowSet]


@dataclass(frozen=True)
class Arrangement:
    """Which rows a reader wants, and in what order. NULLs come last either way."""

    filters: tuple[RowFilter, ...] = ()
    sort: str = ""
    descending: bool = False


@dataclass(frozen=True)
class RowPage:
    """One page. `first` is the position of its first row, from 1. `total` is None where the rows were not counted.

    Without `can_page`, the rows come in no fixed order, so the pages after this one need a sort.
    """

    title: str
    columns: tuple[Column, ...]
    rows: list[list[Any]]
    number: int
    first: int
    total: int | None
    has_more: bool
    can_page: bool
    behind: tuple[str, ...]


def read_page(source: OpenRows, wanted: Arrangement, number: int = 1) -> RowPage:
    """Return one page. A number past the end gives the last page."""
    with source as found:
        selected, order = _filtered(found, wanted), _order(found, wanted)
        can_page = bool(order) or found.is_stable
        total = None if wanted.filters else found.count
        if total is None and (can_page or wanted.filters):
            total = int(found.connection.fetch(f"SELECT count(*) FROM {reading.as_relation(selected)}").rows[0][0])
        number = max(1, min(number, -(-(total or 0) // PAGE_ROWS))) if can_page else 1
        skipped = (number - 1) * PAGE_ROWS
        read = reading.fetch(found.connection, f"{selected}{order} LIMIT {PAGE_ROWS + 1} OFFSET {skipped}")
    rows = [[json_value(cell) for cell in row] for row in read.rows[:PAGE_ROWS]]
    has_more = len(read.rows) > PAGE_ROWS
    total = total if has_more else skipped + len(rows)
    return RowPage(found.title, read.columns, rows, number, skipped + 1, total, has_more, can_page, found.behind)


@contextmanager
def open_arranged(source: OpenRows, wanted: Arrangement) -> Iterator[tuple[Connection, str, tuple[str, ...]]]:
    """Open the rows of all pages, in the form that an export takes."""
    with source as found:
        yield found.connection, _filtered(found, wanted) + _order(found, wanted), found.behind


def find_field(fields: dict[str, Field], name: str) -> Field:
    if name not in fields:
        raise NotFoundError(f"These rows have no column {name}. It may have been renamed or removed.")
    return fields[name]


def fields_by_name(found: RowSet) -> dict[str, Field]:
    dialect = found.connection.dialect
    return {column.name: Field(column.name, column.type, dialect) for column in found.connection.describe(found.sql)}


def _filtered(found: RowSet, wanted: Arrangement) -> str:
    if len(wanted.filters) > _MOST_FILTERS:
        raise SqlError(f"At most {_MOST_FILTERS} filters can be combined. Ask in SQL instead.")
    fields = fields_by_name(found) if wanted.filters else {}
    conditions = " AND ".join(filter_.sql(find_field(fields, filter_.column)) for filter_ in wanted.filters)
    return f"SELECT * FROM {reading.as_relation(found.sql)}" + (f" WHERE {conditions}" if conditions else "")


def _order(found: RowSet, wanted: Arrangement) -> str:
    """Write the ORDER BY. Ties are broken to the end, or a row could be on two pages and another on none."""
    if not (wanted.sort or found.order):
        return ""
    fields = fields_by_name(found)
    names = dict.fromkeys([*([wanted.sort] if wanted.sort else found.order), *(found.key or fields)])
    terms = (_term(find_field(fields, name), descending=wanted.descending and name == wanted.sort) for name in names)
    return f" ORDER BY {', '.join(terms)}"


def _term(field: Field, *, descending: bool) -> str:
    value = field.exact if field.kind in (TypeKind.TEXT, TypeKind.OTHER) else field.sql
    term = f"{value} {'DESC' if descending else 'ASC'}"
    return f"{field.sql} IS NULL, {term}" if field.dialect == "mysql" else f"{term} NULLS LAST"
