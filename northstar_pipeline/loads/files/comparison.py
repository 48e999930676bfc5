"""Compares a row with the rows below it, to tell whether it names their columns or holds values as they do."""

from collections.abc import Sequence

from northstar_pipeline.loads.files.cells import (
    VALUES,
    YEAR,
    CellKind,
    cell_at,
    column_kinds,
    column_of,
    filled,
    has_values,
    kind_of,
)
from northstar_pipeline.loads.files.fields import Row

_ROWS_COMPARED = 30


class Comparison:
    """A row beside the rows below it, as far as those belong to one table."""

    def __init__(self, row: Row, below: Sequence[Row]) -> None:
        self.row, self.body = row, _body(below)
        self.kinds = column_kinds(self.body)
        own = [kind_of(cell) for cell in row.cells]
        valued = [column for column, kind in enumerate(self.kinds[: len(own)]) if kind in VALUES]
        # Text over values, or a date over numbers.
        dates = [
            column
            for column in valued
            if column and (own[column], self.kinds[column]) == (CellKind.DATE, CellKind.NUMBER)
        ]
        self.contrasts = sorted(dates + [column for column in valued if own[column] is CellKind.TEXT])
        if 0 < len(self.contrasts) < 3:
            # A word such as "pending" that also stands among the values names nothing.
            records = [other for other in self.body if has_values(other) and other.cells != row.cells]
            self.contrasts = [c for c in self.contrasts if not c or cell_at(row, c) not in column_of(records, c)]
        alike = [c for c in (valued if self.body else range(len(own))) if own[c] in VALUES and c not in dates]
        self.series = alike if alike and self._is_series(alike) else []
        # The columns in which it holds a value just as the rows below do.
        self.alike = [] if self.series else alike

    @property
    def names(self) -> list[int]:
        """The columns of values that it names, in words or as a series such as years."""
        is_record = self.alike and len(self.alike) * 2 >= len(self.contrasts)
        return [] if is_record else sorted(self.contrasts + self.series)

    def _is_series(self, columns: list[int]) -> bool:
        numbers = [cell_at(self.row, column) for column in columns]
        if all(map(YEAR.fullmatch, numbers)):
            below = [cell for column in columns for cell in column_of(self.body, column) if cell]
            return sum(bool(YEAR.fullmatch(cell)) for cell in below) <= 0.6 * len(below)
        if self.row.cells == ["", "0"]:
            # As pandas writes a series.
            return all(column_of(self.body, 0))
        if len(numbers) < 2 or not all(number.isdecimal() for number in numbers):
            return False
        start = int(numbers[0])
        counts_up = list(map(int, numbers)) == list(range(start, start + len(numbers)))
        return counts_up and (start == 0 or (start == 1 and columns[0] > 0))


def _body(below: Sequence[Row]) -> list[Row]:
    """The first rows of several cells, up to where values are followed by a break and a row that has none."""
    body: list[Row] = []
    is_valued = is_broken = False
    for index, row in enumerate(below[: 2 * _ROWS_COMPARED]):
        is_broken = is_broken or (index > 0 and row.follows_blank(below[index - 1]))
        if len(filled(row)) < 2:
            is_broken = True
        elif ((is_valued or len(body) > 1) and is_broken and not has_values(row)) or len(body) == _ROWS_COMPARED:
            break
        else:
            body.append(row)
            is_valued, is_broken = is_valued or has_values(row), False
    return body or list(below[:_ROWS_COMPARED])
