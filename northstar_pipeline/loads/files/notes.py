"""Telling the notes under a table from records that lack some of their cells."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile

from northstar_pipeline.loads.files.cells import (
    VALUES,
    CellKind,
    cell_at,
    column_kinds,
    column_of,
    filled,
    has_values,
    is_prose,
    is_sentence,
    kind_of,
)
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.labels import FOOTNOTE_MARK, NOTE, TotalWord, total_word

_ROWS_COMPARED = 100
_READS_AS_SENTENCE = re.compile(r"[:：]|[.。]$")


def count_notes(last: Sequence[Row], first: Sequence[Row], *, is_report: bool) -> int:
    """How many of a table's `last` rows are notes, given its `first` records. Once begun, notes run to the end."""
    kinds = column_kinds(first)
    start = len(last) - sum(1 for _ in takewhile(lambda row: _may_be_note(row, kinds, first[0]), reversed(last)))
    for index in range(1, start if len(kinds) > 2 else 0):
        # Under "Notes", a day or a telephone number beside its label is no figure.
        is_opener = NOTE.match(filled(last[index])[0]) and last[index].follows_blank(last[index - 1])
        if is_opener and all(len(filled(row)) < 3 for row in last[index:start]) and _are_wide(last[:index]):
            start = index
            break
    if not start:
        start = next((index for index, row in enumerate(last) if index and NOTE.match(filled(row)[0])), len(last))
    body = last[max(start - _ROWS_COMPARED, 0) : start]
    breaks = (
        [] if is_double_spaced(first) else [i for i in range(start, len(last)) if last[i].follows_blank(last[i - 1])]
    )
    for index in range(start, len(last)):
        above = [line for line in breaks if line <= index]
        if is_note(last[index], body, is_apart=bool(above), is_report=is_report):
            if above:
                return len(last) - above[-1]
            # Where records may be one cell, a note does not take along those after it.
            if index == start or all(is_note(row, body, is_apart=True) for row in last[index:]):
                return len(last) - index
    return 0


def is_double_spaced(rows: Sequence[Row]) -> bool:
    return len(rows) > 2 and all(below.follows_blank(above) for above, below in pairwise(rows[:5]))


def is_note(row: Row, body: Sequence[Row], *, is_apart: bool = False, is_report: bool = False) -> bool:
    """Whether a row without figures is a note, by its words, or by a shape that none of the records in `body` has."""
    column, text = next((column, cell.strip()) for column, cell in enumerate(row.cells) if cell.strip())
    above, kinds, whole = column_of(body, column), column_kinds(body), " ".join(filled(row))
    if sum(bool(FOOTNOTE_MARK.match(cell)) for cell in above) * 2 > len(above):
        return is_apart and bool(NOTE.match(text))
    if NOTE.match(text) or (FOOTNOTE_MARK.match(text) and len(text.split()) > 3 and len(kinds) > 1):
        return (is_apart or len(filled(row)) < 3 or is_sentence(row, body[0])) and not any(map(NOTE.match, above))
    if is_apart and any(map(NOTE.match, filled(row))) and not has_values(row) and CellKind.NUMBER in kinds:
        return True
    if len(kinds) < 2:
        return kinds[:1] != [CellKind.TEXT] and is_prose(text) and len(text.split()) > 2
    if total_word(text) >= TotalWord.ALONE and whole == text:
        # Its sums are formulas that were never calculated.
        return not any(map(total_word, above))
    if whole != text and not is_sentence(row, body[0]):
        is_mark = len(text) <= 3 and (not text.isalnum() or (whole.endswith(".") and len(whole.split()) > 3))
        return is_mark and len(filled(row)) == 2 and (is_apart or is_report) and text not in above and _are_full(body)
    if (
        column < len(kinds)
        and kinds[column] in VALUES
        and is_prose(text)
        and (is_report or is_apart or not text[0].isdigit())
    ):
        return is_apart or is_report or len(text.split()) > 2 or ":" in text
    if not (is_report or is_apart) and kinds[0] is kind_of(text.split()[0]) is CellKind.DATE:
        # A record that was written with another delimiter.
        return False
    if kind_of(whole) is not CellKind.TEXT or text in above or not (is_report or _are_full(body)):
        return False
    if kinds[column : column + 1] == [CellKind.TEXT] and any(kind is not CellKind.EMPTY for kind in kinds[:column]):
        return False
    longer = len(whole) - max(map(len, above))
    is_long = longer > 10 and (len(whole) > 30 or not whole.isascii()) if is_report else longer > 40
    if is_long or ((longer > 0 or is_report) and is_prose(whole) and _READS_AS_SENTENCE.search(whole)):
        return True
    return is_apart and (text.endswith(":") or (is_report and CellKind.NUMBER in kinds))


def _are_full(body: Sequence[Row]) -> bool:
    return all(len(filled(row)) > 2 or has_values(row) for row in body)


def _are_wide(records: Sequence[Row]) -> bool:
    return sum(len(filled(row)) > 2 for row in records) > 0.8 * len(records)


def _may_be_note(row: Row, kinds: Sequence[CellKind], record: Row) -> bool:
    """Whether it lacks what makes a record: figures, or in a table of text, several cells."""
    first, *rest = filled(row)
    if not rest or is_sentence(row, record):
        return True
    values = [column for column, kind in enumerate(kinds) if kind in VALUES]
    is_fact = len(rest) == 1 or first.endswith(":") if NOTE.match(first) else first[-1] == ":" and not total_word(first)
    if is_fact and (len(kinds) > 2 or 0 in values):
        return True
    figures = [column for column in values if column] or values
    if figures:
        return not any(kind_of(cell_at(row, column)) in VALUES for column in figures)
    return len(rest) == 1 and len(kinds) > 2
