"""Several files as one table, with their columns matched by name."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import zip_longest

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.limits import check_width
from northstar_pipeline.loads.reading import NOTHING, Reading, slot
from northstar_pipeline.model.loads import FILE_COLUMN
from northstar_pipeline.model.naming import column_names
from northstar_pipeline.model.sqltext import quote_text

_BRANCHES = 100


def combine(parts: Mapping[str, Reading], connection: LakeConnection) -> Reading:
    """Combine readings, given by path. A column whose type differs between them becomes text, which loses nothing."""
    filled = {path: part for path, part in parts.items() if part.headers}
    headers: dict[str, str] = {}
    names = names_by_file(filled)
    types: dict[str, set[str]] = {}
    declared: dict[str, set[str]] = defaultdict(set)
    for path, part in filled.items():
        for name, header, column in zip(names[path], part.headers, connection.describe(part.sql), strict=True):
            headers.setdefault(name, header)
            types.setdefault(name, set()).add(column.type)
        for name, kind in zip_longest(names[path], part.declared_types, fillvalue="text"):
            declared[name].update(kind.split(" or ") if part.rows and kind != "null" else ())
    if not headers:
        return NOTHING
    check_width(len(headers))
    common = {name: kinds.pop() if len(kinds) == 1 else "VARCHAR" for name, kinds in types.items()}
    selects = [_aligned(path, part, names[path], common) for path, part in filled.items()]
    is_typed = any(part.declared_types for part in filled.values())
    return Reading(
        _union(selects),
        tuple(headers.values()),
        rows=sum(part.rows for part in filled.values()),
        declared_types=tuple(" or ".join(sorted(declared[name])) or "null" for name in headers) if is_typed else (),
        sparse=all(part.sparse for part in filled.values()),
        bookkeeping=(FILE_COLUMN,),
    )


def names_by_file(parts: Mapping[str, Reading]) -> dict[str, list[str]]:
    """The name of each file's columns in the combined table."""
    headers: dict[str, str] = {}
    names = {}
    for path, part in parts.items():
        names[path] = column_names(part.headers, [(header, name) for name, header in headers.items()])
        headers = dict(zip(names[path], part.headers, strict=True)) | headers
    return names


def _aligned(path: str, part: Reading, names: list[str], types: Mapping[str, str]) -> str:
    slots = {name: slot(index) for index, name in enumerate(names)}
    values = [
        f"CAST(part.{slots[name]} AS {kind})" if name in slots else f"CAST(NULL AS {kind})"
        for name, kind in types.items()
    ]
    columns = ", ".join(f"{value} AS {slot(index)}" for index, value in enumerate(values))
    return f"SELECT {columns}, {quote_text(path)} AS {FILE_COLUMN} FROM ({part.sql}) AS part"


def _union(selects: list[str]) -> str:
    """Nested in groups, since DuckDB limits how deep a chain of unions may be."""
    if len(selects) <= _BRANCHES:
        return " UNION ALL ".join(selects)
    return _union([f"FROM ({_union(selects[i : i + _BRANCHES])})" for i in range(0, len(selects), _BRANCHES)])
