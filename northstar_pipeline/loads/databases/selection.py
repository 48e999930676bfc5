"""The columns that a database is asked for."""

from dataclasses import dataclass

import pyarrow as pa

MOST_DIGITS = 38
# Stands for a decimal whose scale only its values can tell.
OPEN_DECIMAL = pa.decimal256(76, MOST_DIGITS)


@dataclass(frozen=True)
class SelectedColumn:
    """A column to read. `expression` selects it as text that reads as `type`, and bytes as hexadecimal."""

    name: str
    declared_type: str
    expression: str
    type: pa.DataType


def decimal_type(precision: int | None, scale: int | None) -> pa.DataType:
    if precision is None or scale is None or not 0 <= scale <= precision <= MOST_DIGITS:
        return OPEN_DECIMAL
    return pa.decimal128(precision, scale)
