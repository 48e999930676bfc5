"""Which changes of a column's type leave every value as it was."""

from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import SqlglotError

_Type = exp.DataType.Type
_SIGNED_BITS = {
    **{_Type.TINYINT: 8, _Type.SMALLINT: 16, _Type.MEDIUMINT: 24, _Type.INT: 32, _Type.BIGINT: 64},
    **{_Type.INT128: 128, _Type.INT256: 256},
}
_UNSIGNED_BITS = {
    **{_Type.UTINYINT: 8, _Type.USMALLINT: 16, _Type.UMEDIUMINT: 24, _Type.UINT: 32, _Type.UBIGINT: 64},
    **{_Type.UINT128: 128, _Type.UINT256: 256},
}
_DEFAULT_DECIMAL = {"duckdb": (18, 3), "mysql": (10, 0), "clickhouse": (10, 0), "snowflake": (38, 0)}
_DECIMAL_DIGITS = {_Type.DECIMAL32: 9, _Type.DECIMAL64: 18, _Type.DECIMAL128: 38, _Type.DECIMAL256: 76}
_MYSQL_TEXT_BYTES = {_Type.TINYTEXT: 2**8 - 1, _Type.TEXT: 2**16 - 1, _Type.MEDIUMTEXT: 2**24 - 1}
_TEXTS = {_Type.VARCHAR, _Type.NVARCHAR, _Type.TEXT, _Type.TINYTEXT, _Type.MEDIUMTEXT, _Type.LONGTEXT}
_TIMES = {
    _Type.TIME,
    _Type.DATETIME,
    _Type.DATETIME64,
    _Type.TIMESTAMP,
    _Type.TIMESTAMPTZ,
    _Type.TIMESTAMPNTZ,
    _Type.TIMESTAMPLTZ,
}
_DEFAULT_TIME_DIGITS = {"mysql": 0, "clickhouse": 0, "snowflake": 9}
_UNBOUNDED = float("inf")


@dataclass(frozen=True)
class _Capacity:
    """A type's size. A type holds another of its family when it is at least as large in every measure."""

    family: str
    measures: tuple[float, ...]


def is_widening(old_type: str, new_type: str, dialect: str = "duckdb") -> bool:
    """Whether the types are equal, or the new one holds every old value exactly and in the same family."""
    if old_type == new_type:
        return True
    try:
        old, new = (exp.DataType.build(text, dialect=dialect) for text in (old_type, new_type))
    except (SqlglotError, ValueError):
        return False
    return _holds(old, new, dialect)


def gained_decimals(old_type: str, new_type: str, dialect: str) -> bool:
    """For types of which `is_widening` holds."""
    if old_type == new_type:
        return False
    before, after = (_capacity(exp.DataType.build(text, dialect=dialect), dialect) for text in (old_type, new_type))
    return bool(before and after and before.family == "exact" and before.measures[-1] < after.measures[-1])


def _holds(old: exp.DataType, new: exp.DataType, dialect: str) -> bool:
    if old.this is _Type.LOWCARDINALITY:
        return _holds(old.expressions[0], new, dialect)
    if new.this is _Type.LOWCARDINALITY:
        return _holds(old, new.expressions[0], dialect)
    if old.args.get("nullable") and new.args.get("nullable") is False:
        return False
    if old.this is new.this is _Type.ARRAY and old.expressions and new.expressions:
        same_size = old.args.get("values") == new.args.get("values")
        return same_size and _holds(old.expressions[0], new.expressions[0], dialect)
    before, after = _capacity(old, dialect), _capacity(new, dialect)
    if before is None or after is None:
        return old.this == new.this and old.expressions == new.expressions
    return before.family == after.family and all(a <= b for a, b in zip(before.measures, after.measures, strict=True))


def _capacity(type_: exp.DataType, dialect: str) -> _Capacity | None:
    kind = type_.this
    sizes = [int(parameter.name) for parameter in type_.expressions if parameter.name.isdigit()]
    if kind in _SIGNED_BITS:
        return _Capacity("exact", (2 ** (_SIGNED_BITS[kind] - 1), 2 ** (_SIGNED_BITS[kind] - 1) - 1, 0))
    if kind in _UNSIGNED_BITS:
        return _Capacity("exact", (0, 2 ** _UNSIGNED_BITS[kind] - 1, 0))
    if kind in _DECIMAL_DIGITS:
        return _decimal([_DECIMAL_DIGITS[kind], *sizes])
    if kind is _Type.DECIMAL:
        return _decimal(sizes or list(_DEFAULT_DECIMAL.get(dialect, ())))
    if kind in (_Type.FLOAT, _Type.DOUBLE) and not sizes:
        return _Capacity("float", (kind is _Type.DOUBLE,))
    if kind in _TEXTS:
        limit = _MYSQL_TEXT_BYTES.get(kind, _UNBOUNDED) if dialect == "mysql" else _UNBOUNDED
        return _Capacity("text", (sizes[0] if sizes and dialect != "duckdb" else limit,))
    if kind in _TIMES:
        zone = "".join(parameter.name for parameter in type_.expressions if not parameter.name.isdigit())
        return _Capacity(f"{kind.name} {zone}", (sizes[0] if sizes else _DEFAULT_TIME_DIGITS.get(dialect, 6),))
    return None


def _decimal(sizes: list[int]) -> _Capacity:
    """The measures of exact numbers: how far the whole part goes below and above zero, and the decimals."""
    if not sizes:
        return _Capacity("exact", (_UNBOUNDED,) * 3)
    precision, scale = (*sizes, 0)[:2]
    largest = 10 ** (precision - scale) - 1
    return _Capacity("exact", (largest, largest, scale))
