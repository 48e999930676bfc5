"""CSV and its kin. DuckDB reads a regular file; one that it could misread goes row by row through `grid`."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.files.cells import VALUES, kind_of
from northstar_pipeline.loads.files.dialect import announced_delimiter, find_dialect, read_head, split_rows
from northstar_pipeline.loads.files.fields import Dialect, OpenQuoteError, Row
from northstar_pipeline.loads.files.grid import Grid, read_grid
from northstar_pipeline.loads.files.layout import WantedTable
from northstar_pipeline.loads.files.regular import read_regular_copy
from northstar_pipeline.loads.files.remarks import Tally
from northstar_pipeline.loads.files.text import detect_encoding, encoding_notes, open_text, read_lines
from northstar_pipeline.loads.limits import MIB
from northstar_pipeline.loads.reading import Reading
from northstar_pipeline.model.source_settings import ReadSettings


def read_delimited(path: Path, settings: ReadSettings, connection: LakeConnection, wanted: WantedTable) -> Reading:
    encoding = detect_encoding(path, settings.encoding)
    reading = read_regular_copy(path, encoding, settings, connection, wanted) or _read_by_row(
        path, encoding, settings, connection, wanted
    )
    return replace(reading, notes=encoding_notes(encoding, settings.encoding) + reading.notes)


def _read_by_row(
    path: Path, encoding: str, settings: ReadSettings, connection: LakeConnection, wanted: WantedTable
) -> Reading:
    with open_text(path, encoding) as text:
        lines = read_lines(text)
        head = read_head(lines, settings)
        dialect = find_dialect(head, settings)
        dialect = replace(dialect, backslashes=_needs_backslashes(path, encoding, dialect))
        rows, doubts = split_rows(chain(head, lines), dialect), Tally()
        grid = Grid(rows if settings.quote else _unswallowed(rows, dialect, doubts), dialect.delimiter)
        try:
            reading, _ = read_grid(grid, settings, connection, wanted)
        except OpenQuoteError:
            if settings.quote or dialect.delimiter != "\t" or not _has_even_tabs(path, encoding):
                raise
            plain = _read_by_row(path, encoding, settings.model_copy(update={"quote": ""}), connection, wanted)
            return replace(plain, notes=("Its quotes do not pair, so they were kept as characters.", *plain.notes))
    announcement = ("Names the delimiter: line 1.",) if head and announced_delimiter(head[0]) else ()
    escapes = ("Its quotes pair only if a backslash escapes them, so it was read that way.",) * dialect.backslashes
    hidden = doubts.report('A quoted field runs over lines that may be records (if they are, set quote = "")')
    return replace(
        reading,
        set_aside=announcement + reading.set_aside,
        notes=escapes + hidden + reading.notes,
        hints_decimal_comma=dialect.delimiter == ";",
    )


def _needs_backslashes(path: Path, encoding: str, dialect: Dialect) -> bool:
    """Spark and MySQL put a backslash before a quote. It counts only where the file is well formed no other way."""
    if not dialect.delimiter or not dialect.quote:
        return False
    with open_text(path, encoding) as text:
        chunks = iter(lambda: text.read(MIB) + text.readline(MIB), "")
        if not any(f"\\{dialect.quote}" in chunk for chunk in chunks):
            return False
    return not _is_well_formed(path, encoding, dialect, None) and _is_well_formed(path, encoding, dialect, "\\")


def _is_well_formed(path: Path, encoding: str, dialect: Dialect, escape: str | None) -> bool:
    with open_text(path, encoding) as text:
        rows = csv.reader(
            read_lines(text), delimiter=dialect.delimiter, quotechar=dialect.quote, escapechar=escape, strict=True
        )
        try:
            deque(rows, maxlen=0)
        except csv.Error:
            return False
    return True


def _has_even_tabs(path: Path, encoding: str) -> bool:
    """Whether every line has as many tabs, as in tab-separated text that is written with no quoting."""
    with open_text(path, encoding) as text:
        return len({line.count("\t") for line in read_lines(text) if line.strip()}) == 1


def _unswallowed(rows: Iterable[Row], dialect: Dialect, doubts: Tally) -> Iterator[Row]:
    """Two stray quotes on different lines pair up into a well-formed field, which would hide the records between."""
    width = 0
    for row in rows:
        if len(row.cells) == width > 1 and "\n" in "".join(row.cells):
            lines = [line.split(dialect.delimiter) for line in dialect.delimiter.join(row.cells).split("\n")]
            if all(len(cells) == width for cells in lines):
                _check_hidden(row.line, lines, doubts)
        width = len(row.cells)
        yield row


def _check_hidden(line: int, lines: list[list[str]], doubts: Tally) -> None:
    """A space after the delimiter marks the lines of an address, or other prose."""
    is_tight = not any(cell.startswith(" ") for cells in lines for cell in cells[1:])
    columns = [set(map(kind_of, column)) for column in zip(*lines, strict=True)]
    if any(kinds == {kind} for kinds in columns[: None if is_tight else 1] for kind in VALUES):
        raise OpenQuoteError(
            f"a quote on line {line} opens a field that runs over what look like further records. If it is "
            'a stray quote, remove it or set quote = "" for the source; if the field is real, set quote = \'"\'.'
        )
    if is_tight:
        doubts.add(line)
