"""Records in groups: under a heading, or with a label that stands only on the group's first row."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from itertools import pairwise

from northstar_pipeline.loads.files.cells import YEAR, CellKind, cell_at, column_of, filled, kind_of
from northstar_pipeline.loads.files.columns import Columns
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.labels import total_word
from northstar_pipeline.loads.files.notes import is_double_spaced
from northstar_pipeline.loads.files.sums import Sum

_INDENTS = (" ", ".", "\xa0", "\u3000")


def find_headings(rows: Sequence[Row], columns: Columns, *, is_report: bool) -> tuple[list[Row], bool]:
    """The rows of one cell that name the records under them, and whether they may be records that lack values."""
    lone = {index: text for index, row in enumerate(rows[:-1]) if (text := _lone_label(row, columns))}
    if not lone or not columns.amounts or len(lone) * 2 > len(rows):
        return [], False
    records = [row for index, row in enumerate(rows) if index not in lone]
    cells = {cell.strip() for row in records for cell in row.cells}
    lone = {index: text for index, text in lone.items() if text not in cells or is_report}
    spaced = set() if is_double_spaced(rows) else {i for i in lone if i and rows[i].follows_blank(rows[i - 1])}
    if lone and min(lone) <= 1 and _has_headings(rows, records, lone, spaced, columns, is_report=is_report):
        is_certain = (
            spaced
            or total_word(rows[0].cells[0])
            or _has_headings(rows, records, lone, spaced, columns, is_report=False)
        )
        is_marked = all(text.endswith(":") for text in lone.values())
        return [rows[index] for index in lone], len(lone) > 1 and not (is_certain or is_marked)

    def is_heading(index: int, text: str) -> bool:
        column = next(column for column, cell in enumerate(rows[index].cells) if cell.strip())
        is_misplaced = columns.kinds[column] is not CellKind.TEXT and text not in cells and not text[0].isdigit()
        is_marked = text.endswith(":") or (is_misplaced and (is_report or " " in text or len(lone) > 1))
        return (is_report and index in spaced) or (is_marked and len(columns.kinds) > 2)

    return [rows[index] for index, text in lone.items() if is_heading(index, text)], False


def _has_headings(
    rows: Sequence[Row],
    records: Sequence[Row],
    lone: Mapping[int, str],
    spaced: Set[int],
    columns: Columns,
    *,
    is_report: bool,
) -> bool:
    """Whether a table that starts with a row of one cell is laid out in groups."""
    keys = [tuple(cell_at(row, column) for column in columns.keys[:2]) for row in records]
    totals = " ".join({label for key in keys for label in key if total_word(label)})
    if sum(row.cells[0].startswith(_INDENTS) for row in records) * 2 > len(records) or any(
        t in totals for t in lone.values()
    ):
        return True
    names = [cell_at(row, 0).casefold() for row in rows]
    if len(names) > 4 and sum(above < below for above, below in pairwise(names)) >= 0.95 * (len(names) - 1):
        # They stand in one alphabetical order with the records.
        return False
    if len(lone) == 1:
        return is_report and 0 in lone and len(columns.amounts) > 1
    are_spread = sum(index + 2 not in lone for index in lone) * 2 > len(lone) and len(records) >= 2 * len(lone)
    keys_repeat = 0 in lone and len(set(keys)) * 3 <= len(keys) * 2 and columns.keys[:1] == [0]
    return len(spaced) >= len(lone) - 1 or (are_spread and (is_report or keys_repeat))


def find_named_groups(sums: Sequence[Sum]) -> list[Row]:
    """Headings made of totals whose names alone tell their groups apart, as a year does above its quarters."""
    totals = {found.total for found in sums}
    groups = [found for found in sums if totals.isdisjoint(found.parts)]
    names = {found.total.label for found in groups if found.total.row < found.parts[0].row and not found.total.word}
    labels = [part.label for found in groups for part in found.parts]
    has_one_key = all(sum(kind_of(cell) is not CellKind.NUMBER for cell in filled(f.total.row)) == 1 for f in groups)
    if len(names - {""}) < max(len(groups), 2) or len(set(labels)) * 3 > len(labels) * 2 or not has_one_key:
        return []
    return sorted(Row(found.total.row.line, [found.total.label]) for found in groups)


def _lone_label(row: Row, columns: Columns) -> str:
    """A year heads a group too, but not in a column of years."""
    text, *rest = filled(row)
    is_period = kind_of(text) is CellKind.DATE or bool(YEAR.fullmatch(text))
    is_label = kind_of(text) is CellKind.TEXT or (
        is_period and columns.kinds[0] is CellKind.TEXT and cell_at(row, 0) == text
    )
    return text if is_label and not rest else ""


def find_group_columns(rows: Sequence[Row], columns: Columns, *, is_report: bool) -> tuple[list[int], list[int]]:
    """The first columns whose labels stand only on a group's first row: those for certain, and those in doubt."""
    certain: list[int] = []
    if len(columns.keys) < 2 or all(column_of(rows, columns.keys[0])):
        return [], []
    # A subtotal that is labelled in the first column is no group.
    count, rows = len(rows), [row for row in rows if not total_word(cell_at(row, columns.keys[0]))]
    is_report = is_report or len(rows) < count
    for column, following in pairwise(columns.keys[:5]):
        labels = {index: cell for index, cell in enumerate(column_of(rows, column)) if cell}
        sizes = [below - above for above, below in pairwise([*labels, len(rows)])]
        if (
            0 not in labels
            or len(labels) < 2
            or max(sizes[:-1]) < 2
            or any(a == b for a, b in pairwise(labels.values()))
        ):
            break
        keyless = sum(
            i not in labels and not any(cell_at(row, k) for k in columns.keys if k > column)
            for i, row in enumerate(rows)
        )
        if keyless > len(labels) or (not certain and len(set(labels.values())) < 0.8 * len(labels)):
            break
        inner = [cell for cell in column_of(rows, following) if cell]
        # Most groups start with the same key, such as a first quarter, which comes once in each.
        [(first, starts)] = Counter(cell_at(rows[index], following) for index in labels).most_common(1)
        is_nested = starts > max(0.7 * len(labels), 1) and inner.count(first) <= len(labels)
        share = sum(size > 1 for size in sizes) / len(sizes)
        if not is_nested and columns.kinds[column] is CellKind.NUMBER and not YEAR.fullmatch(labels[0]):
            break
        if (is_nested and share >= 0.5) or (
            columns.amounts and (share >= 0.8 if is_report else share == 1 and len(rows) > 4)
        ):
            certain.append(column)
        else:
            return certain, [column] * (share >= (0.5 if columns.kinds[column] is CellKind.DATE else 0.7))
    return certain, []


def filled_down(rows: Sequence[Row], group_columns: Sequence[int]) -> list[Row]:
    """Repeat each group's label down to the next one in its column, or in a column to its left."""
    labels = [""] * len(group_columns)
    result = []
    for row in rows:
        cells = list(row.cells)
        own = [cell_at(row, column) for column in group_columns]
        if any(own):
            level = next(level for level, label in enumerate(own) if label)
            labels[level:] = own[level:]
        for column, label in zip(group_columns, labels, strict=True):
            cells[column] = label
        result.append(Row(row.line, cells))
    return result
