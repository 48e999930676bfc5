"""Tables that JSON holds in another shape than a list of objects."""

import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import Any

from northstar_pipeline.loads.files.cells import CellKind, kind_of
from northstar_pipeline.loads.files.comparison import Comparison
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.labels import count_names
from northstar_pipeline.loads.records import guess_record_path, is_side_key, is_usual_key

_SAMPLE = 20
_KEY_COLUMN = "key"
_DEEPEST = 3
_IDENTITY = re.compile(r"(?i:(?:.*[_ -])?(?:id|uuid)|name)|.*[a-z]I[dD]")
_YEAR = re.compile(r"(?:19|20)\d\d")


def from_list(items: Iterable[object], set_aside: list[str]) -> Iterator[object]:
    """Yield a list's records. It may hold pages, rows under a header, or a summary followed by the records."""
    rest = iter(items)
    head = list(islice(rest, _SAMPLE))
    if len(head) == 2 and isinstance(head[0], dict) and is_page(head[1]):
        set_aside.append(f"Before the list of records: an object with {_keys(list(head[0]))}.")
        head = head[1:]
    elif names := _header(head):
        yield from _named(names, chain(head[1:], rest))
        return
    for item in chain(head, rest):
        if isinstance(item, list) and is_page(item):
            yield from item
        else:
            yield item


def is_page(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def guess_table_path(document: object) -> str:
    """Like `guess_record_path`, but an object may be the table. Lists inside its records are then only values."""
    if not isinstance(document, dict):
        return guess_record_path(document)
    if _is_keyed(document):
        return ""
    tables: list[str] = []
    rest = _without_tables(document, "", tables)
    path = guess_record_path(rest)
    is_whole = any(map(_IDENTITY.fullmatch, document)) or _is_columns(document) or _is_frame(document)
    return tables[0] if len(tables) == 1 and not path and not is_whole and not _holds_more(rest) else path


def _holds_more(members: dict[str, Any]) -> bool:
    """Whether a list or several like objects are among them, which choosing a table beside them would leave out."""
    return any(
        (isinstance(member, list) and member)
        or (isinstance(member, dict) and (_holds_alike(member) or _holds_more(member)))
        for key, member in members.items()
        if not is_side_key(key)
    )


def _without_tables(members: dict[str, Any], path: str, tables: list[str], depth: int = 1) -> dict[str, Any]:
    """Adds the path of each object that holds a table to `tables`."""
    rest = {}
    for key, member in members.items():
        if not isinstance(member, dict) or is_side_key(key) or depth > _DEEPEST:
            rest[key] = member
        elif _is_keyed(member) or (_is_columns(member) and all(v and not is_page(v) for v in member.values())):
            tables.append(path + key)
        else:
            rest[key] = _without_tables(member, f"{path}{key}.", tables, depth + 1)
    return rest


def _is_keyed(table: dict[str, Any]) -> bool:
    """Whether it has a record for each key beyond doubt. Two parts such as "request" and "response" are not that."""
    if not _holds_alike(table) or any(is_side_key(key) or is_usual_key(key) for key in table):
        return False
    return len(table) > 2 or all(any(map(str.isdigit, key)) for key in table)


def _holds_alike(table: dict[str, Any]) -> bool:
    members = list(table.values())
    if len(members) < 2 or not all(isinstance(member, dict) for member in members):
        return False
    return sum(bool(members[0].keys() & member.keys()) for member in members) * 2 > len(members)


def _is_columns(table: dict[str, Any]) -> bool:
    members = list(table.values())
    return len(members) > 1 and all(isinstance(member, list) and len(member) == len(members[0]) for member in members)


def _is_frame(table: dict[str, Any]) -> bool:
    """As pandas writes one: each column by row number."""
    members = list(table.values())
    if not members or not all(isinstance(member, dict) and member.keys() == members[0].keys() for member in members):
        return False
    index = members[0].keys()
    if not all(map(str.isdecimal, index)) or any(isinstance(value, dict) for value in members[0].values()):
        return False
    is_named = len(members) > 1 and not any(map(str.isdecimal, table))
    return "0" in index or (is_named and not all(map(_YEAR.fullmatch, index)))


def from_object(table: dict[str, Any]) -> Iterable[object]:
    """Return an object's records. It has a list or an object for each column, a record for each key, or is one."""
    members = list(table.values())
    if _is_columns(table):
        return (dict(zip(table, values, strict=True)) for values in zip(*members, strict=True))
    if _is_frame(table):
        rows = {index: {name: column[index] for name, column in table.items()} for index in members[0]}
        # An index that does not count from 0 may be the records' ids.
        return rows.values() if "0" in rows else with_keys(rows.items(), rows)
    if not _holds_alike(table):
        return [table] if table else []
    return with_keys(table.items(), table)


def has_record_for_each_key(table: dict[str, Any]) -> bool:
    return _holds_alike(table) and not _is_frame(table)


def with_keys(members: Iterable[tuple[str, object]], sample: dict[str, Any]) -> Iterator[object]:
    """Yield each member with its key, in a column whose name no member of the sample has."""
    key = _KEY_COLUMN
    while any(key in member for member in sample.values()):
        key = f"record_{key}"
    for name, member in members:
        record = member if isinstance(member, dict) else {"value": member}
        if key in record:
            record = {f"{key}.{key}" if field == key else field: value for field, value in record.items()}
        yield {key: name, **record}


def under_columns(
    sample: list[Any], beside: dict[str, Any], rows: Iterable[object]
) -> tuple[str, Iterable[object]] | None:
    """Rows of bare values, named by a list beside them. Gives that list's key too."""
    for key in ("columns", "fields", "headers", "header"):
        if isinstance(columns := beside.get(key), list) and sample:
            names = [column.get("name", column.get("id")) if isinstance(column, dict) else column for column in columns]
            if _are_names(names) and all(isinstance(row, list) and len(row) == len(names) for row in sample):
                return key, _named(names, rows)
    return None


def report_beside(path: str, keys: Sequence[str]) -> list[str]:
    return [f"Beside the records at {path!r}: {_keys(keys)}."] if keys else []


def _keys(keys: Sequence[str]) -> str:
    return f"the keys {', '.join(map(repr, keys[:10]))}"


def _header(head: Sequence[Any]) -> list[str]:
    if len(head) < 2 or not all(isinstance(row, list) for row in head) or not _are_names(head[0]):
        return []
    first, *body = (Row(0, ["" if value is None else str(value) for value in row]) for row in head)
    # "2020" over 5 is a name, since JSON keeps strings apart from numbers.
    periods = [
        column
        for column, (cell, *values) in enumerate(zip(*head, strict=False))
        if (_YEAR.fullmatch(cell) or kind_of(cell) is CellKind.DATE) and all(type(v) in (int, Decimal) for v in values)
    ]
    is_text = all(kind_of(cell) is CellKind.TEXT or column in periods for column, cell in enumerate(first.cells))
    return first.cells if is_text and (periods or Comparison(first, body).contrasts or count_names(first) > 1) else []


def _are_names(values: Sequence[object]) -> bool:
    return all(isinstance(value, str) for value in values) and len(set(values)) == len(values) > 0


def _named(names: Sequence[Any], rows: Iterable[object]) -> Iterator[object]:
    for row in rows:
        if isinstance(row, list):
            yield {names[i] if i < len(names) else f"column_{i + 1}": value for i, value in enumerate(row)}
        else:
            yield row
