"""Tables that stand side by side, with an empty column between them."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from northstar_pipeline.loads.files.cells import YEAR, CellKind, cell_at, column_kinds, column_of, filled
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.header import SAMPLE_ROWS, Top, find_top
from northstar_pipeline.loads.files.labels import count_names, total_word
from northstar_pipeline.model.questions import Choice, Question

QUESTION = "side_by_side"


def find_gap(rows: Sequence[Row], top: Top) -> int | None:
    """The empty column after which another table may start, with a header and labels of its own."""
    ends = (i for i in range(len(top) + 2, len(rows)) if rows[i].follows_blank(rows[i - 1]))
    rows = rows[: next(ends, len(rows))]
    used = sorted({column for row in rows for column, cell in enumerate(row.cells) if cell.strip()})
    for last, first in pairwise(used[1:-1]):
        if first > last + 1 and _are_tables(*map(_Side, split(rows, first - 1))):
            return first - 1
    return None


def split(rows: Sequence[Row], gap: int) -> tuple[list[Row], list[Row]]:
    """The rows to the left of a column and those to its right, without the blank ones."""
    width = max(len(row.cells) for row in rows)
    end = max(column for row in rows for column, cell in enumerate(row.cells[:gap], 1) if cell.strip() or column == 1)
    padded = [Row(row.line, row.cells + [""] * (width - len(row.cells))) for row in rows]
    left, right = ([Row(row.line, row.cells[part]) for row in padded] for part in (slice(end), slice(gap + 1, None)))
    return [row for row in left if not row.is_blank], [row for row in right if not row.is_blank]


def are_separate(rows: Sequence[Row], gap: int, headers: Collection[str]) -> bool | None:
    """Whether the two sides are tables of their own, or None if nothing shows it. `headers` are from the last load."""
    left, right = map(_Side, split(rows, gap))
    known = set(headers) - {""}
    if known and known in (set(left.names) - {""}, set(right.names) - {""}):
        return True
    if known > set(left.names) - {""} and known.issuperset(right.names[:1]):
        return None
    if not (left.top.header and right.top.header and left.records and right.records):
        return None
    if left.names[0] == right.names[0] or left.top.header[-1].line != right.top.header[-1].line:
        return True
    lines = [[row.line for row in side.records] for side in (left, right)]
    # Columns that are filled in later, such as a payment's, are empty in the last rows too.
    is_shorter = lines[1] == lines[0][: len(lines[1])] != lines[0] and right.kinds[0] is CellKind.TEXT
    has_total = any(total_word(label) for label in right.labels[-1:])
    return True if is_shorter or has_total or lines[1][-1] > lines[0][-1] else None


def gap_question(names: Sequence[str], gap: int) -> Question:
    sides = tuple(", ".join(filter(None, side))[:200] for side in (names[:gap], names[gap:]))
    choices = (
        Choice("separate", "Each side loads as a table of its own. Then repair the cleaned table.", sides),
        Choice("together", "Each row is one record, as it was loaded.", (", ".join(sides),)),
    )
    return Question(QUESTION, f"Does a second table start after the empty column {gap + 1}?", choices)


class _Side:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.top = find_top(rows[:SAMPLE_ROWS])
        self.names = self.top.names
        self.records = [row for row in rows[len(self.top) :] if len(filled(row)) > 1]
        self.kinds = column_kinds(self.records[:SAMPLE_ROWS])
        self.labels = column_of(self.records, 0)


def _are_tables(left: _Side, right: _Side) -> bool:
    """Columns that only go on after a spacer have no labels, or repeat those of their rows."""
    if not all(side.top.header and len(side.records) > 1 for side in (left, right)):
        return False
    beside = {row.line: cell_at(row, 0) for row in left.records}
    is_repeat = all(beside.get(row.line) == cell_at(row, 0) for row in right.records)
    is_key = right.kinds[0] is not CellKind.NUMBER or all(map(YEAR.fullmatch, right.labels))
    is_own = all(right.labels) and len(set(right.labels)) * 2 > len(right.labels)
    is_id = count_names(Row(0, right.names[:1])) and right.kinds[1] is CellKind.TEXT
    is_solid = not any(below.follows_blank(above) for above, below in pairwise(right.records[:-1]))
    return bool(not is_repeat and is_solid and (((is_key or is_id) and is_own) or right.names == left.names))
