"""MySQL's names for the types that its wire protocol gives as numbers."""

from collections.abc import Sequence
from typing import Any

from pymysql.constants import FIELD_TYPE, FLAG

from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.type_names import split_type
from northstar_pipeline.warehouses.remote.session import WarehouseSession

_BINARY_COLLATION = 63
# MySQL's own rule for an expression's column. Longer ones would soon pass its limit on a row's size.
_LONGEST_VARCHAR = 512
_INTEGERS = {
    FIELD_TYPE.TINY: "tinyint",
    FIELD_TYPE.SHORT: "smallint",
    FIELD_TYPE.INT24: "mediumint",
    FIELD_TYPE.LONG: "int",
    FIELD_TYPE.LONGLONG: "bigint",
}
_WITH_FRACTIONS = {FIELD_TYPE.TIME: "time", FIELD_TYPE.DATETIME: "datetime", FIELD_TYPE.TIMESTAMP: "timestamp"}
_PLAIN = {
    FIELD_TYPE.FLOAT: "float",
    FIELD_TYPE.DOUBLE: "double",
    FIELD_TYPE.DATE: "date",
    FIELD_TYPE.YEAR: "year",
    FIELD_TYPE.JSON: "json",
    FIELD_TYPE.GEOMETRY: "geometry",
    FIELD_TYPE.NULL: "varbinary(0)",
}
_SHORT_STRINGS = (FIELD_TYPE.STRING, FIELD_TYPE.VAR_STRING, FIELD_TYPE.VARCHAR)
_BLOBS = (FIELD_TYPE.TINY_BLOB, FIELD_TYPE.BLOB, FIELD_TYPE.MEDIUM_BLOB, FIELD_TYPE.LONG_BLOB)


def of_fields(session: WarehouseSession, fields: Sequence[Any]) -> list[tuple[Column, str | None]]:
    """Each column, with its collation if it holds text."""
    found = session.run(
        "SELECT id, collation_name, maxlen FROM information_schema.collations "
        "JOIN information_schema.character_sets USING (character_set_name) "
        f"WHERE id IN ({', '.join(str(field.charsetnr) for field in fields)}) AND id <> {_BINARY_COLLATION}"
    )
    collations = {number: (name, width) for number, name, width in found}
    columns = []
    for field in fields:
        if field.type_code in (*_SHORT_STRINGS, *_BLOBS):
            collation, width = collations.get(field.charsetnr, (None, 1))
            columns.append((Column(field.name, _string_type(field, width, is_text=bool(collation))), collation))
        else:
            columns.append((Column(field.name, _other_type(field)), None))
    return columns


def stored_type(described: str) -> str:
    kind, sizes = split_type(described)
    if kind in ("varchar", "varbinary") and sizes[0] > _LONGEST_VARCHAR:
        return _large_type(sizes[0] * 4, is_text=True) if kind == "varchar" else _large_type(sizes[0], is_text=False)
    # year() gives this type too, but a column of it refuses 1900 and 9999, and turns 50 into 2050.
    return "smallint" if described == "year" else described


def _string_type(field: Any, width: int, is_text: bool) -> str:
    if field.type_code in _BLOBS:
        return _large_type(field.length, is_text)
    # An enum's labels are not sent, so it counts as text.
    fixed = field.type_code == FIELD_TYPE.STRING and not field.flags & (FLAG.ENUM | FLAG.SET)
    return f"{'' if fixed else 'var'}{'char' if is_text else 'binary'}({field.length // width})"


def _large_type(size: int, is_text: bool) -> str:
    prefix = "tiny" if size < 2**8 else "" if size < 2**16 else "medium" if size < 2**24 else "long"
    return prefix + ("text" if is_text else "blob")


def _other_type(field: Any) -> str:
    code, unsigned = field.type_code, bool(field.flags & FLAG.UNSIGNED)
    if code == FIELD_TYPE.TINY and field.length == 1 and not unsigned:
        return "tinyint(1)"
    if code in _INTEGERS:
        return _INTEGERS[code] + (" unsigned" if unsigned else "")
    if code == FIELD_TYPE.NEWDECIMAL:
        # The length counts the sign and the point.
        precision = field.length - (not unsigned) - (field.scale > 0)
        return f"decimal({min(max(precision, field.scale), 65)},{field.scale})"
    if code in _WITH_FRACTIONS:
        return _WITH_FRACTIONS[code] + (f"({min(field.scale, 6)})" if field.scale else "")
    if code == FIELD_TYPE.BIT:
        return f"bit({field.length})"
    return _PLAIN.get(code, "longblob")
