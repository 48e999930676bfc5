"""What a table's columns are for: keys that tell its rows apart, or amounts that can be added up."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from northstar_pipeline.loads.files.cells import (
    YEAR,
    CellKind,
    column_kinds,
    column_of,
    kind_of,
)
from northstar_pipeline.loads.files.fields import Row

_MOST_AMOUNTS = 8
_DECIMAL_COMMA = re.compile(r"\d,(?:\d\d?|\d{4,})(?![\d,.])|\.\d{3}[.,]\d")
_DECIMAL_POINT = re.compile(r"\d\.(?:\d\d?|\d{4,})(?![\d,.])|,\d{3}[.,]\d|^0\.")


@dataclass(frozen=True)
class Amount:
    """A column of numbers that a total may add up."""

    index: int
    decimal_mark: str


@dataclass(frozen=True)
class Columns:
    """What a table's columns are for, going by its first rows."""

    kinds: Sequence[CellKind]
    amounts: Sequence[Amount]
    # Those that tell rows apart: names, dates, years and codes.
    keys: Sequence[int]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Columns":
        kinds = column_kinds(rows)
        numbers = [column for column, kind in enumerate(kinds) if kind is CellKind.NUMBER]
        cells = {
            column: [cell for cell in column_of(rows, column) if kind_of(cell) is CellKind.NUMBER] for column in numbers
        }
        label = next((column for column, kind in enumerate(kinds) if kind in (CellKind.TEXT, CellKind.DATE)), 1)
        amounts = [column for column in numbers if not all(map(YEAR.fullmatch, cells[column]))]
        # Whole numbers to the left of the names are codes.
        measures = [column for column in amounts if column >= label or not "".join(cells[column]).isdecimal()]
        amounts = measures or [column for column in amounts if not counts_up(cells[column])]
        keys = [column for column, kind in enumerate(kinds) if kind is not CellKind.EMPTY and column not in amounts]
        if len(amounts) > _MOST_AMOUNTS:
            amounts = sorted(amounts, key=lambda column: -len(cells[column]) // 5)[: 3 * _MOST_AMOUNTS]
            amounts = sorted(amounts[:4] + amounts[4 :: math.ceil((len(amounts) - 4) / 4)])
        usual = _decimal_mark([cell for column in amounts for cell in cells[column]], "")
        return cls(kinds, [Amount(column, _decimal_mark(cells[column], usual)) for column in amounts], keys)


@dataclass(frozen=True)
class RecordRun:
    """Plain records that were added up elsewhere, from `line` on. `sums` has one for each of `Columns.amounts`."""

    line: int
    count: int
    sums: Sequence[float | None]


def counts_up(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells)) and all(int(a) + 1 == int(b) for a, b in pairwise(cells))


def _decimal_mark(cells: Sequence[str], otherwise: str) -> str:
    commas, points = (sum(bool(pattern.search(cell)) for cell in cells) for pattern in (_DECIMAL_COMMA, _DECIMAL_POINT))
    if commas != points:
        return "," if commas > points else "."
    # Beside 850, the point in 1.200 groups thousands.
    return otherwise or (
        "," if any(re.fullmatch(r"\d{3}", cell) for cell in cells) and "," not in "".join(cells) else "."
    )
