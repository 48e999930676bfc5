"""Columns whose values a person's expression hides, and new raw columns that would show those values again."""

from collections.abc import Collection, Iterable, Mapping

from northstar_pipeline.cleaning.drafting import input_types
from northstar_pipeline.cleaning.formats.expressions import expression
from northstar_pipeline.cleaning.scans import aggregate
from northstar_pipeline.cleaning.text.lists import same_expression, select_lists, uses_only
from northstar_pipeline.cleaning.types import TEXT
from northstar_pipeline.model.cleaning import Cleaning, FormatKind, RawTable
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.warehouses.protocol import Connection

_TIDYING = ("trim", "ltrim", "rtrim", "lower", "upper", "nullif")
_SHORTEST_PART = 3


def masks(cleaning: Cleaning, types: Mapping[str, str]) -> dict[str, str]:
    """The expressions that may hide values, by raw column. `types` are those of the query's columns, where known.

    A conversion hides nothing, since the checks prove that it keeps every value, unless they are waived.
    """
    found = {}
    for name in cleaning.input_types:
        output = cleaning.output_name(name)
        if not cleaning.waives(name) and types.get(output, TEXT) != TEXT:
            continue
        by_rules = expression(name, cleaning.formats[name]) if name in cleaning.formats else quote_name(name)
        for item in filter(None, (listed.named.get(output.lower()) for listed in select_lists(cleaning.sql))):
            tidies = uses_only(item.expression, (name, output), _TIDYING)
            if not tidies and not same_expression(item.expression, by_rules):
                found[name] = item.expression
    return found


def output_types(connection: Connection, cleaning: Cleaning) -> dict[str, str]:
    """Empty where the query does not fit its table, so that every expression counts as a mask."""
    try:
        return {column.name: column.type for column in connection.describe(analyse(cleaning.sql).text)}
    except SqlError:
        return {}


def unreviewed_columns(raw: RawTable, cleaning: Cleaning) -> list[str]:
    """The raw columns that were missing or empty when a person last saw the query."""
    empty = {name for name, format_ in cleaning.formats.items() if format_.kind is FormatKind.EMPTY}
    return [name for name in input_types(raw) if name not in cleaning.input_types or name in empty]


def copies(connection: Connection, raw: RawTable, names: Iterable[str], masked: Collection[str]) -> dict[str, str]:
    """Those of `names` that hold a masked column's values, in whole or in part, or took its place. Each with it."""
    present = [name for name in masked if name in input_types(raw)]
    wanted = {(name, source): _figures(name, source) for name in names if name not in masked for source in present}
    return {
        name: source
        for (name, source), found in aggregate(connection, raw.relation, wanted).items()
        if found["filled"]
        if raw.unpacked.get(name) == source or 2 * found["alike"] >= found["filled"] or not found["both"]
    }


def _figures(name: str, source: str) -> dict[str, str]:
    new, old = (f"nullif(lower(trim(CAST({quote_name(column)} AS VARCHAR))), '')" for column in (name, source))
    parts = (f"(length({b}) >= {_SHORTEST_PART} AND contains({a}, {b}))" for a, b in ((new, old), (old, new)))
    return {
        "filled": f"count({new})",
        "both": f"count({new} || {old})",
        "alike": f"count(CASE WHEN {new} = {old} OR {' OR '.join(parts)} THEN 1 END)",
    }
