"""Rows of text cells, from delimited text or a sheet, as a table. Every row is loaded, or set aside and reported."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pyarrow as pa

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.files.cells import excerpt
from northstar_pipeline.loads.files.comparison import Comparison
from northstar_pipeline.loads.files.extra_fields import (
    MEND,
    MOST_SHIFTED,
    QUESTION,
    RowShape,
    are_set_aside,
    place_extra_fields,
    without_stray_names,
)
from northstar_pipeline.loads.files.fields import BLANKS, Row
from northstar_pipeline.loads.files.layout import (
    FoundTable,
    RowRole,
    SetAsideRow,
    WantedTable,
    find_tables,
    main_position,
)
from northstar_pipeline.loads.files.remarks import Tally, examples, kept, report, without_blanks
from northstar_pipeline.loads.files.review import Review, review
from northstar_pipeline.loads.files.side_by_side import gap_question
from northstar_pipeline.loads.files.stored import Stored
from northstar_pipeline.loads.limits import MIB, check_width
from northstar_pipeline.loads.reading import NOTHING, Reading, slot, spool
from northstar_pipeline.model.errors import QuestionError, SourceError
from northstar_pipeline.model.questions import Choice, Question
from northstar_pipeline.model.source_settings import ReadSettings
from northstar_pipeline.model.sqltext import quote_text

_BATCH_SIZE = 24 * MIB
_CELL_OVERHEAD = 64
# Parts the fields that a row has beyond its header, which are stored in one cell.
_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Grid:
    """Rows of text. `corrections` stand in for cells of records, by line and then column, but not for a header's."""

    rows: Iterable[Row]
    delimiter: str = ""
    corrections: Mapping[int, Mapping[int, str]] = field(default_factory=dict)


class Area(NamedTuple):
    lines: range
    first_column: int


def read_grid(
    grid: Grid, settings: ReadSettings, connection: LakeConnection, wanted: WantedTable
) -> tuple[Reading, Area]:
    """The table, and where its records lie."""
    blanks = Tally()
    spools = [
        _Spool(table, grid, settings, connection, is_wanted=wanted.position in (None, position))
        for position, table in enumerate(find_tables(without_blanks(grid.rows, blanks), settings, wanted.headers), 1)
    ]
    if not spools and not wanted.position:
        return replace(NOTHING, set_aside=blanks.report("Blank")), Area(range(0), 0)
    position = wanted.position or main_position([found.table for found in spools], wanted.headers)
    if position > len(spools):
        raise SourceError(f"it no longer has a table number {position}. Run again to list its tables anew.")
    chosen = spools[position - 1]
    reading = chosen.read(wanted)
    others = tuple(other for other in range(1, len(spools) + 1) if other != position and not wanted.position)
    starts = ", ".join(str(spools[other - 1].lines.start) for other in others[:5])
    further = (f"It holds further tables, with records from line {starts}. Each loads as a table of its own.",)
    return replace(
        reading,
        set_aside=reading.set_aside + blanks.report("Blank"),
        notes=reading.notes + (further if others else ()),
        stacked=others,
    ), Area(chosen.lines, chosen.table.first_column or 0)


def require_plain_header(table: FoundTable, wanted: WantedTable) -> None:
    """Stop a new table whose header may be a record, since loading it either way could lose or add a row."""
    if table.top.is_doubtful and table.top.header and not wanted.headers:
        question = _first_row_question(table)
        raise QuestionError(f"its first row looks like the rows below it. {question.text}", question)


def _first_row_question(table: FoundTable, meanwhile: str = "") -> Question:
    rows = [*table.top.header[:1], *table.sample[:3]][:3]
    choices = (
        Choice("header", "It names the columns.", examples(rows[:1])),
        Choice("record", "It is a record like those below it.", examples(rows)),
    )
    text = f"Is line {rows[0].line} ({excerpt(rows[0])}) the header or a record?{meanwhile}"
    return Question("first_row", text, choices)


def describe(table: FoundTable, found: Review, reading: Reading, settings: ReadSettings) -> Reading:
    """`reading` with what was set aside, and with the doubts about the rest."""
    aside, notes, questions = [*table.aside, *found.aside], list(found.notes), list(found.questions)
    if table.doubtful_gap is not None:
        questions.append(gap_question(table.names, table.doubtful_gap))
    if settings.header_row is None and table.sample:
        first = table.top.header[0] if table.top.header else table.sample[0]
        if table.top.is_doubtful:
            done = "the header" if table.top.header else "a record"
            questions.append(_first_row_question(table, f" For now it is {done}."))
        elif not table.top.header:
            notes.append(
                f"Line {first.line} holds values, so it was loaded. If it is the header, set header_row = {first.line}."
            )
        elif len((below := Comparison(table.sample[0], table.sample[1:])).names) > 1 and not found.aside:
            notes.append(
                f"Line {below.row.line} ({excerpt(below.row)}) was loaded as a record, though it has text over "
                f"columns of values. If it is the header, set header_row = {below.row.line}."
            )
    return replace(
        reading,
        set_aside=reading.set_aside + report(aside),
        aside_rows=kept(aside),
        notes=reading.notes + tuple(notes),
        warnings=tuple(found.warnings),
        questions=reading.questions + tuple(questions),
    )


def reviewed(stored: Stored, table: FoundTable, settings: ReadSettings) -> Review:
    if settings.footer_rows == 0 or not stored.count:
        return Review()
    return review(stored, table.names, settings.answers, is_report=table.is_report)


def select_records(stored: Stored, cells: Sequence[str], names: Sequence[str], found: Review) -> Reading:
    """Select the rows that are records. `cells` has an expression for each of the `names`."""
    cells, names, line = list(cells), list(names), stored.line
    labels = [f"nullif(trim({cells[column]}), '')" for column in found.group_columns]
    for level, column in enumerate(found.group_columns):
        # An empty text ends a label where a column to its left starts a new group.
        ends = "".join(f", if({label} IS NULL, NULL, '')" for label in labels[:level])
        own = f"coalesce(if({labels[level]} IS NULL, NULL, {cells[column]}){ends})"
        cells[column] = f"nullif(last_value({own} IGNORE NULLS) OVER (ORDER BY {line}), '')"
    source = stored.relation
    if found.headings:
        source += (
            f" LEFT JOIN (VALUES {', '.join(_sections(found.headings))}) AS sections(start, section) ON start = {line}"
        )
        cells.append(f"last_value(section IGNORE NULLS) OVER (ORDER BY {line})")
        names.append("section")
    slots = [slot(index) for index in range(len(cells))]
    selected = ", ".join(f"{cell} AS {name}" for cell, name in zip(cells, slots, strict=True))
    outer = replace(stored, line="row_line")
    where = f" WHERE NOT {outer.among(aside.row.line for aside in found.aside)}" if found.aside else ""
    order = " ORDER BY row_line" if found.headings or found.group_columns else ""
    sql = f"SELECT {', '.join(slots)} FROM (SELECT {selected}, {line} AS row_line FROM {source}){where}{order}"
    return Reading(sql, tuple(names), stored.count - len(found.aside))


def count_columns(names: Sequence[str], used: int, wanted: WantedTable) -> int:
    """A separator at the end of every line adds no column, unless the table was loaded with one before."""
    count = len(names)
    while count > max(used, 1) and not names[count - 1].strip(BLANKS):
        count -= 1
    had_one = len(wanted.headers) == len(names) and not wanted.headers[-1].strip(BLANKS)
    return len(names) if had_one else count


def _sections(headings: Sequence[Row]) -> Iterator[str]:
    """Yield each heading's line and text, as SQL values. A heading right under another is named with it."""
    text, previous = "", -1
    for row in headings:
        own = "".join(row.cells).strip()
        text, previous = f"{text} / {own}" if row.line == previous + 1 else own, row.line
        yield f"({row.line}, {quote_text(text.replace(chr(0), ''))})"


class _Spool:
    """Writes a table's records to a scratch file, and notes those that are shorter or longer than its header."""

    def __init__(
        self, table: FoundTable, grid: Grid, settings: ReadSettings, connection: LakeConnection, *, is_wanted: bool
    ) -> None:
        self.table, self._grid, self._settings, self._names = table, grid, settings, table.names
        self._width = len(self._names)
        self._short: list[Row] = []
        self._long: list[Row] = []
        self._shifted: list[Row] = []
        self._shape, self._mended = RowShape(table, grid.delimiter), Tally()
        self._mends = MEND in settings.answers.values()
        self._short_count = self._long_count = 0
        self._used = self._most_extra = 0
        self.lines = range(table.sample[0].line if table.sample else 0, 0)
        types = [pa.string()] * (self._width + 1) + [pa.int64()]
        whole = spool([""] * len(types), types, self._batches(table.records if is_wanted else ()), connection.scratch)
        slots = [slot(index) for index in range(self._width + 1)]
        self._stored = Stored(connection, f"({whole.sql})", slots, whole.rows, slot(self._width + 1))

    def read(self, wanted: WantedTable) -> Reading:
        require_plain_header(self.table, wanted)
        settings, table = self._settings, self.table
        found = reviewed(self._stored, table, settings)
        aside, place = found.lines, settings.answers.get(QUESTION)
        shifted = [row for row in self._shifted if row.line not in aside and place != "first"]
        if settings.footer_rows == 0:
            # Notes and headings are then loaded as rows of one cell.
            shifted = [row for row in shifted if len(row.cells) > 1]
        if shifted and are_set_aside(shifted, self._shape, settings.answers):
            found.aside += [SetAsideRow(row, RowRole.SHIFTED, "Its cells have moved") for row in shifted]
            aside = found.lines
        *cells, extra = self._stored.columns
        names, notes = list(self._names), list(self._mended.report("A field that was cut was joined again"))
        short, long = ([row for row in rows if row.line not in aside] for rows in (self._short, self._long))
        share = (self._long_count - len(self._long) + len(long)) / max(self._stored.count - len(aside), 1)
        if self._short_count == self._stored.count > 1:
            names = without_stray_names(names, short, settings.answers)
        if not long:
            place = None
        elif place in (None, MEND):
            is_kept = {row.line for row in long} <= {row.line for row in shifted}
            place = "columns" if is_kept else place_extra_fields(table, self._shape, long, share)
        if place == "join":
            between = quote_text(self._grid.delimiter)
            cells[-1] = f"concat_ws({between}, {cells[-1]}, replace({extra}, chr(31), {between}))"
        elif place:
            check_width(len(names) + self._most_extra)
            cells += [f"nullif(split_part({extra}, chr(31), {index + 1}), '')" for index in range(self._most_extra)]
            names = [""] * (place == "first") + names + [""] * (self._most_extra - (place == "first"))
            notes.append(f"Line {long[0].line} has more fields than the header. Each has a column of its own.")
        else:
            del names[count_columns(names, self._used, wanted) :]
        if short := [row for row in short if len(row.cells) < min(len(names), self._width)]:
            tally = Tally(self._short_count - len(self._short) + len(short), [row.line for row in short[:5]])
            notes += tally.report("Short of fields, and filled up with NULL")
        reading = select_records(self._stored, cells[: len(names)], names, found)
        return describe(self.table, found, replace(reading, notes=tuple(notes)), settings)

    def _batches(self, rows: Iterable[Row]) -> Iterator[list[pa.Array]]:
        batch: list[str] = []
        lines: list[int] = []
        width, size, corrections = self._width, 0, self._grid.corrections
        first = self.table.first_column
        for row in rows:
            cells = row.cells
            for column, text in corrections[row.line].items() if row.line in corrections else ():
                if first is None or 0 <= column - first < width:
                    cells[column - (first or 0) : column - (first or 0) + 1] = [text]
            if len(cells) == width:
                batch += cells
                batch.append("")
            else:
                batch += self._fitted(row)
            lines.append(row.line)
            size += len("".join(cells)) + _CELL_OVERHEAD * width
            if size > _BATCH_SIZE:
                yield self._columns(batch, lines)
                batch, lines, size = [], [], 0
        if batch:
            yield self._columns(batch, lines)

    def _fitted(self, row: Row) -> list[str]:
        if self._mends and self._shape.is_cut(row) and (mended := self._shape.mended(row)):
            self._mended.add(row.line)
            return [*mended.cells, ""]
        extra = row.cells[self._width :]
        while extra and not extra[-1].strip(BLANKS):
            extra.pop()
        if len(self._shifted) <= MOST_SHIFTED and self._shape.is_shifted(row):
            self._shifted.append(row)
        if extra or len(row.cells) < self._width:
            self._long_count += bool(extra)
            self._short_count += not extra
            self._most_extra = max(self._most_extra, len(extra))
            if len(odd := self._long if extra else self._short) < 10_000:
                odd.append(row)
        return [*(row.cells + [""] * self._width)[: self._width], _SEPARATOR.join(extra)]

    def _columns(self, cells: list[str], lines: list[int]) -> list[pa.Array]:
        columns = [cells[index :: self._width + 1] for index in range(self._width + 1)]
        used = next((index + 1 for index in reversed(range(self._width)) if "".join(columns[index]).strip(BLANKS)), 0)
        self._used, self.lines = max(self._used, used), range(self.lines.start, lines[-1] + 1)
        return [
            *(pa.array([cell or None for cell in column], pa.string()) for column in columns),
            pa.array(lines, pa.int64()),
        ]
