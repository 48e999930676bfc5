"""How each type of PostgreSQL and MySQL is selected without loss, and what it becomes. The rest stay text."""

import pyarrow as pa

from northstar_pipeline.loads.databases.selection import OPEN_DECIMAL, SelectedColumn, decimal_type
from northstar_pipeline.model.sqltext import quote_name

_POSTGRES = {
    "bool": ("{}::text", pa.bool_()),
    "int2": ("{}", pa.int32()),
    "int4": ("{}", pa.int32()),
    "int8": ("{}", pa.int64()),
    "oid": ("{}", pa.int64()),
    "float4": ("{}", pa.float32()),
    "float8": ("{}", pa.float64()),
    "money": ("{}::numeric", OPEN_DECIMAL),
    "date": ("{}", pa.date32()),
    "timestamp": ("{}", pa.timestamp("us")),
    "timestamptz": ("{}", pa.timestamp("us", "UTC")),
    "bytea": ("encode({}, 'hex')", pa.binary()),
    "nested": ("to_json({})", pa.string()),
}

_MYSQL_BYTES = (
    *("binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector"),
    *("geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon"),
    *("geomcollection", "geometrycollection"),
)
# MySQL prints six digits of a FLOAT, and cuts a DOUBLE to 22 characters. Its JSON has them all.
_EVERY_DIGIT = "JSON_EXTRACT(JSON_ARRAY({} + 0e0), '$[0]')"
_MYSQL = {
    **dict.fromkeys(("tinyint", "smallint", "mediumint", "int", "year"), ("{}", pa.int32())),
    **dict.fromkeys(_MYSQL_BYTES, ("HEX({})", pa.binary())),
    "int unsigned": ("{}", pa.int64()),
    "bigint": ("{}", pa.int64()),
    "bigint unsigned": ("{}", pa.decimal128(20, 0)),
    "float": (_EVERY_DIGIT, pa.float32()),
    "double": (_EVERY_DIGIT, pa.float64()),
    "date": ("{}", pa.date32()),
    "datetime": ("{}", pa.timestamp("us")),
    "timestamp": ("{}", pa.timestamp("us")),
}


def postgres_column(name: str, declared: str, base: str, precision: int | None, scale: int | None) -> SelectedColumn:
    """Say how a column is selected. `base` is the name in `pg_type`, or "nested" for arrays and composites."""
    template, kind = _POSTGRES.get(base, ("{}", pa.string()))
    if base == "numeric":
        kind = decimal_type(precision, scale)
    return SelectedColumn(name, declared, template.format(quote_name(name, "postgres")), kind)


def mysql_column(name: str, declared: str, base: str, precision: int | None, scale: int | None) -> SelectedColumn:
    if base in ("int", "bigint") and "unsigned" in declared:
        base += " unsigned"
    template, kind = _MYSQL.get(base, ("CONVERT({} USING utf8mb4)", pa.string()))
    if base == "decimal":
        template, kind = "{}", decimal_type(precision, scale)
    elif base == "bit":
        template, kind = "CAST({} AS UNSIGNED)", pa.decimal128(20, 0) if precision == 64 else pa.int64()
    return SelectedColumn(name, declared, template.format(quote_name(name, "mysql")), kind)
