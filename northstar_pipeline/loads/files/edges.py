"""Judging a long text file by its first and last lines, without reading those between."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path

from northstar_pipeline.loads.files.dialect import SAMPLE_LINES, find_dialect, read_head, split_rows
from northstar_pipeline.loads.files.fields import Dialect, Row, Splitter
from northstar_pipeline.loads.files.header import SAMPLE_ROWS
from northstar_pipeline.loads.files.layout import FoundTable, find_tables
from northstar_pipeline.loads.files.remarks import Tally, without_blanks
from northstar_pipeline.loads.files.text import open_text, read_lines
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.source_settings import ReadSettings

_TAIL_BYTES = 1 << 16
_TAIL_LINES = 250


@dataclass(frozen=True)
class Head:
    """A file's start. `rows` reach some way into its records, and `blanks` counts the blank ones."""

    dialect: Dialect
    rows: list[Row]
    blanks: Tally
    table: FoundTable

    @property
    def lines(self) -> int:
        """The number of lines above the first record."""
        return self.table.sample[0].line - 1


def read_regular_head(path: Path, encoding: str, settings: ReadSettings) -> Head | None:
    """None for a file so short that its head is all of it, or one that is plainly not regular."""
    try:
        with open_text(path, encoding) as text:
            lines = read_head(read_lines(text), settings)
        if len(lines) < SAMPLE_LINES + (settings.header_row or 0):
            return None
        dialect, blanks, rows = find_dialect(lines, settings), Tally(), list[Row]()
        # The last of the lines may end inside a field.
        with suppress(SourceError):
            rows.extend(
                islice(without_blanks(split_rows(lines, dialect), blanks), len(lines) - SAMPLE_LINES + SAMPLE_ROWS + 50)
            )
        table = next(find_tables(rows, settings), None)
    except (UnicodeError, SourceError):
        return None
    if table is None or not table.sample or not dialect.delimiter or not dialect.delimiter.isascii():
        return None
    if table.first_column is not None or table.doubtful_gap is not None:
        return None
    head = Head(dialect, rows, blanks, table)
    is_even = all(len(row.cells) == len(table.names) for row in rows[len(table.top) :])
    return head if is_even and not any(b.follows_blank(a) for a, b in pairwise(rows[len(table.top) :])) else None


def last_lines(path: Path, most: int = _TAIL_LINES) -> list[bytes]:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        return file.read().splitlines(keepends=True)[1:][-most:]


def read_tail(
    head: Head, lines: list[bytes], last_line: int, settings: ReadSettings
) -> tuple[FoundTable, list[Row]] | None:
    """The table that the head and these last lines make, and its records among them. None if they make several."""
    first = max(last_line - len(lines) + 1, head.rows[-1].line + 1)
    texts = [line.decode(errors="replace") for line in lines[max(len(lines) - (last_line - first + 1), 0) :]]
    rows: list[Row] = []
    # The lines may start inside a field. If they fail for another reason, DuckDB refuses them too.
    for start in range(min(len(texts), 5)):
        with suppress(SourceError):
            rows = [row for row in Splitter(head.dialect).rows(texts[start:], first + start) if not row.is_blank]
            break
    # Moved next to the head, since no blank line parts them from it.
    shift = rows[0].line - head.rows[-1].line - 1 if rows else 0
    tables = find_tables(chain(head.rows, (Row(row.line - shift, row.cells) for row in rows)), settings)
    table = next(tables)
    records = [Row(row.line + shift, row.cells) for row in table.records if row.line > head.rows[-1].line]
    table.aside = [
        aside._replace(row=Row(aside.row.line + shift, aside.row.cells))
        if aside.row.line > head.rows[-1].line
        else aside
        for aside in table.aside
    ]
    return None if next(tables, None) else (table, records)
