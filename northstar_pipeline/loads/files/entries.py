"""Rows as the search for totals sees them: their amounts, their label, and how much they look like a total."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from northstar_pipeline.loads.files.cells import CellKind, cell_at, column_of, kind_of, number_of
from northstar_pipeline.loads.files.columns import Columns, RecordRun
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.labels import TotalWord, total_word

WORD_BITS = {TotalWord.NONE: 0, TotalWord.INSIDE: 7, TotalWord.ALONE: 11, TotalWord.CERTAIN: 20}
_GAP_BITS = 6
_MOST_PLACES = 6
_CODE = re.compile(r"\d+[A-Za-z]\d*")


@dataclass(eq=False)
class Entry:
    """A row, or a run of `count` plain records. `amounts` are in each column's smallest step."""

    row: Row
    amounts: Sequence[int | None]
    count: int = 1
    label: str = ""
    # The bits of evidence that `word` and `has_gap` are worth.
    look: float = 0
    word: TotalWord = TotalWord.NONE
    # It lacks a key that records have, or has a word where they have a date or a number.
    has_gap: bool = False
    # Only its look could make it a total: it has a date of its own, no label, or a place in a series.
    is_plain: bool = False
    # One of its figures is withheld or unknown.
    has_marker: bool = False


def read_entries(rows: Sequence[Row], columns: Columns, runs: Sequence[RecordRun]) -> tuple[list[Entry], list[float]]:
    """The entries in the file's order, and the size of a step in each column of amounts."""
    scaled = [_in_steps(rows, columns, runs, position) for position in range(len(columns.amounts))]
    by_row = list(zip(*(values for values, _ in scaled), strict=True))
    entries = [Entry(row, values) for row, values in zip(rows, by_row, strict=False)]
    for column in columns.keys:
        _read_key(entries, column, columns, len(rows) + sum(run.count for run in runs))
    unused = [column for column, kind in enumerate(columns.kinds) if kind is CellKind.EMPTY]
    for entry in entries:
        pairs = zip(columns.amounts, entry.amounts, strict=True)
        strays = [cell for amount, value in pairs if value is None and (cell := cell_at(entry.row, amount.index))]
        entry.has_marker = any(cell not in "-–—" for cell in strays)
        # A label may also stand in a column of amounts, or after the last column.
        for cell in (*strays, *(cell_at(entry.row, column) for column in unused[-2:])):
            if cell and (word := total_word(cell)) > entry.word:
                entry.word, entry.label = word, cell
        entry.look = WORD_BITS[entry.word] + _GAP_BITS * entry.has_gap
        entry.is_plain |= not entry.label
    entries += [Entry(Row(run.line, []), sums, run.count) for run, sums in zip(runs, by_row[len(rows) :], strict=True)]
    return sorted(entries, key=lambda entry: entry.row.line), [step for _, step in scaled]


def _in_steps(
    rows: Sequence[Row], columns: Columns, runs: Sequence[RecordRun], position: int
) -> tuple[list[int | None], float]:
    amount = columns.amounts[position]
    cells = column_of(rows, amount.index)
    numbers = {cell: number for cell in set(cells) if (number := number_of(cell, amount.decimal_mark))}
    scale = 10 ** min(max((places for _, places in numbers.values()), default=0), _MOST_PLACES)
    values = [numbers[cell][0] if cell in numbers else None for cell in cells] + [run.sums[position] for run in runs]
    whole = [round(value * scale) if value is not None and abs(value) < 1e30 else None for value in values]
    # Figures that were rounded to hundreds add up within hundreds.
    step = math.gcd(*(value for value in whole if value)) if len(whole) > 5 else 1
    return [value and value // step for value in whole], step / scale


def _read_key(entries: Sequence[Entry], column: int, columns: Columns, size: int) -> None:
    kind = columns.kinds[column]
    cells = ["" if (cell := cell_at(entry.row, column)) in "-–—" else cell for entry in entries]
    counts = Counter(cells)
    # Such as "All years" or "2019-2023" among years.
    strange = (CellKind.TEXT, CellKind.DATE) if kind is CellKind.NUMBER else (CellKind.TEXT,) * (kind is CellKind.DATE)
    misfits = {cell for cell in counts if strange and kind_of(cell) in strange and not _CODE.fullmatch(cell)}
    words = {cell: word for cell in counts if (word := total_word(cell))}
    if sum(counts[cell] for cell in words) > max(0.6 * size, 2):
        # As in a column that says "Total population" on every row.
        words = {}
    is_usual = counts[""] <= (0.4 if column < max(columns.amounts[0].index, 1) else 0.02) * size
    has_dates = kind is CellKind.DATE and len(counts) * 4 > min(len(entries), 100)
    for entry, cell in zip(entries, cells, strict=True):
        entry.has_gap |= cell in misfits or (is_usual and not cell)
        entry.is_plain |= has_dates and bool(cell) and cell not in misfits
        if words.get(cell, TotalWord.NONE) > entry.word:
            entry.word, entry.label = words[cell], cell
        elif not entry.label and (kind is CellKind.TEXT or cell in misfits):
            entry.label = cell
