"""CSV, JSON Lines and the rows of `--json`, all with the same values.

DuckDB writes the lines where it can spell every column. Python writes the same lines for nested values and warehouses.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from northstar_pipeline.model.sqltext import quote_text
from northstar_pipeline.model.type_names import TypeKind, decimal_digits, kind_of
from northstar_pipeline.model.values import json_value
from northstar_pipeline.service.exporting.selection import Selection
from northstar_pipeline.warehouses import reading

if TYPE_CHECKING:
    from northstar_pipeline.lake.connection import LakeConnection

# Python and DuckDB both read these patterns.
_SPACE = "[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
_FORMULA = re.compile(f"^(?:[\t\r\n]|{_SPACE}*[-=+@＝＋－＠])")
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?|-infinity")
_NOT_ASCII = re.compile("[^\x00-\x7f]+")


def write_csv(selection: Selection, stream: BinaryIO) -> int:
    """Write CSV, and return the count of rows. Text that a spreadsheet would run as a formula gets an apostrophe."""
    stream.write(_csv_lines([[column.name for column in selection.columns]]))
    if reading.is_duckdb(connection := selection.connection) and (texts := _texts(selection)):
        cells = [_csv_cell_sql(text, column.type) for text, column in zip(texts, selection.columns, strict=True)]
        # A line with one empty cell would be a blank line, which readers skip.
        line = ", ',', ".join(cells) if len(cells) > 1 else f"coalesce(nullif({cells[0]}, ''), '\"\"')"
        return _copy_lines(connection, selection.select(f"concat({line}, '\r\n')"), stream)
    count = 0
    for rows in selection.batches():
        stream.write(_csv_lines(rows))
        count += len(rows)
    return count


def write_json_lines(selection: Selection, stream: BinaryIO) -> int:
    """Write one object to a line, and return the count of rows."""
    selection.require_distinct_names("JSON")
    names = [column.name for column in selection.columns]
    if reading.is_duckdb(connection := selection.connection) and (texts := _texts(selection)):
        members = ", ',', ".join(
            f"{quote_text(json.dumps(column.name) + ':')}, {_json_sql(text, column.type)}"
            for text, column in zip(texts, selection.columns, strict=True)
        )
        return _copy_lines(connection, selection.select(f"concat('{{', {members}, '}}\n')"), stream)
    count = 0
    for rows in selection.batches():
        objects = (dict(zip(names, map(json_value, row), strict=True)) for row in rows)
        stream.writelines(f"{json.dumps(one, ensure_ascii=False, separators=(',', ':'))}\n".encode() for one in objects)
        count += len(rows)
    return count


def json_rows(selection: Selection) -> Iterator[str]:
    """Yield the rows as JSON lists in ASCII, many at a time and with commas between them."""
    if reading.is_duckdb(connection := selection.connection) and (texts := _texts(selection)):
        values = ", ', ', ".join(map(_json_sql, texts, (column.type for column in selection.columns)))
        for content, _ in _joined(connection, selection.select(f"concat('[', {values}, '], ')")):
            text = str(content[:-2], "utf-8")
            yield text if text.isascii() else _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)
    else:
        for rows in filter(None, selection.batches()):
            yield json.dumps([list(map(json_value, row)) for row in rows])[1:-1]


def cell_text(value: Any) -> str:
    """Return a value that is not NULL as text."""
    plain = json_value(value)
    return json.dumps(plain, ensure_ascii=False) if isinstance(plain, bool | list | dict) else str(plain)


def _csv_lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue().encode()


def _csv_cell(value: Any) -> str | None:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value) else value
    return None if value is None else cell_text(value)


def _texts(selection: Selection) -> list[str] | None:
    """Return SQL for each column as text, or None if one has a type that only Python spells."""
    texts = []
    for place, column in zip(selection.places, selection.columns, strict=True):
        kind = kind_of(column.type)
        if kind in (TypeKind.OTHER, TypeKind.TIME):
            return None
        text = f"CAST({reading.exact_scalar(place, column.type)} AS VARCHAR)"
        if kind is TypeKind.FLOAT:
            text = f"replace({text}, '-nan', 'nan')"
        elif (digits := decimal_digits(column.type)) and digits[0] == digits[1]:
            text = f"regexp_replace({text}, '^(-?)\\.', '\\10.')"
        texts.append(text)
    return texts


def _csv_cell_sql(text: str, type_name: str) -> str:
    if kind_of(type_name) is not TypeKind.TEXT:
        return text
    is_formula = (
        f"regexp_matches({text}, {quote_text(_FORMULA.pattern)}) "
        f"AND NOT regexp_full_match({text}, {quote_text(_PLAIN_NUMBER.pattern)})"
    )
    safe = f"CASE WHEN {is_formula} THEN '''' || {text} ELSE {text} END"
    quoted = f"""'"' || replace({safe}, '"', '""') || '"'"""
    return f"""CASE WHEN regexp_matches({text}, '[",\r\n]') THEN {quoted} ELSE {safe} END"""


def _json_sql(text: str, type_name: str) -> str:
    kind, value = kind_of(type_name), f"CAST(to_json({text}) AS VARCHAR)"
    if kind is TypeKind.FLOAT:
        value = f"CASE WHEN {text} IN ('nan', 'inf', '-inf') THEN {value} ELSE {text} END"
    elif kind in (TypeKind.INTEGER, TypeKind.BOOLEAN) and not decimal_digits(type_name):
        value = text
    return f"coalesce({value}, 'null')"


def _copy_lines(connection: "LakeConnection", sql: str, stream: BinaryIO) -> int:
    count = 0
    for content, rows in _joined(connection, sql):
        stream.write(content)
        count += rows
    return count


def _joined(connection: "LakeConnection", sql: str) -> Iterator[tuple[memoryview, int]]:
    """Yield each batch of a query's one text column end to end, as Arrow holds it, with its count of rows."""
    import pyarrow as pa

    for batch in filter(len, connection.arrow(sql)):
        lines = batch.column(0).cast(pa.large_string())
        _, offsets, data = lines.buffers()
        ends = memoryview(offsets).cast("q")
        yield memoryview(data)[ends[lines.offset] : ends[lines.offset + len(lines)]], len(lines)
