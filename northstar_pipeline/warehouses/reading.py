"""Reading rows for people. DuckDB's driver would change some values on their way to Python, so those come as text."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, TypeGuard, cast

from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.model.tables import Column, Rows
from northstar_pipeline.warehouses.protocol import Connection

if TYPE_CHECKING:
    from duckdb.sqltypes import DuckDBPyType

    from northstar_pipeline.lake.connection import LakeConnection

_TEXT = "CAST({0} AS VARCHAR)"
_MICROSECONDS = (
    "CASE WHEN CAST({0} AS TIMESTAMP) BETWEEN TIMESTAMP '0001-01-01' AND TIMESTAMP '9999-12-31 23:59:59.999999' "
    "THEN replace(strftime(CAST({0} AS TIMESTAMP), '%Y-%m-%dT%H:%M:%S.%f+00:00'), '.000000', '') "
    f"ELSE {_TEXT} END"
)
_NANOSECONDS = f"regexp_replace({_TEXT}, '^(\\S+) ([\\d:.]+)(\\+00)?$', '\\1T\\2+00:00')"
_EXACT_FORMS = {
    # The driver gives 9999-12-31 for infinity, 30 days for a month, and cuts nanoseconds off.
    **dict.fromkeys(("DATE", "INTERVAL", "TIME_NS", "VARIANT", "TYPE"), _TEXT),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP WITH TIME ZONE"), _MICROSECONDS),
    **dict.fromkeys(("TIMESTAMP_NS", "TIMESTAMPTZ_NS"), _NANOSECONDS),
    # It gives 0.10000000149011612 for 0.1.
    "FLOAT": f"CAST({_TEXT} AS DOUBLE)",
}


def as_relation(sql: str) -> str:
    # The line breaks keep a closing comment from swallowing the bracket.
    return f"(\n{sql}\n) AS tried"


def is_duckdb(connection: Connection) -> "TypeGuard[LakeConnection]":
    """Whether DuckDB runs the queries. Spark's connection takes its dialect too, but only what can be translated."""
    from northstar_pipeline.lake.connection import LakeConnection

    return isinstance(connection, LakeConnection)


def fetch(connection: Connection, sql: str, limit: int | None = None) -> Rows:
    exact, restore = _exact_query(connection, sql)
    return restore(connection.fetch(exact, limit))


def stream(connection: Connection, sql: str) -> Iterator[Rows]:
    exact, restore = _exact_query(connection, sql)
    return map(restore, connection.stream(exact))


def exact_scalar(value: str, type_name: str) -> str:
    """Return DuckDB's expression for a value that is not nested, in the form in which people get it."""
    return _EXACT_FORMS.get(type_name, "{}").format(value)


def _exact_query(connection: Connection, sql: str) -> tuple[str, Callable[[Rows], Rows]]:
    """Return a query that gives exact values, and a function that puts back the original names and types."""
    # Spark has none of these values, and each warehouse's adapter looks after its own.
    if not is_duckdb(connection):
        return sql, lambda rows: rows
    columns = connection.describe(sql)
    places = [f"_ns_{position}" for position in range(len(columns))]
    parse = connection.duckdb.sqltype
    values = ", ".join(_exact_column(place, column, parse) for place, column in zip(places, columns, strict=True))
    return f"SELECT {values} FROM {as_relation(sql)} ({', '.join(places)})", lambda rows: replace(rows, columns=columns)


def _exact_column(value: str, column: Column, parse: "Callable[[str], DuckDBPyType]") -> str:
    if column.type in _EXACT_FORMS:
        return exact_scalar(value, column.type)
    return _exact(value, parse(column.type)) if any(name in column.type for name in _EXACT_FORMS) else value


def _exact(value: str, kind: "DuckDBPyType") -> str:
    """An expression for `value` that reaches Python unchanged."""
    if form := _EXACT_FORMS.get(str(kind)):
        return form.format(value)
    if kind.id not in ("list", "array", "map", "struct", "tuple", "union"):
        return value
    parts = cast("list[tuple[str, DuckDBPyType]]", kind.children)
    if kind.id in ("list", "array"):
        return f"list_transform({value}, lambda _ns_item: {_exact('_ns_item', parts[0][1])})"
    if kind.id == "map":
        key, item = _exact("_ns_entry.key", parts[0][1]), _exact("_ns_entry.value", parts[1][1])
        return f"map_from_entries(list_transform(map_entries({value}), lambda _ns_entry: row({key}, {item})))"
    if kind.id == "union":
        return _TEXT.format(value)
    if kind.id == "tuple":
        items = (_exact(f"struct_extract({value}, {number})", part) for number, (_, part) in enumerate(parts, 1))
        whole = f"row({', '.join(items)})"
    else:
        fields = (
            f"{quote_name(name)} := {_exact(f'struct_extract({value}, {quote_text(name)})', part)}"
            for name, part in parts
        )
        whole = f"struct_pack({', '.join(fields)})"
    return f"CASE WHEN {value} IS NOT NULL THEN {whole} END"
