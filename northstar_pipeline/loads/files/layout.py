"""The model of a file's rows: each is a title, a header, a record, a total or a note, and runs of them form tables.

`find_tables` reads the rows once, in order. Totals and headings are told from records later, when a table is whole.
"""

import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice, pairwise, takewhile
from typing import NamedTuple

from northstar_pipeline.loads.files.cells import (
    VALUES,
    YEAR,
    CellKind,
    cell_at,
    column_of,
    filled,
    has_values,
    is_prose,
    is_sentence,
    kind_of,
)
from northstar_pipeline.loads.files.comparison import Comparison
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.header import SAMPLE_ROWS, Top, find_top, is_comment, top_at
from northstar_pipeline.loads.files.labels import NOTE, count_names
from northstar_pipeline.loads.files.notes import count_notes, is_double_spaced
from northstar_pipeline.loads.files.side_by_side import QUESTION, are_separate, find_gap, split
from northstar_pipeline.loads.limits import check_width
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.source_settings import ReadSettings

MOST_COMMENTS = 10_000
MOST_TABLES = 100
_MOST_NOTES = 500
# The rows that are held in memory to tell whether two tables stand side by side.
_MOST_BESIDE = 100_000
_PAGE = re.compile(
    r"(?:page|seite|p[aá]gina)\W*\d+(?:\D{1,5}\d+)?|cont(?:inued|'d)|fortsetzung|suite|\W", re.IGNORECASE
)


class RowRole(StrEnum):
    TITLE = "title"
    HEADER = "header"
    TOTAL = "total"
    NOTE = "note"
    SHIFTED = "shifted"


class SetAsideRow(NamedTuple):
    """A row that is no record, and the evidence for that."""

    row: Row
    role: RowRole
    evidence: str


@dataclass(frozen=True)
class WantedTable:
    """Which of a file's tables to read: the one at `position`, or its main one. `headers` are from the last load."""

    position: int | None = None
    headers: tuple[str, ...] = ()


@dataclass
class FoundTable:
    """A table in a file. `records` can be read once, before the next table is taken. `aside` is whole after that."""

    top: Top
    sample: Sequence[Row]
    records: Iterator[Row] = field(default_factory=lambda: iter(()))
    aside: list[SetAsideRow] = field(default_factory=list)
    count: int = 0
    # The file's column, from 0, in which it starts, if it is one of several that stand side by side.
    first_column: int | None = None
    # An empty column after which another table may start.
    doubtful_gap: int | None = None

    @property
    def names(self) -> list[str]:
        return self.top.names or [""] * max((len(row.cells) for row in self.sample), default=0)

    @property
    def is_report(self) -> bool:
        """Whether it was laid out for people to read, going by what stands around its records."""
        return bool(self.aside)

    def set_aside(self, rows: Iterable[Row], role: RowRole, evidence: str) -> None:
        self.aside += [SetAsideRow(row, role, evidence) for row in rows]


def find_tables(rows: Iterable[Row], settings: ReadSettings, headers: Sequence[str] = ()) -> Iterator[FoundTable]:
    """Yield the tables among rows, none of which is blank. `headers` are from the last load of one of them."""
    for count, table in enumerate(_find_tables(rows, settings, headers)):
        if count == MOST_TABLES:
            raise SourceError(
                f"it holds more than {MOST_TABLES} tables, which is the limit. Split it, or set footer_rows = 0 to "
                "load all its rows as one table."
            )
        yield table


def _find_tables(rows: Iterable[Row], settings: ReadSettings, headers: Sequence[str]) -> Iterator[FoundTable]:
    stream = _Lookahead(rows)
    comments = sum(1 for _ in takewhile(is_comment, stream.peek(SAMPLE_ROWS)))
    head = stream.peek(SAMPLE_ROWS + (settings.header_row or (MOST_COMMENTS if comments > 20 else comments)))
    check_width(max((len(row.cells) for row in head), default=0))
    top = _first_top(head, settings) if head else None
    answer = "together" if settings.footer_rows is not None else settings.answers.get(QUESTION)
    while top is not None:
        gap = None if answer == "together" else find_gap(stream.peek(len(top) + SAMPLE_ROWS), top)
        if gap is not None and (answer or are_separate(_beside(stream.peek(_MOST_BESIDE), gap), gap, headers)):
            stream.skip(len(band := _beside(stream.peek(sys.maxsize), gap)))
            unset = settings.model_copy(update={"header_row": None})
            for side, start in zip(split(band, gap), (0, gap + 1), strict=True):
                for table in _find_tables(side, settings if not start and band[0] is head[0] else unset, headers):
                    table.first_column = start + (table.first_column or 0)
                    yield table
            top = find_top(rest) if (rest := stream.peek(SAMPLE_ROWS)) else None
            continue
        stream.skip(len(top))
        table = FoundTable(top, stream.peek(SAMPLE_ROWS), doubtful_gap=gap)
        table.set_aside(top.titles, RowRole.TITLE, "Above the header")
        table.set_aside(top.header[:-1], RowRole.HEADER, "Joined to the names in the header")
        table.set_aside(top.subtitles, RowRole.HEADER, "Under the header")
        body = _Body(table, stream, settings.footer_rows)
        table.records = body.records()
        yield table
        deque(table.records, maxlen=0)
        top = body.next_top


def _beside(rows: list[Row], gap: int) -> list[Row]:
    """The rows that an empty column runs through, up to the blank line above a table that fills it."""
    end = next((index for index, row in enumerate(rows) if cell_at(row, gap)), None)
    starts = (index for index in range(end or 0, 0, -1) if rows[index].follows_blank(rows[index - 1]))
    return rows[: next(starts, end)]


def main_position(tables: Sequence[FoundTable], headers: Sequence[str]) -> int:
    """The table that has the file's own name: the one that had it, or else the first that is no small summary."""
    shared = [len(set(table.names) & set(headers) - {""}) for table in tables]
    most = max(table.count for table in tables)
    return 1 + max(range(len(tables)), key=lambda i: (shared[i], tables[i].count >= min(10, most / 3), -i))


def _first_top(head: Sequence[Row], settings: ReadSettings) -> Top:
    if settings.header_row is None:
        top = find_top(head)
        answer, start = settings.answers.get("first_row"), len(top.titles)
        if top.is_doubtful and answer:
            return top_at(head, start) if answer == "header" else Top(head[:start], ())
        return top
    if settings.header_row == 0:
        return Top((), ())
    if (index := next((i for i, row in enumerate(head) if row.line == settings.header_row), None)) is None:
        raise SourceError(
            f"header_row is {settings.header_row}, but no row starts on that line, or it is blank. Correct it."
        )
    return top_at(head, index, alone=True)


class _Lookahead:
    def __init__(self, rows: Iterable[Row]) -> None:
        self._rows = iter(rows)
        self._ahead: deque[Row] = deque()

    def take(self) -> Row | None:
        return self._ahead.popleft() if self._ahead else next(self._rows, None)

    def put_back(self, rows: Sequence[Row]) -> None:
        self._ahead.extendleft(reversed(rows))

    def peek(self, count: int) -> list[Row]:
        self._ahead.extend(islice(self._rows, max(count - len(self._ahead), 0)))
        return list(islice(self._ahead, count))

    def skip(self, count: int) -> None:
        for _ in range(count):
            self.take()


class _Body:
    """Follows a table from its first record to its end. The last rows are held back, since they may be notes."""

    def __init__(self, table: FoundTable, stream: _Lookahead, footer_rows: int | None) -> None:
        self._table, self._stream, self._footer_rows = table, stream, footer_rows
        first = Comparison(Row(0, []), table.sample)
        self._kinds, self._first = first.kinds, first.body
        self._values = [column for column, kind in enumerate(self._kinds) if kind in VALUES]
        self._names = {name.strip() for row in table.top.header for name in row.cells} - {""}
        # Files that were joined end to end have their header again. But a record could equal "A,B" or "0,1".
        header = table.top.header
        is_distinct = header and (count_names(header[-1]) or Comparison(header[-1], table.sample).contrasts)
        self._repeats = [_bare(row) for row in header] if is_distinct and len(header[-1].cells) > 1 else []
        self.next_top: Top | None = None

    def records(self) -> Iterator[Row]:
        table, take, held = self._table, self._stream.take, deque[Row]()
        most_held = max(_MOST_NOTES, self._footer_rows or 0)
        probe = max(
            self._values, key=lambda c: sum(cell[-1:].isdigit() for cell in column_of(self._first, c)), default=-1
        )
        last_names, width = {cells[-1] for cells in self._repeats}, len(table.names)
        line, had_figure = -1, False
        while (row := take()) is not None:
            cells = row.cells
            has_figure = len(cells) == width if probe < 0 else len(cells) > probe and cells[probe][-1:].isdigit()
            # Nearly every record passes this test, and is spared the others.
            is_plain = has_figure and had_figure and row.line == line + 1 and cells[-1] not in last_names
            line, had_figure = row.line, has_figure
            if not is_plain and not self._is_record(row, held):
                if self.next_top is not None:
                    break
                continue
            held.append(row)
            if len(held) > most_held:
                table.count += 1
                yield held.popleft()
        last = list(held)
        count = min(self._footer_rows or 0, len(last))
        if self._footer_rows is None and last:
            count = count_notes(last, self._first, is_report=table.is_report)
        table.set_aside(last[len(last) - count :], RowRole.NOTE, "Below the table")
        table.count += len(last) - count
        yield from last[: len(last) - count]

    def _is_record(self, row: Row, held: deque[Row]) -> bool:
        """False for a repeat of the header, and for the header of the next table, whose titles then leave `held`."""
        is_repeat = _bare(row) in self._repeats
        if not is_repeat and (not held or self._footer_rows is not None or not self._may_be_header(row)):
            return True
        titles = self._titles_above(row, held) if self._footer_rows is None else []
        is_apart = len(held) > len(titles) and [*titles, row][0].follows_blank(held[-len(titles) - 1])
        is_apart = is_apart and not is_double_spaced(self._first)
        if is_repeat:
            own = {_without_page(title) for title in self._table.top.titles}
            titles = titles if own or is_apart else []
            if own.issuperset(map(_without_page, titles)):
                again = [held.pop() for _ in titles]
                self._table.set_aside([*reversed(again), row], RowRole.HEADER, "The header again")
                return False
        below = self._stream.peek(SAMPLE_ROWS // 2)
        if len(held) == len(titles) or not (is_repeat or self._starts_table(row, below, bool(titles), is_apart)):
            return True
        self.next_top = top_at([*titles, row, *below], len(titles))
        self._stream.put_back([*titles, row])
        for _ in titles:
            held.pop()
        return False

    def _may_be_header(self, row: Row) -> bool:
        if any(kind_of(cell) is CellKind.NUMBER and not YEAR.fullmatch(cell.strip()) for cell in row.cells if cell):
            return False
        is_worded = any(kind_of(cell) is CellKind.TEXT for cell in row.cells) or not row.cells[0].strip()
        return is_worded and not self._is_text_line(row) and not is_comment(row)

    def _is_text_line(self, row: Row) -> bool:
        """One cell, one sentence, or a fact such as "Unit:, EUR"."""
        cells = filled(row)
        return len(cells) == 1 or is_sentence(row, self._first[0]) or (len(cells) == 2 and cells[0].endswith(":"))

    def _titles_above(self, row: Row, held: deque[Row]) -> list[Row]:
        """The lines of text above a row, back to a blank line if one parts them from the records or their notes."""
        lines = list(takewhile(self._is_text_line, islice(reversed(held), 20)))[::-1]
        above = held[-len(lines) - 1] if len(held) > len(lines) else row
        if breaks := [index for index, (up, low) in enumerate(pairwise([above, *lines])) if low.follows_blank(up)]:
            return lines[breaks[-1] :]
        return [] if lines and row.follows_blank(lines[-1]) else lines

    def _starts_table(self, row: Row, below: Sequence[Row], is_titled: bool, is_apart: bool) -> bool:
        """Whether a row is a new header. A record can have words for amounts, so it takes two or three more signs."""
        cells = filled(row)
        if not below or NOTE.match(cells[0]) or (len(cells) == 2 and len(cells[0]) < 3 and is_prose(cells[1])):
            return False
        misfits = [column for column in self._values if kind_of(cell_at(row, column)) is CellKind.TEXT]
        is_wider = len(below[0].cells) == len(row.cells) != len(self._table.names) == len(self._first[0].cells)
        if len(cells) > len(self._names) + 1 and self._table.top.header:
            is_wider = is_wider or all(len(filled(r)) < len(cells) - 1 for r in self._first if r.line < row.line)
        if not (is_titled or is_apart or is_wider or misfits):
            return False
        new = Comparison(row, below)
        others = [other for other in (*self._first, *new.body) if other.cells != row.cells]
        if new.alike or any(cell_at(row, column) in column_of(others, column) for column in new.contrasts[:1]):
            return False
        own, old = (
            [kind in VALUES for kind in kinds if kind is not CellKind.EMPTY] for kinds in (new.kinds, self._kinds)
        )
        is_reshaped = is_wider or (own != old and len(cells) >= len(own) - 1)
        names = (
            0
            if any(count_names(other) for other in others if other.line < row.line or other in new.body)
            else count_names(row)
        )
        is_named = names > 0 or len(self._names.intersection(cells)) * 2 >= len(cells)
        signs = is_titled + is_apart + is_reshaped
        if not new.names:
            is_brief = max(map(len, cells)) < 40 or (names > 0 and is_titled and is_apart)
            is_worded = not has_values(row) and is_brief and len(filled(new.body[0])) > 1
            return is_worded and (is_named or len(cells) > 2) and signs + is_named + (names > 1 and is_apart) > 2
        is_varied = len(new.names) > 1 and len(set(cells)) > 2
        if not (is_apart or is_named or is_wider):
            return is_titled and is_varied and new.names == [c for c, kind in enumerate(new.kinds) if kind in VALUES]
        return signs + 2 * is_named + is_varied > 1 and (is_named or is_titled or is_varied or len(cells) >= len(own))


def _without_page(title: Row) -> str:
    return _PAGE.sub("", "".join(title.cells))


def _bare(row: Row) -> list[str]:
    return [row.cells[0].strip('\ufeff"'), *row.cells[1:]]
