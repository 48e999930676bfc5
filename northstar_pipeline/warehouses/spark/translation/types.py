"""The types that both engines hold alike. They are spelled as DuckDB spells them."""

from typing import Any

from northstar_pipeline.model.type_names import decimal_digits, is_list
from northstar_pipeline.warehouses.spark.refusals import UntranslatableError

Node = dict[str, Any]

TEXT = "VARCHAR"
ZONED = "TIMESTAMP WITH TIME ZONE"
NULL = '"NULL"'
INTERVAL = "INTERVAL"

_INTEGERS = {
    "TINYINT": "TINYINT",
    "SMALLINT": "SMALLINT",
    "INTEGER": "INT",
    "BIGINT": "BIGINT",
    # Iceberg holds no more either, and a 39th digit is an error in Spark.
    "HUGEINT": "DECIMAL(38,0)",
}
_SPARK = _INTEGERS | {
    **{name: name for name in ("BOOLEAN", "FLOAT", "DOUBLE", "DATE")},
    "TIMESTAMP": "TIMESTAMP_NTZ",
    ZONED: "TIMESTAMP",
    TEXT: "STRING",
    NULL: "STRING",
    "BLOB": "BINARY",
    # Only a hash has this type. No function and no cast takes it, so it can only be grouped and joined.
    "UBIGINT": "BIGINT",
}
_FAMILIES = dict.fromkeys(_INTEGERS, "int") | {TEXT: "text", "TIMESTAMP": "time", ZONED: "zoned", NULL: "null"}


def spark_type(type_: str) -> str:
    if family(type_) == "decimal":
        return type_
    if type_ not in _SPARK:
        raise UntranslatableError(f"values of the type {type_}")
    return _SPARK[type_]


def scanned_type(type_: str) -> str:
    """Return Spark's type for reading. A list can be read, for its elements, though not compared or written."""
    return f"ARRAY<{spark_type(type_.removesuffix('[]'))}>" if type_.endswith("[]") else spark_type(type_)


def family(type_: str) -> str:
    if is_list(type_):
        return "list"
    return "decimal" if decimal_digits(type_) else _FAMILIES.get(type_, type_.lower())


def digits(type_: str) -> tuple[int, int]:
    """A decimal's width and scale."""
    found = decimal_digits(type_)
    assert found is not None
    return found


def type_of(node: Node) -> str:
    """The name of a type in a plan."""
    kind, details = node["id"], node.get("type_info") or {}
    if details.get("collation"):
        raise UntranslatableError("COLLATE")
    if alias := details.get("alias"):
        raise UntranslatableError(f"values of the type {alias}")
    if kind == "DECIMAL":
        return f"DECIMAL({details['width']},{details.get('scale', 0)})"
    if kind == "LIST":
        return f"{type_of(details['child_type'])}[]"
    name: str = NULL if kind == "NULL" else kind
    if name != INTERVAL:
        spark_type(name)
    return name
